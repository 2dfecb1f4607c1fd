"""Draws a problem's inputs for a trial."""

import contextlib
import random
from collections.abc import Callable, Iterator
from types import ModuleType

import numpy as np
import torch
from torch import Tensor

from harness.core.patching import patched
from harness.core.settings.fields import Settings
from harness.device import Device, is_out_of_memory
from harness.judge.reference import changes
from harness.judge.reference.trials import FIRST, Trial
from harness.problem.popcorn import Popcorn
from harness.runtime.call import seed_everything
from harness.runtime.construct import place
from harness.runtime.tensors.arguments import Arguments
from harness.runtime.tensors.values import Values, same_bits, subsample, to_builtin


class NothingToChange(Exception):
    """The trial's changes apply to none of the inputs."""


class Inputs:
    def __init__(
        self, problem: ModuleType, popcorn: Popcorn, device: Device, settings: Settings
    ) -> None:
        """Of the settings, only the precision and where to draw count."""
        self._popcorn = popcorn
        self._problem, self._device, self._precision = problem, device, settings.precision
        self._on_device = settings.draw_on_device and not device.kind.is_host
        # Drawing twice shows which inputs get_inputs draws at all.
        first, second = (
            list(map(subsample, self._draw(Trial(name), 0).storages))
            for name in ("first", "second")
        )
        self._fixed = set()
        if len(first) == len(second):
            self._fixed = {n for n, same in enumerate(map(same_bits, first, second)) if same}
        self.all_fixed = 0 < len(self._fixed) == len(first)
        self.shuffles_always = False
        """Whether fixed integers are shuffled for every call, and not only in one extra trial."""
        self.marked: list[int]
        """The places of the tensors that came with `requires_grad` in the latest draw."""

    def draw(self, trial: Trial, job_seed: int | None, *, tied: bool = False) -> Arguments:
        drawn, seed = self._draw(trial, job_seed, tied), trial.seed(job_seed, "changes")
        # A solution must never see the same values twice.
        varies = self.all_fixed and trial != FIRST
        if not (varies or trial.changes):
            return drawn
        drawn = drawn.map(torch.clone)  # The problem may hand out the same tensors again.
        applied = False
        for number, tensor in _one_view_each(drawn).items():
            if varies and changes.is_fractional(tensor):
                changes.scale(tensor, random.Random(seed).uniform(0.5, 1))
            elif varies and self.shuffles_always:
                changes.CHANGES["shuffled"](tensor, seed)
            for change in trial.changes:
                if change == "shuffled":  # Under one seed, so that parallel arrays move together.
                    applied |= number in self._fixed and changes.CHANGES[change](tensor, seed)
                else:
                    applied |= changes.CHANGES[change](tensor, seed + number)
        if trial.changes and not applied:
            raise NothingToChange
        return drawn

    def _draw(self, trial: Trial, job_seed: int | None, tied: bool = False) -> Arguments:
        seed = trial.seed(job_seed, "inputs")
        if self._on_device:
            try:
                with self._device.torch_device:
                    return self._call(trial, seed, tied)
            except Exception as error:
                if is_out_of_memory(error):
                    raise
                drawn = self._call(trial, seed, tied)  # It uses NumPy, say, or a CPU generator.
                self._on_device = False
                return drawn
        return self._call(trial, seed, tied)

    def _call(self, trial: Trial, seed: int, tied: bool) -> Arguments:
        seed_everything(self._device, seed)
        self._popcorn.begin(trial.shapes, seed, tied)
        try:
            # A problem that sets a seed of its own would give every call the same values, so
            # that seed is mixed with the trial's.
            with _reseeding(lambda own: hash((seed, own)) % 2**32):
                drawn = self._problem.get_inputs()
        finally:
            self._popcorn.begin("nominal", 0)
        if not isinstance(drawn, list | tuple):
            raise TypeError(f"get_inputs must return a list, not a {type(drawn).__name__}")
        drawn = to_builtin(list(drawn))
        self.marked = [n for n, one in enumerate(Values.of(drawn).tensors) if one.requires_grad]
        inputs = Arguments.of(drawn)
        return inputs.map(lambda storage: place(storage, self._device, self._precision))


def _one_view_each(inputs: Arguments) -> dict[int, Tensor]:
    """For each storage, a tensor through which all of its inputs can be changed once."""
    found: dict[int, Tensor] = {}
    for view, tensor in zip(inputs.views, inputs.tensors, strict=True):
        storage = inputs.storages[view.storage]
        if tensor.numel() == storage.numel() and 0 not in tensor.stride():
            found[view.storage] = tensor
        else:
            found.setdefault(view.storage, storage)
    return found


@contextlib.contextmanager
def _reseeding(mix: Callable[[object], int]) -> Iterator[None]:
    def mixing(set_seed: Callable[[int], object]) -> Callable[..., object]:
        return lambda seed=None: set_seed(mix(seed))

    seeders = [(torch, "manual_seed"), (np.random, "seed"), (random, "seed")]
    with contextlib.ExitStack() as stack:
        for module, name in seeders:
            stack.enter_context(patched(module, name, mixing(getattr(module, name))))
        yield
