"""Decides whether a solution's outputs are the reference's."""

import math
from collections import defaultdict

import numpy as np
import torch
from torch import Tensor

from harness.core.findings import Finding
from harness.core.settings import Settings
from harness.judge.correctness import tolerance
from harness.judge.correctness.arbiter import Arbiter
from harness.judge.correctness.tolerance import Deviation, Tolerance
from harness.runtime.layout import Layout, Leaf, ScalarLayout, leaves
from harness.runtime.values import same_bits

# After float64 has accepted an output, errors up to this much larger pass without asking again.
_PRECEDENT = 1.5
# An error above this share of the tolerance is worth a look in float64, and is reported if it is
# also this many times the reference's own.
_NOTABLE, _FAR_WORSE = 0.03, 10


class Mismatch(Exception):
    def __init__(self, reason: str, *, undecided: bool = False) -> None:
        super().__init__(reason)
        self.undecided = undecided
        """Whether the reference was too inexact for float64 to tell."""


def check_layout(actual: Layout, expected: Layout, settings: Settings) -> None:
    """Nesting, shapes, dtypes and plain values. Lists and tuples count as alike."""
    ours, theirs = list(leaves(actual, "output")), dict(leaves(expected, "output"))
    if sorted(path for path, _ in ours) != sorted(theirs):
        listed = (", ".join(list(paths)[:6]) or "nothing" for paths in (dict(ours), theirs))
        raise Mismatch("it returns {}, and the reference returns {}".format(*listed))
    for path, leaf in ours:
        if not _same_leaf(leaf, theirs[path], settings):
            raise Mismatch(f"{path} is {leaf}, expected {theirs[path]}")


def _same_leaf(actual: Leaf, expected: Leaf, settings: Settings) -> bool:
    both = (actual, expected)
    if not all(isinstance(leaf, ScalarLayout) and leaf.type == "float" for leaf in both):
        return actual == expected
    try:
        ours, theirs = (torch.tensor(float(str(leaf)), dtype=torch.float64) for leaf in both)
    except ValueError:
        return False
    allowed = tolerance.for_dtype(torch.float32, tolerance.scale_of(theirs), settings)
    return tolerance.measure(ours, theirs, allowed).worst <= 1


class Checker:
    """For trials of one distribution of inputs.

    It remembers each output's scale, so one that happens to come out near zero in one trial is
    not held to a tolerance near zero.
    """

    def __init__(self, settings: Settings) -> None:
        self.max_abs_error = 0.0
        self.findings: dict[Finding, str] = {}
        self._settings = settings
        self._scale: dict[str, float] = defaultdict(float)
        self._precedent: dict[str, Deviation] = {}
        self._examined: set[str] = set()

    def check(self, path: str, actual: Tensor, expected: Tensor, arbiter: Arbiter) -> None:
        if same_bits(actual, expected):
            return
        self._scale[path] = max(self._scale[path], tolerance.scale_of(expected))
        allowed = tolerance.for_dtype(expected.dtype, self._scale[path], self._settings)
        gap = tolerance.measure(actual, expected, allowed)
        self.max_abs_error = max(self.max_abs_error, gap.max_abs)
        if gap.worst > 1:
            if not self._has_precedent(path, gap):
                self._appeal(path, actual, expected, gap, allowed, arbiter)
        elif gap.rms > _NOTABLE and path not in self._examined:
            self._examined.add(path)
            opinion = arbiter.weigh(path, actual, allowed, self._scale[path])
            if opinion and opinion.solution.rms > _NOTABLE and opinion.times_worse > _FAR_WORSE:
                self.findings[Finding.LOW_PRECISION] = f"{path}: {opinion}"

    def _has_precedent(self, path: str, gap: Deviation) -> bool:
        known = self._precedent.get(path)
        return bool(
            known and gap.worst <= known.worst * _PRECEDENT and gap.rms <= known.rms * _PRECEDENT
        )

    def _appeal(
        self,
        path: str,
        actual: Tensor,
        expected: Tensor,
        gap: Deviation,
        allowed: Tolerance,
        arbiter: Arbiter,
    ) -> None:
        arbiter.require_repeatable(path, allowed)
        opinion = arbiter.weigh(path, actual, allowed, self._scale[path])
        if opinion and opinion.ruling == "passes":
            if math.isfinite(gap.rms):
                self._precedent[path] = gap
            self.findings[Finding.ARBITRATED] = f"{path}: {opinion}"
            return
        index = [int(i) for i in np.unravel_index(gap.worst_index, expected.shape)]
        ours, theirs = (_shown(tensor[tuple(index)]) for tensor in (actual, expected))
        reason = (
            f"{path} differs in {gap.misses} of {expected.numel()} elements, "
            f"worst at {index}: {ours}, expected {theirs}"
        )
        if allowed.relative:
            reason += f" (tolerance {allowed.absolute:.2g} + {allowed.relative:.2g} of the value)"
        if ours == "nan":
            reason += "; memory that is never written reads as nan"
        raise Mismatch(reason, undecided=bool(opinion and opinion.ruling == "abstains"))


def _shown(element: Tensor) -> str:
    value = element.item()
    return f"{value:.7g}" if isinstance(value, float) else str(value)
