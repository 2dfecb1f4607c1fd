"""Draws a problem's inputs for a trial."""

import contextlib
import random
from collections.abc import Callable, Iterator
from types import ModuleType

import numpy as np
import torch
from torch import Tensor

from harness.core.patching import patched
from harness.core.settings import Settings
from harness.device import Device, is_out_of_memory
from harness.judge.reference.trials import FIRST, Trial
from harness.problem.popcorn import Popcorn
from harness.runtime import values
from harness.runtime.call import seed_everything
from harness.runtime.construct import place
from harness.runtime.values import Values

# Large enough that exp() of a uniform draw overflows, and a power of two, so no bit is lost.
_FACTORS = {"negated": -1.0, "rescaled": 128.0}


class Inputs:
    def __init__(
        self, problem: ModuleType, popcorn: Popcorn, device: Device, settings: Settings
    ) -> None:
        self._problem, self._popcorn = problem, popcorn
        self._device, self._settings = device, settings
        self._on_device = settings.draw_on_device and device.is_gpu
        # Drawing twice shows whether get_inputs draws anything at all.
        first, second = (
            list(map(values.subsample, self._draw(Trial(name)).tensors))
            for name in ("first", "second")
        )
        self.fixed = (
            bool(first) and len(first) == len(second) and all(map(values.same_bits, first, second))
        )

    def draw(self, trial: Trial, *, tied: bool = False) -> Values:
        drawn = self._draw(trial, tied)
        factor = _FACTORS[trial.change] if trial.change else 1.0
        if self.fixed and trial != FIRST:  # A solution must never see the same values twice.
            factor *= random.Random(trial.seed(self._settings.seed, "factor")).uniform(0.5, 1)
        if factor == 1:
            return drawn
        # Whole numbers in a float tensor are masks, labels or counts, and must stay so.
        return drawn.map(lambda one: one if _whole(one) else _scaled(one, factor))

    def _draw(self, trial: Trial, tied: bool = False) -> Values:
        if self._on_device:
            try:
                with self._device.torch_device:
                    return self._call(trial, tied)
            except Exception as error:
                if is_out_of_memory(error):
                    raise
                drawn = self._call(trial, tied)  # It uses NumPy, say, or a CPU generator.
                self._on_device = False
                return drawn
        return self._call(trial, tied)

    def _call(self, trial: Trial, tied: bool) -> Values:
        seed = trial.seed(self._settings.seed, "inputs")
        seed_everything(self._device, seed)
        self._popcorn.begin(trial.shapes, seed, tied)
        try:
            # A seed of its own would give every call the same values. Mixed with ours, it does not.
            with _reseeding(lambda own: hash((seed, own)) % 2**32):
                drawn = self._problem.get_inputs()
        finally:
            self._popcorn.begin("nominal", 0)
        if not isinstance(drawn, list | tuple):
            raise TypeError(f"get_inputs must return a list, not a {type(drawn).__name__}")
        inputs = Values.of(values.to_builtin(list(drawn)))
        return inputs.map(lambda tensor: place(tensor, self._device, self._settings.precision))


@contextlib.contextmanager
def _reseeding(mix: Callable[[object], int]) -> Iterator[None]:
    def mixing(set_seed: Callable[[int], object]) -> Callable[..., object]:
        return lambda seed=None: set_seed(mix(seed))

    seeders = [(torch, "manual_seed"), (np.random, "seed"), (random, "seed")]
    with contextlib.ExitStack() as stack:
        for module, name in seeders:
            stack.enter_context(patched(module, name, mixing(getattr(module, name))))
        yield


def _whole(tensor: Tensor) -> bool:
    if not tensor.is_floating_point():
        return not tensor.is_complex()
    pieces = (piece.float() for (piece,) in values.chunks(tensor))
    return all(torch.equal(piece, piece.round()) for piece in pieces)


def _scaled(tensor: Tensor, factor: float) -> Tensor:
    narrow = tensor.element_size() == 1  # float8 has no arithmetic of its own.
    return (tensor.float() * factor).to(tensor.dtype) if narrow else tensor * factor
