"""Which checks a solution gets, and in what order: what one call costs, against a budget.

No torch here, and nothing is run. `checks.py` asks again after each check, since the first
calls of a solution also load libraries and compile, and later ones may show it to be cheaper.
"""

import math
from itertools import accumulate
from typing import Literal, NamedTuple, get_args

from harness.core.hardware import DeviceKind
from harness.core.jobs import Job
from harness.judge.reference.travels import GRAPH, Baggage, travels
from harness.judge.reference.trials import (
    EXTRA,
    FENCED,
    FIRST,
    GRADIENTS,
    Trial,
    later_trials,
)
from harness.problem.sizes import search

Kind = Literal[
    "second call",
    "samples",
    "timing",
    "variation",
    "reduced batch",
    "trial",
    "profile",
    "state",
    "extra trial",
    "travel",
    "sizes",
    "graph",
    "own code",
    "sanitizer",
    "counters",
]
"""In the order in which they are made. From the extra trials on, a check may spoil the solution."""

FAR_SLOWER = 5
"""A solution that is at most this many times slower than its reference gets every check."""
# The emulator is far slower than any reference, and holds no card that others wait for.
_EMULATED_BUDGET = 20
# Two calls in a row that are this close show what a call costs. So do this many, in any case.
_ALIKE, _ENOUGH_CALLS = 1.25, 4


class Cost(NamedTuple):
    """The quickest call so far on each side."""

    ref_ms: float = math.inf
    new_ms: float = math.inf
    calls: int = 0
    latest_ms: float = math.inf
    is_steady: bool = False
    """Whether loading, compiling and tuning seem to be over."""
    is_doubted: bool = False
    """Whether two calls that agreed may have misled once already."""

    def after(self, ref_ms: float, new_ms: float, host_ms: float = math.inf) -> "Cost":
        """`host_ms` is how long the solution's `forward` took to return."""
        calls, (shorter, longer) = self.calls + 1, sorted([new_ms, self.latest_ms])
        # Neighbours slow a first call. One that did not wait for the device has not been tuning.
        only_launched = calls > 1 and 2 * host_ms < new_ms
        return self._replace(
            ref_ms=min(self.ref_ms, ref_ms),
            new_ms=min(self.new_ms, new_ms),
            calls=calls,
            latest_ms=new_ms,
            is_steady=calls >= _ENOUGH_CALLS
            or ((longer <= _ALIKE * shorter or only_launched) and not self.is_doubted),
        )


class Traits(NamedTuple):
    """What the first trial has shown of the problem and of the solution."""

    shapes_vary: bool = False
    wants_gradients: bool = False
    has_kernels: bool = True
    has_backward: bool = False
    baggage: Baggage = Baggage()
    has_batch: bool = False
    """Whether the problem has a batch that can be reduced."""


class Check(NamedTuple):
    kind: Kind
    calls: int = 0
    """Of the solution."""
    trial: Trial | None = None

    @property
    def name(self) -> str:
        return self.trial.name if self.trial else self.kind


class Plan(NamedTuple):
    checks: list[Check]
    left_out: list[Check]
    is_slow: bool
    """Whether the declared sizes cost it more than some of its later trials."""


def plan(job: Job, cost: Cost, traits: Traits, reduced: Cost | None = None) -> Plan:
    """For after the first trial. `reduced` is the cost at a reduced batch, if it works there."""
    needed, wanted = _checks(job, traits)
    bought = _buy(job, cost, needed, wanted)
    is_slow = any(one.kind != "trial" for one in wanted[len(bought) :])
    if is_slow and traits.has_batch:
        if reduced:
            but_samples = [one for one in wanted if one.kind != "samples"]
            bought += _buy(job, reduced, needed, but_samples)
        needed.append(Check("reduced batch"))
    trials = [*later_trials(job.settings.trials), *GRADIENTS, *FENCED, *EXTRA]
    checks = _in_order([*needed, *dict.fromkeys(bought)], trials)
    return Plan(checks, [one for one in wanted if one not in bought], is_slow)


def _buy(job: Job, cost: Cost, needed: list[Check], wanted: list[Check]) -> list[Check]:
    totals = list(accumulate((one.calls for one in wanted), initial=sum(c.calls for c in needed)))
    budget_ms = max(_budget_s(job) * 1e3, totals[-1] * FAR_SLOWER * cost.ref_ms)
    return wanted[: sum(calls * cost.new_ms <= budget_ms for calls in totals[1:])]


def trials_at_each_size(job: Job, traits: Traits) -> list[Trial]:
    fenced = [one for one in _extra_trials(job, traits) if one == FENCED[0]]
    return [FIRST, *GRADIENTS[: traits.has_backward], *fenced]


def _checks(job: Job, traits: Traits) -> tuple[list[Check], list[Check]]:
    """Those that no verdict does without, and the others, the most valuable first."""
    settings, is_timed, shapes_vary = job.settings, job.is_timed, traits.shapes_vary
    extra = [Check("extra trial", 1, one) for one in _extra_trials(job, traits)]
    trials = [Check("trial", 1, one) for one in later_trials(settings.trials)]
    if is_timed and not shapes_vary:  # Timed calls are checked too, so they count as trials.
        trials = trials[: max(len(trials) - settings.min_samples, 1)]
    needed = [
        Check("timing" if is_timed else "second call", 1),
        Check("variation"),
        Check("own code"),
    ]
    needed += [Check("state")] * ("state" not in settings.leave_out)
    needed += [Check("profile", 1)] * job.kind.can_time
    needed += [Check("sanitizer")] * (settings.sanitize and job.kind is not DeviceKind.EMULATED)
    needed += [Check("counters")] * (settings.ncu and is_timed)
    needed += _travels(job, traits) if settings.portable else []
    needed += [one for one in extra if one.trial and one.trial.is_needed]
    needed += [one for one in trials if shapes_vary and one.trial and one.trial.shapes == "awkward"]
    samples = [Check("samples", settings.min_samples)] * is_timed
    sizes = [Check("sizes", len(search.points(search.space_of(settings))))] * bool(settings.sizes)
    return needed, [one for one in (*sizes, *extra, *samples, *trials) if one not in needed]


def _extra_trials(job: Job, traits: Traits) -> list[Trial]:
    trials = [*EXTRA] if job.settings.extra_trials else []
    if traits.wants_gradients or job.settings.backward:
        trials += GRADIENTS
    if traits.has_kernels and job.kind is not DeviceKind.EMULATED:  # That one checks each access.
        trials += [one for one in FENCED if traits.shapes_vary or one.shapes == "nominal"]
    return [one for one in trials if one.check not in job.settings.leave_out]


def _travels(job: Job, traits: Traits) -> list[Check]:
    """They were asked for, so they take nothing from the budget. A failed capture spoils it."""
    trials = travels(job.kind, traits.baggage, "dense" if traits.has_backward else None)
    checks = [Check("travel", 0, one) for one in trials]
    checks += [Check("graph", 0, GRAPH)] * job.kind.runs_cuda
    return [one for one in checks if one.trial and one.trial.check not in job.settings.leave_out]


def _budget_s(job: Job) -> float:
    budget_s = job.settings.slow_budget_s or float("inf")
    return budget_s * (_EMULATED_BUDGET if job.kind is DeviceKind.EMULATED else 1)


def _in_order(checks: list[Check], trials: list[Trial]) -> list[Check]:
    kinds, places = get_args(Kind), {trial: place for place, trial in enumerate(trials)}
    return sorted(
        checks, key=lambda one: (kinds.index(one.kind), places.get(one.trial or FIRST, 0))
    )
