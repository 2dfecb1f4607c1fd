"""Notices a reference whose answer hardly depends on its inputs."""

from torch import Tensor

from harness.core.settings import Settings
from harness.judge.correctness import tolerance
from harness.runtime.call import Call
from harness.runtime.layout import Layout
from harness.runtime.values import subsample


class OutputVariation:
    def __init__(self, settings: Settings) -> None:
        self.seen = False
        """Whether the first answer would have been wrong for a later call."""
        self._settings = settings
        self._first: tuple[Layout, dict[str, Tensor]] | None = None

    def note(self, call: Call) -> None:
        if self.seen:
            return
        ours = {path: subsample(tensor) for path, tensor in call.produced.items()}
        if self._first is None:
            self._first = call.outputs.layout, ours
            return
        layout, first = self._first
        self.seen = (layout, first.keys()) != (call.outputs.layout, ours.keys()) or not all(
            tolerance.matches(first[path], ours[path], self._settings) for path in ours
        )
