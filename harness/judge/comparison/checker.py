"""Decides whether one of a solution's output tensors is the reference's."""

import math

import numpy as np
from torch import Tensor

from harness.core.findings import Finding
from harness.core.settings.fields import Settings
from harness.judge.comparison import ambiguity, tolerance
from harness.judge.comparison.arbiter import Arbiter
from harness.judge.comparison.tolerance import Deviation, Tolerance
from harness.judge.diagnosis import patterns
from harness.judge.outcome import Evidence
from harness.runtime.tensors.values import same_bits

# After float64 has accepted an output, errors up to this much larger pass without asking again.
_ACCEPTED_MARGIN = 1.5
# An error above this share of the tolerance is worth a look in float64, and is reported if it is
# also this many times the reference's own.
_NOTABLE, _FAR_WORSE = 0.03, 10
_MOST_FLOAT8_BIAS = 0.01
_STEADY_SCALE = 1000  # Elements.


class Mismatch(Exception):
    def __init__(
        self,
        reason: str,
        *,
        undecided: bool = False,
        errors: Evidence | None = None,
        study: patterns.Study | None = None,
    ) -> None:
        super().__init__(reason)
        self.undecided = undecided
        """Whether the reference was too inexact for float64 to tell."""
        self.errors = errors or Evidence()
        self.study = study


class Checker:
    """For trials of one distribution of inputs.

    It remembers each output's scale, so one that happens to come out near zero in one trial is
    not held to a tolerance near zero. `on_average` makes it look only for gross errors. Unless it
    `explains`, it spends nothing on the patterns of a miss or the precision of a match.
    """

    def __init__(
        self, settings: Settings, *, on_average: bool = False, explains: bool = True
    ) -> None:
        self._settings, self._on_average, self._explains = settings, on_average, explains
        self._scale: dict[str, float] = {}
        self._accepted: dict[str, Deviation] = {}
        self._examined: set[str] = set()

    def check(self, path: str, actual: Tensor, expected: Tensor, arbiter: Arbiter) -> Evidence:
        """Raises `Mismatch`."""
        # An output has a scale once it has differed, and is then unlikely to be the same again.
        if path not in self._scale and same_bits(actual, expected):
            return Evidence(max_abs_error=0)
        # Finding the scale takes a sort. The remembered one serves for a large tensor that passes.
        remembered = path in self._scale and expected.numel() > _STEADY_SCALE
        for rescale in (False, True) if remembered else (True,):
            allowed = self._tolerance(path, expected, rescale=rescale)
            deviation = tolerance.measure(actual, expected, allowed)
            if deviation.worst <= 1 or self._was_accepted(path, deviation):
                _require_unbiased(path, actual, expected, deviation)
                findings = self._note_precision(path, actual, deviation, allowed, arbiter)
                return Evidence(findings, deviation.max_abs)
        arbiter.require_repeatable(path, allowed)
        opinion = arbiter.weigh(path, actual, allowed, self._scale[path])
        if opinion and opinion.ruling == "passes":
            if math.isfinite(deviation.rms):
                self._accepted[path] = deviation
            return Evidence({Finding.ARBITRATED: f"{path}: {opinion}"}, deviation.max_abs)
        reason = _describe(path, actual, expected, deviation, allowed)
        reason += ambiguity.hint(
            actual, expected, allowed, lambda: arbiter.follows_the_seed(path, allowed)
        )
        undecided = bool(opinion and opinion.ruling == "abstains")
        explains = self._explains and self._settings.diagnose
        errors = _max_and_mean(actual, expected, deviation)
        study = patterns.set_aside(path, actual, expected, allowed) if explains else None
        raise Mismatch(reason, undecided=undecided, errors=errors, study=study)

    def _tolerance(self, path: str, expected: Tensor, *, rescale: bool) -> Tolerance:
        if rescale:
            self._scale[path] = max(self._scale.get(path, 0), tolerance.scale_of(expected))
        if self._on_average:
            return tolerance.on_average(expected, self._settings)
        return tolerance.for_dtype(expected.dtype, self._scale[path], self._settings)

    def _was_accepted(self, path: str, deviation: Deviation) -> bool:
        known = self._accepted.get(path)
        return bool(
            known
            and deviation.worst <= known.worst * _ACCEPTED_MARGIN
            and deviation.rms <= known.rms * _ACCEPTED_MARGIN
        )

    def _note_precision(
        self, path: str, actual: Tensor, deviation: Deviation, allowed: Tolerance, arbiter: Arbiter
    ) -> dict[Finding, str]:
        is_notable = self._explains and deviation.worst <= 1 and deviation.rms > _NOTABLE
        if not is_notable or path in self._examined:
            return {}
        self._examined.add(path)
        opinion = arbiter.weigh(path, actual, allowed, self._scale[path])
        if opinion and opinion.solution.rms > _NOTABLE and opinion.times_worse > _FAR_WORSE:
            return {Finding.LOW_PRECISION: f"{path}: {opinion}"}
        return {}


def _require_unbiased(path: str, actual: Tensor, expected: Tensor, deviation: Deviation) -> None:
    if expected.is_floating_point() and expected.element_size() == 1:
        bias = tolerance.float8_bias(actual, expected)
        if abs(bias) > _MOST_FLOAT8_BIAS:
            way = "large" if bias > 0 else "small"
            reason = f"{path} differs by its scale or its rounding: it is {abs(bias):.1%} too {way}"
            errors = _max_and_mean(actual, expected, deviation)
            raise Mismatch(f"{reason} on average", errors=errors)


def _max_and_mean(actual: Tensor, expected: Tensor, deviation: Deviation) -> Evidence:
    """The mean takes a pass of its own, so that calls that are right do not pay for it."""
    mean = tolerance.mean_error(actual, expected)
    return Evidence(max_abs_error=deviation.max_abs, mean_abs_error=mean)


def _describe(
    path: str, actual: Tensor, expected: Tensor, deviation: Deviation, allowed: Tolerance
) -> str:
    index = [int(i) for i in np.unravel_index(deviation.worst_index, expected.shape)]
    ours, theirs = (_shown(tensor[tuple(index)]) for tensor in (actual, expected))
    reason = (
        f"{path} differs in {deviation.misses} of {expected.numel()} elements, "
        f"worst at {index}: {ours}, expected {theirs}"
    )
    if allowed.relative:
        reason += f" (tolerance {allowed.absolute:.2g} + {allowed.relative:.2g} of the value)"
    if ours == "nan":
        reason += "; nan can come from an overflow, or from memory that is never written"
    return reason


def _shown(element: Tensor) -> str:
    value = element.item()
    return f"{value:.7g}" if isinstance(value, float) else str(value)
