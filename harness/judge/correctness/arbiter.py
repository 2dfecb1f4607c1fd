"""A second opinion for a solution that misses the reference, which may be the less exact one."""

import functools
import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from harness.core.records import Failure, Status
from harness.judge.correctness import tolerance
from harness.judge.correctness.float64 import Float64, widen
from harness.judge.correctness.tolerance import Deviation, Tolerance
from harness.judge.reference.model import Expected, Reference, ReferenceFails
from harness.runtime.call import call
from harness.runtime.construct import copy_of

Ruling = Literal["passes", "fails", "abstains"]

# Rounding errors scale with the terms of a sum and not with its result, so an element that
# cancels to near zero is allowed this share of the tolerance of a typical one.
_CANCELLATION = 0.2
# A reference that differs from itself by this many tolerances is random, not merely unordered.
_UNREPEATABLE = 100


@dataclass(frozen=True)
class Opinion:
    ruling: Ruling
    solution: Deviation
    reference: Deviation

    @property
    def times_worse(self) -> float:
        return self.solution.rms / max(self.reference.rms, 1e-3)

    def __str__(self) -> str:
        errors = f"{self.solution.max_abs:.3g} and the reference's is {self.reference.max_abs:.3g}"
        return f"against float64 its error is {errors}"


class Arbiter:
    """Reruns one trial on copies of the reference, as the need arises."""

    def __init__(self, reference: Reference, answer: Expected) -> None:
        self._reference, self._answer = reference, answer

    def require_repeatable(self, path: str, allowed: Tolerance) -> None:
        if _worst(self._again.get(path), self._once_more.get(path), allowed) > _UNREPEATABLE:
            reason = f"the reference gives a different {path} each time, even with the same seed"
            raise Failure(Status.PROBLEM_ERROR, reason)

    def weigh(self, path: str, actual: Tensor, allowed: Tolerance, scale: float) -> Opinion | None:
        """None if float64 has no answer for this output."""
        multiple = self._reference.settings.arbiter_multiple
        if not multiple or not tolerance.is_inexact(actual):
            return None
        exact, again = self._exact.get(path), self._again.get(path)
        if exact is None or again is None or not exact.shape == again.shape == actual.shape:
            return None
        # A rerun starts from the state that the call left, and may answer another question.
        drift = _worst(again, self._answer.call.produced[path], allowed)
        if drift > 1 and drift > multiple * _worst(again, self._once_more.get(path), allowed):
            return None
        exact, again = exact.to(actual.device), again.to(actual.device)
        floor = _CANCELLATION * allowed.relative * scale
        allowed = Tolerance(max(allowed.absolute, floor), allowed.relative)
        own = tolerance.measure(again, exact, allowed)

        def accepts(gap: Deviation) -> bool:
            worst, rms = (max(1, multiple * figure) for figure in (own.worst, own.rms))
            return gap.worst <= worst and gap.rms <= rms

        gap = tolerance.measure(actual, exact, allowed)
        if not math.isfinite(own.rms):
            return Opinion("abstains", gap, own)
        # Where the reference is so inexact that a constant would be accepted too, closeness
        # proves nothing. Unless the constant is the truth, and the reference only adds noise.
        flat = tolerance.measure(tolerance.mean_filled(exact), exact, allowed)
        if accepts(flat) and flat.worst > 1:
            return Opinion("abstains", gap, own)
        return Opinion("passes" if accepts(gap) else "fails", gap, own)

    @functools.cached_property
    def _again(self) -> dict[str, Tensor]:
        return self._rerun(exact=False)

    @functools.cached_property
    def _once_more(self) -> dict[str, Tensor]:
        return self._rerun(exact=False)

    @functools.cached_property
    def _exact(self) -> dict[str, Tensor]:
        return self._rerun(exact=True)

    def _rerun(self, *, exact: bool) -> dict[str, Tensor]:
        reference, inputs = self._reference, self._answer.inputs
        floats = (tensor.dtype for tensor in inputs.tensors if tensor.is_floating_point())
        hook = Float64(next(floats, torch.float32)) if exact else None
        model = copy_of(self._answer.model, otherwise=reference.fresh)
        try:
            with reference.step("a rerun", optional="float64" if exact else "rerun"):
                if exact:
                    model, inputs = model.double(), inputs.map(widen)
                return call(
                    model, inputs, self._answer.seed, reference.device, around=hook
                ).produced
        except ReferenceFails:  # It does not fit, or an operator has no float64 form.
            return {}


def _worst(first: Tensor | None, second: Tensor | None, allowed: Tolerance) -> float:
    if first is None or second is None:
        return 0
    alike = first.shape == second.shape
    return tolerance.measure(first, second.to(first.device), allowed).worst if alike else math.inf
