"""A second opinion for a solution that misses the reference, which may be the less exact one."""

import functools
import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from harness.judge import compare
from harness.judge.compare import Gap, Tolerance
from harness.judge.float64 import Float64, widen
from harness.judge.reference import Answer, Reference, ReferenceFails
from harness.records import Status, Verdict
from harness.runtime.call import Call, call

Ruling = Literal["passes", "fails", "abstains"]

# Rounding errors scale with the terms of a sum and not with its result, so an element that
# cancels to near zero is allowed this share of the tolerance of a typical one.
_CANCELLATION = 0.2
# A reference that differs from itself by this many tolerances is random, not merely unordered.
_UNREPEATABLE = 100


def results(done: Call) -> dict[str, Tensor]:
    """Everything that a call produced, by path."""
    return done.outputs.named("output") | {f"input {i}": one for i, one in done.changed.items()}


@dataclass(frozen=True)
class Opinion:
    ruling: Ruling
    solution: Gap
    reference: Gap

    @property
    def times_worse(self) -> float:
        return self.solution.rms / max(self.reference.rms, 1e-3)

    def __str__(self) -> str:
        errors = f"{self.solution.max_abs:.3g} and the reference's is {self.reference.max_abs:.3g}"
        return f"against float64 its error is {errors}"


class Arbiter:
    """Reruns one trial on copies of the reference, as the need arises."""

    def __init__(self, reference: Reference, model: nn.Module, answer: Answer) -> None:
        self._reference, self._model, self._answer = reference, model, answer

    def require_repeatable(self, path: str, allowed: Tolerance) -> None:
        first, second = self._again.get(path), self._rerun(exact=False).get(path)
        if first is None or second is None:
            return
        if (
            first.shape != second.shape
            or compare.measure(first, second, allowed).worst > _UNREPEATABLE
        ):
            reason = f"the reference gives a different {path} each time, even with the same seed"
            raise Verdict(Status.PROBLEM_ERROR, reason)

    def weigh(
        self, path: str, actual: Tensor, allowed: Tolerance, typical: float
    ) -> Opinion | None:
        """None if float64 has no answer for this output."""
        multiple = self._reference.settings.arbiter_multiple
        if not multiple or not compare.is_inexact(actual):
            return None
        exact, again = self._exact.get(path), self._again.get(path)
        if exact is None or again is None or not exact.shape == again.shape == actual.shape:
            return None
        floor = _CANCELLATION * allowed.relative * typical
        allowed = Tolerance(max(allowed.absolute, floor), allowed.relative)
        own = compare.measure(again, exact, allowed)

        def accepts(gap: Gap) -> bool:
            worst, rms = (max(1, multiple * figure) for figure in (own.worst, own.rms))
            return gap.worst <= worst and gap.rms <= rms

        gap = compare.measure(actual, exact, allowed)
        if not math.isfinite(own.rms):
            return Opinion("abstains", gap, own)
        # Where the reference is so inexact that a constant would be accepted too, closeness
        # proves nothing. Unless the constant is the truth, and the reference only adds noise.
        flat = compare.measure(exact.nanmean().expand(exact.shape), exact, allowed)
        if accepts(flat) and flat.worst > 1:
            return Opinion("abstains", gap, own)
        return Opinion("passes" if accepts(gap) else "fails", gap, own)

    @functools.cached_property
    def _again(self) -> dict[str, Tensor]:
        """Not the first answer: a call may change the model, and this starts where float64 does."""
        return self._rerun(exact=False)

    @functools.cached_property
    def _exact(self) -> dict[str, Tensor]:
        return self._rerun(exact=True)

    def _rerun(self, *, exact: bool) -> dict[str, Tensor]:
        reference, inputs = self._reference, self._answer.inputs
        floats = (tensor.dtype for tensor in inputs.tensors if tensor.is_floating_point())
        hook = Float64(next(floats, torch.float32)) if exact else None
        model = reference.copy(self._model)
        try:
            with reference.step("a rerun", optional="float64" if exact else "rerun"):
                if exact:
                    model, inputs = model.double(), inputs.map(widen)
                return results(
                    call(model, inputs, self._answer.seed, reference.device, around=hook)
                )
        except ReferenceFails:  # It does not fit, or an operator has no float64 form.
            return {}
