"""A second opinion for a solution that misses the reference, which may be the less exact one."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from time import perf_counter
from typing import Literal

import torch
from torch import Tensor, nn

from harness.core.failure import Cause, Failure
from harness.core.settings.fields import Settings
from harness.judge.comparison import tolerance
from harness.judge.comparison.float64 import Float64, widen
from harness.judge.comparison.tolerance import Deviation, Tolerance
from harness.judge.reference.changes import is_fractional
from harness.judge.reference.model import Expected, Reference
from harness.runtime import flags
from harness.runtime.tensors.values import same_bits

Ruling = Literal["passes", "fails", "abstains"]

# A miss may be this many times what rounding the inputs does to the reference.
_UNSTABLE = 2
# One rounding in three tips the near tie that a solution has tipped. With this many, one does.
_ROUNDINGS = 16
# Float32 kernels differ by several steps of their type, as fast math and other orders of sums do.
_LEAST_ROUNDING = 1e-6
# A reference that differs from itself by this many tolerances is random, not merely unordered.
_UNREPEATABLE = 100
# Two runs of a random reference can agree by chance, so a quick one is run many times.
_MOST_RERUNS, _RERUNS_MS = 16, 100
_LARGE_BYTES = 64 << 20
# Rounding cannot explain an error over `_FAR_OFF` of the output's size, if the reference moves by
# at most `_STABLE` of that size when its inputs are moved by `_JITTER`.
_FAR_OFF, _STABLE, _JITTER = 0.2, 0.01, 2**-9


@dataclass(frozen=True)
class Opinion:
    ruling: Ruling
    solution: Deviation
    reference: Deviation
    against: str = "float64"

    @property
    def times_worse(self) -> float:
        return self.solution.rms / max(self.reference.rms, 1e-3)

    def __str__(self) -> str:
        errors = f"{self.solution.max_abs:.3g} and the reference's is {self.reference.max_abs:.3g}"
        return f"against {self.against} its error is {errors}"


class Arbiter:
    """Reruns one trial on copies of the reference, as the need arises."""

    def __init__(self, reference: Reference, expected: Expected, settings: Settings) -> None:
        self._reference, self._expected, self._settings = reference, expected, settings
        self._spread: dict[str, float] = {}
        self.input_types = {one.dtype for one in expected.inputs.tensors}

    def require_repeatable(self, path: str, allowed: Tolerance) -> None:
        if self._spread_of(path, allowed) > _UNREPEATABLE:
            seen = f"the reference gives a different {path} each time, even with the same seed"
            raise Failure(Cause.REFERENCE_FAILS, seen)

    def follows_the_seed(self, path: str, allowed: Tolerance) -> bool:
        """Whether the reference draws random numbers for this output."""
        other = self._reference.rerun(self._expected, seed_offset=1).get(path)
        return _worst(self._again.get(path), other, allowed) > _UNREPEATABLE

    def is_unstable(self, path: str, deviation: Deviation, allowed: Tolerance) -> bool:
        """Whether a mere rounding of the inputs moves the reference as far as the solution is off.

        Then the trial cannot tell right from wrong, as where a softmax has turned into an argmax.
        Nothing excuses a NaN or an infinity where the reference has none.
        """
        expected = self._expected.call.produced[path]
        if not math.isfinite(deviation.rms) and tolerance.is_inexact(expected):
            return False
        generator = torch.Generator(self._reference.torch_device).manual_seed(self._expected.seed)
        change = functools.partial(_rounded_otherwise, generator)
        for _ in range(_ROUNDINGS):
            moved = self._reference.rerun(self._expected, change=change).get(path)
            if moved is None or moved.shape != expected.shape:
                return True
            own = tolerance.measure(moved, expected, allowed)
            if deviation.worst <= _UNSTABLE * own.worst and deviation.rms <= _UNSTABLE * own.rms:
                return True
        return False

    def weigh(
        self, path: str, actual: Tensor, allowed: Tolerance, earlier: Deviation | None = None
    ) -> Opinion | None:
        """None if float64 has no answer for this output.

        `earlier` is the reference's error in another call. In this one it may be small by chance.
        """
        multiple = self._settings.arbiter_multiple
        if not multiple or not tolerance.is_inexact(actual):
            return None
        if self._is_beyond_rounding(path, actual):
            return None
        again = self._again.get(path)
        if again is None or again.shape != actual.shape:
            return None
        # A rerun starts from the state that the first run left. If that changes the answer, the
        # float64 run says nothing about the call in question.
        drift = _worst(again, self._expected.call.produced[path], allowed)
        if drift > 1 and drift > multiple * self._spread_of(path, allowed):
            return None
        again = again.to(actual.device)
        if opinion := self._blaming_tf32(path, actual, again, allowed):
            return opinion
        exact = self._exact.get(path)
        if exact is None or exact.shape != actual.shape:
            return None
        exact = exact.to(actual.device)
        own = tolerance.measure(again, exact, allowed)
        own = earlier if earlier and earlier.rms > own.rms else own

        def accepts(deviation: Deviation) -> bool:
            worst, rms = (max(1, multiple * figure) for figure in (own.worst, own.rms))
            return deviation.worst <= worst and deviation.rms <= rms

        deviation = tolerance.measure(actual, exact, allowed)
        if not math.isfinite(own.rms):
            return Opinion("abstains", deviation, own)
        # If the reference is so inexact that a tensor filled with the mean would be accepted,
        # then being accepted proves nothing, unless the true answer really is that flat.
        flat = tolerance.measure(tolerance.mean_filled(exact), exact, allowed)
        if accepts(flat) and flat.worst > 1:
            return Opinion("abstains", deviation, own)
        return Opinion("passes" if accepts(deviation) else "fails", deviation, own)

    def jittered(self, share: float) -> dict[str, Tensor]:
        """The outputs after each fractional input has moved by up to this share of itself."""

        def jitter(storage: Tensor) -> Tensor:
            if not (storage.element_size() > 1 and is_fractional(storage)):
                return storage
            return torch.empty_like(storage).uniform_(1 - share, 1 + share).mul_(storage)

        return self._reference.rerun(self._expected, change=jitter)

    def _blaming_tf32(
        self, path: str, actual: Tensor, again: Tensor, allowed: Tolerance
    ) -> Opinion | None:
        """Most misses are cuDNN's own, and a convolution in float64 can take seconds."""
        strict = self._without_tf32.get(path)
        if strict is None or strict.shape != actual.shape:
            return None
        strict = strict.to(actual.device)
        if same_bits(strict, again):
            return None
        deviation, own = (tolerance.measure(one, strict, allowed) for one in (actual, again))
        is_nearer = deviation.worst <= 1 and deviation.rms < own.rms
        return Opinion("passes", deviation, own, "float32 without TF32") if is_nearer else None

    def _is_beyond_rounding(self, path: str, actual: Tensor) -> bool:
        """Spares a large problem the float64 run, if a stable reference is missed by far."""
        tensors = self._expected.call.produced[path], *self._expected.inputs.storages
        if sum(one.nbytes for one in tensors) < _LARGE_BYTES:
            return False
        expected = self._expected.call.produced[path].to(actual.device)
        size = tolerance.root_mean_square(expected)
        if _worst(actual, expected, Tolerance(_FAR_OFF * size, 0, on_average=True)) <= 1:
            return False
        moved = self.jittered(_JITTER).get(path)
        stable = Tolerance(_STABLE * size, 0, on_average=True)
        return moved is not None and _worst(moved, expected, stable) <= 1

    def _spread_of(self, path: str, allowed: Tolerance) -> float:
        """How far the reference's reruns lie from one another."""
        if path not in self._spread:
            self._spread[path] = max(self._differences(path, allowed))
        return self._spread[path]

    def _differences(self, path: str, allowed: Tolerance) -> Iterator[float]:
        """The quickest call says how many there is time for, since any one may have stalled."""
        first, quickest_ms = self._again.get(path), self._expected.wall_ms
        for count in range(1, _MOST_RERUNS + 1):
            began = perf_counter()
            yield _worst(first, self._reference.rerun(self._expected).get(path), allowed)
            quickest_ms = min(quickest_ms, (perf_counter() - began) * 1e3)
            if (count + 1) * quickest_ms > _RERUNS_MS:
                return

    @functools.cached_property
    def _again(self) -> dict[str, Tensor]:
        return self._reference.rerun(self._expected)

    @functools.cached_property
    def _without_tf32(self) -> dict[str, Tensor]:
        if self._reference.torch_device.type != "cuda" or torch.float32 not in self.input_types:
            return {}
        return self._reference.rerun(self._expected, around=flags.without_tf32())

    @functools.cached_property
    def _exact(self) -> dict[str, Tensor]:
        floats = (one.dtype for one in self._expected.inputs.tensors if one.is_floating_point())
        hook = Float64(next(floats, torch.float32))
        return self._reference.rerun(
            self._expected, "float64", change=widen, prepare=nn.Module.double, around=hook
        )


def _rounded_otherwise(generator: torch.Generator, storage: Tensor) -> Tensor:
    """Moves each value by up to a step of its type. Zeros move too, which breaks ties."""
    if not (storage.element_size() > 1 and is_fractional(storage)):
        return storage
    share = max(torch.finfo(storage.dtype).eps, _LEAST_ROUNDING)
    size = storage.abs().masked_fill_(storage == 0, tolerance.scale_of(storage)).nan_to_num_(0, 0)
    return torch.empty_like(size).uniform_(-share, share, generator=generator).mul_(size) + storage


def _worst(first: Tensor | None, second: Tensor | None, allowed: Tolerance) -> float:
    if first is None or second is None or same_bits(first, second.to(first.device)):
        return 0
    if first.shape != second.shape:
        return math.inf
    return tolerance.measure(first, second.to(first.device), allowed).worst
