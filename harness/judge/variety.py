"""Notices a reference whose answer hardly depends on its inputs."""

from torch import Tensor

from harness.config import Settings
from harness.judge import compare
from harness.runtime.values import glimpse


class Variety:
    def __init__(self, settings: Settings) -> None:
        self.seen = False
        """Whether the first answer would have been wrong for a later call."""
        self._settings = settings
        self._first: dict[str, Tensor] = {}

    def note(self, produced: dict[str, Tensor]) -> None:
        if self.seen:
            return
        ours, first = {path: glimpse(tensor) for path, tensor in produced.items()}, self._first
        if first:
            self.seen = first.keys() != ours.keys() or not all(
                compare.matches(first[path], ours[path], self._settings) for path in ours
            )
        else:
            self._first = ours
            self.seen = not ours  # Plain numbers are not looked at.
