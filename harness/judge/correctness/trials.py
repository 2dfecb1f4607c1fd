"""The problem's own trials: one at the nominal shape, and then the shapes that it draws."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.candidate.protocol import Returned, Watch
from harness.core.findings import Finding
from harness.core.records import Failure, Status
from harness.judge.comparison import tolerance
from harness.judge.comparison.checker import Checker
from harness.judge.correctness.small_values import check_small_values
from harness.judge.outcome import Evidence
from harness.judge.pair import Pair
from harness.judge.reference.model import Expected
from harness.judge.reference.steps import ReferenceFails
from harness.judge.reference.trials import FIRST, Trial
from harness.judge.solution.budget import is_too_slow
from harness.judge.solution.loading import require_runnable

# A first call also loads libraries, so it shows a slow solution only if it takes this long.
_SURELY_SLOW_MS = 1000
_COSTLY_BYTES = 128 << 20


@dataclass(frozen=True)
class FirstTrial:
    evidence: Evidence
    checker: Checker
    """For the later calls on the problem's own distribution."""
    returned: Returned
    non_finite_share: float
    looks_slow: bool
    is_costly: bool
    """Whether a call moves so much data that the timed calls should stand in for later trials."""


@dataclass(frozen=True)
class LaterTrials:
    evidence: Evidence
    returned: Returned | None
    """Of the last that was made with guards."""
    postponed: Sequence[Trial]
    """Those that were not made, because the solution looked too slow."""


def first_trial(pair: Pair) -> FirstTrial:
    context = pair.context
    checker = Checker(context.settings)
    expected = context.reference.expect(pair.model, FIRST)
    try:
        checked = pair.check(expected, checker, watch="guards")
    except Failure as failure:
        if failure.status in (Status.WRONG, Status.RUNTIME_ERROR):
            require_runnable(pair.candidate, context.job, called=True)
        raise
    require_runnable(pair.candidate, context.job, called=True)
    returned = checked.returned
    small = check_small_values(context, expected, pair.outputs(expected, returned))
    slow = returned.ms > _SURELY_SLOW_MS and is_too_slow(
        expected.call.ms, returned.ms, context.settings
    )
    costly = (
        sum(one.nbytes for one in (*expected.inputs.storages, *expected.call.outputs.tensors))
        > _COSTLY_BYTES
    )
    evidence = checked.evidence | small
    return FirstTrial(evidence, checker, returned, non_finite_share(expected), slow, costly)


def run_trials(
    pair: Pair,
    checker: Checker,
    trials: Sequence[Trial],
    *,
    may_postpone: bool,
    watch: Watch | None = "guards",
) -> LaterTrials:
    context, evidence, returned = pair.context, Evidence(), None
    for made, trial in enumerate(trials, 1):
        try:
            expected = context.reference.attempt(pair.model, trial)
        except ReferenceFails as failure:  # The problem draws a shape that its own model refuses.
            evidence |= Evidence({Finding.TRIAL_LEFT_OUT: failure.reason})
            continue
        checked = pair.check(expected, checker, watch=watch)
        evidence, returned = evidence | checked.evidence, checked.returned
        if may_postpone and is_too_slow(expected.call.ms, returned.ms, context.settings):
            return LaterTrials(evidence, returned, trials[made:])
        del expected  # Or it would share the device with the next one.
    return LaterTrials(evidence, returned, ())


def go_on_unguarded(pair: Pair, checker: Checker, later: LaterTrials) -> LaterTrials:
    """Guards slow a long loop of small operators, so the solution may not be slow after all."""
    rest = run_trials(pair, checker, later.postponed, may_postpone=True, watch=None)
    return replace(rest, returned=later.returned)


def non_finite_share(expected: Expected) -> float:
    return max(map(tolerance.non_finite_share, expected.call.produced.values()), default=0)
