"""Judges a job on the emulated device, where a limit of the emulator must never be a verdict."""

from harness.core.findings import Finding
from harness.core.hardware import DeviceKind
from harness.core.jobs import Job
from harness.core.records import Outcome, Status
from harness.judge.outcome import rejection
from harness.schedule.adapting.shrinking import Judge, Shrinker, without_verdict
from harness.schedule.work import JobState

# The emulator is far slower than any reference, so only its slowest calls get fewer trials.
_SLOW_BUDGET_FACTOR = 20
_PATIENCE_S = 30
_LIMITS = {Status.TIMEOUT: "time", Status.OUT_OF_MEMORY: "memory"}


def emulate(state: JobState, judge: Judge, shrinker: Shrinker, *, has_nvcc: bool) -> Outcome:
    settings = state.job.settings
    budget_s = settings.slow_budget_s and settings.slow_budget_s * _SLOW_BUDGET_FACTOR
    job = state.job.replace(
        kind=DeviceKind.EMULATED,
        settings=settings.replace(slow_budget_s=budget_s, sanitize=False),
    )
    outcome = shrinker.judge(job, lambda shrunk: _in_either_order(shrunk, judge), _PATIENCE_S)
    if limit := _LIMITS.get(outcome.result.status):
        reason = f"emulating it takes too much {limit}: {outcome.result.reason}"
        outcome = without_verdict(outcome, reason)
    result = outcome.result
    status, reason, findings = result.status, result.reason, dict(result.findings)
    if status in (Status.BUILD_ERROR, Status.HARNESS_ERROR):  # No kernel has run.
        return outcome
    # What the emulator noticed is harmless in a right solution, and the likely cause otherwise.
    remark = findings.pop(Finding.EMULATED, "")
    if not result.correct:
        race = findings.get(Finding.RACE) if status is Status.WRONG else ""
        reason = "; ".join(filter(None, [reason, remark, race]))
    if settings.sanitize and result.correct and Finding.RACE in findings:
        status, reason = Status.WRONG, findings[Finding.RACE]
    if Finding.FEW_CALLS in findings:
        findings[Finding.FEW_CALLS] = "its calls are slow to emulate"
    if status.unrun:
        compiled = any(build.with_cuda and not build.status for build in state.builds)
        status = Status.BUILT if compiled else Status.SKIPPED
    else:
        unseen = "nvcc has not seen it" if result.build and not has_nvcc else ""
        notes = ["the CPU stood in for an H100", unseen, remark if result.correct else ""]
        findings[Finding.EMULATED] = "; ".join(filter(None, notes))
        if status is Status.CORRECT and (rejected := rejection(findings, settings)):
            status, reason = rejected.status, rejected.reason
    build_s = round(result.build_s + sum(build.seconds for build in state.builds), 3)
    result = result.replace(status=status, reason=reason, findings=findings, build_s=build_s)
    return outcome.replace(result=result)


def _in_either_order(job: Job, judge: Judge) -> Outcome:
    """A kernel with a race is `wrong` only if the opposite order of its threads fails too."""
    outcome = judge(job)
    result = outcome.result
    if result.status is not Status.WRONG or Finding.RACE not in result.findings:
        return outcome
    race = {Finding.RACE: result.findings[Finding.RACE]}
    other = judge(job.replace(reverse_threads=True, findings=job.findings | race))
    return other if other.result.status in (Status.CORRECT, Status.REJECTED) else outcome
