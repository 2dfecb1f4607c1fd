"""Judges a job at reduced sizes, and makes sure that the verdict is not an effect of that."""

import math
import re
from collections.abc import Callable, Sequence

from harness.core.findings import Finding
from harness.core.jobs import Job, digest
from harness.core.records import Outcome, Result, Status
from harness.core.settings.fields import Settings
from harness.judge.protocol import Audit
from harness.problem.sizes import sweep
from harness.problem.sizes.nominal import nominal_sizes, numbers_in, resized
from harness.problem.sizes.shrinking import COMFORTABLE_WORK, SMALL_WORK, Shrink, Shrunk
from harness.process.channel import Closed, Malformed
from harness.process.environment import inherited
from harness.process.protocol import ResourceLimits, Role
from harness.process.sandbox.policy import Sandbox
from harness.schedule.host import Host

Judge = Callable[[Job], Outcome]

# A verdict that is in doubt is checked again with this much work.
_LARGER_WORK = 20 * SMALL_WORK
# There is no second try if it cannot be brought below this, which is up to 2 GB of float32.
_MOST_WORK = 5_000_000_000
# For a solution that does far more work than its reference, as where each thread sums a whole row.
_FAR_SMALLER, _LARGER_IF_SLOW = 30, 4
_PLANNING_S = 60
_MOST_PLANS = 1000
# Smaller numbers are all over any source, and say nothing about what it relies on.
_LEAST_TELLING = 5
_FAILURES = (Status.WRONG, Status.RUNTIME_ERROR, Status.PROBLEM_ERROR)
_TOO_LARGE = (Status.TIMEOUT, Status.OUT_OF_MEMORY, Status.SKIPPED)
_REGARDLESS_OF_SIZE = re.compile(r"\b(Attribute|Name|Type|NotImplemented)Error\b")
# Small tensors can make an output flat, or so unstable that float64 would forgive a wrong one.
_UNTELLING = (Finding.WEAK_PROBLEM, Finding.ARBITRATED)


class Shrinker:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._plans: dict[str, Shrunk] = {}

    def judge(self, job: Job, judge: Judge, patience_s: float = math.inf) -> Outcome:
        """A solution that runs for over `patience_s` is judged at still smaller sizes."""
        small, larger_work = self._plan(job, SMALL_WORK), _LARGER_WORK
        may_hurry = 0 < small.work <= COMFORTABLE_WORK and patience_s < math.inf
        limit_s = min(job.settings.timeout_s, patience_s if may_hurry else math.inf)
        first = _at(small, job.replace(settings=job.settings.replace(timeout_s=limit_s)), judge)
        if may_hurry and first.result.status is Status.TIMEOUT:
            work = small.work // _FAR_SMALLER
            small, larger_work = self._plan(job, work, comfortable=0), _LARGER_IF_SLOW * work
            first = _at(small, job, judge)
        if small.sizes and _is_in_doubt(first.result):
            return self._confirmed(job, judge, small, first, larger_work)
        return first

    def _confirmed(
        self, job: Job, judge: Judge, small: Shrunk, first: Outcome, work: int
    ) -> Outcome:
        """The second try keeps every size that the solution spells out, and is larger all round."""
        numbers = {one for one in numbers_in(job.solution, job.reference) if one >= _LEAST_TELLING}
        named = [
            name for name, size in nominal_sizes(job.reference.text).items() if size in numbers
        ]
        larger = self._plan(job, work, named, comfortable=0)
        can_retry = larger.sizes != small.sizes and larger.work <= _MOST_WORK
        shrunk, outcome = (larger, _at(larger, job, judge)) if can_retry else (small, first)
        if outcome.result.status in _TOO_LARGE:
            shrunk, outcome, can_retry = small, first, False
        result = outcome.result
        if not shrunk.sizes or not _is_in_doubt(result) or (result.correct and can_retry):
            return outcome
        if result.correct or result.status is Status.PROBLEM_ERROR:
            seen = result.reason or next(
                result.findings[c] for c in _UNTELLING if c in result.findings
            )
            return without_verdict(
                outcome, f"the reference says too little at reduced sizes: {seen}"
            )
        if relied_on := numbers & shrunk.lost:
            cause = f"a fault, or its relying on the size {max(relied_on)}, which it spells out"
            return without_verdict(
                outcome, f"it fails at reduced sizes, from {cause}: {result.reason}"
            )
        return outcome

    def audit(self, job: Job, audit: Callable[[Job], Audit]) -> Audit:
        small = self._plan(job, SMALL_WORK)
        return audit(_resized(job, small)).replace(sizes=small.sizes)

    def _plan(
        self, job: Job, budget: int, keep: Sequence[str] = (), comfortable: int = COMFORTABLE_WORK
    ) -> Shrunk:
        request = Shrink(
            reference=job.reference, budget=budget, keep=list(keep), comfortable=comfortable
        )
        key = digest(request.model_dump())
        if (plan := self._plans.get(key)) is None:
            if len(self._plans) >= _MOST_PLANS:
                self._plans.clear()
            plan = self._plans[key] = self._ask(request, job.settings)
        return plan

    def _ask(self, request: Shrink, settings: Settings) -> Shrunk:
        """A problem that cannot be measured is left as it is, and the judge says what ails it."""
        with self._host.server.spawner.spawn(
            Role.SIZER,
            inherited(settings.pass_env) | {"CUDA_VISIBLE_DEVICES": ""},
            limits=ResourceLimits.of(settings),
            background=True,
            sandbox=Sandbox.of(settings),
        ) as worker:
            try:
                worker.channel.send(request)
                return worker.channel.receive(
                    Shrunk, timeout_s=min(settings.timeout_s, _PLANNING_S)
                )
            except (Closed, Malformed, TimeoutError):
                return Shrunk()


def without_verdict(outcome: Outcome, reason: str) -> Outcome:
    result = outcome.result.replace(status=Status.SKIPPED, reason=reason, timing=None)
    return outcome.replace(result=result)


def _is_in_doubt(result: Result) -> bool:
    if result.correct:
        return any(code in result.findings for code in _UNTELLING)
    return result.status in _FAILURES and not _REGARDLESS_OF_SIZE.search(result.reason)


def _resized(job: Job, shrunk: Shrunk) -> Job:
    if not shrunk.sizes:
        return job
    return job.replace(
        reference=job.reference.replace(text=sweep.apply(shrunk.sizes, job.reference.text)),
        solution=resized(job.solution, shrunk.sizes, nominal_sizes(job.reference.text)),
        findings=job.findings | {Finding.SHRUNK: f"judged at {sweep.label(shrunk.sizes)}"},
    )


def _at(shrunk: Shrunk, job: Job, judge: Judge) -> Outcome:
    """The result is still that of the sources as they were written."""
    outcome = judge(_resized(job, shrunk))
    written = {"digest": job.digest, "reference_digest": job.reference_digest}
    return outcome.replace(result=outcome.result.replace(sizes=shrunk.sizes, **written))
