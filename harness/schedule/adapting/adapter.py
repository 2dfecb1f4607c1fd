"""Chooses the form in which a job is judged."""

from collections.abc import Callable

from harness import languages
from harness.core.hardware import DeviceKind
from harness.core.jobs import Job
from harness.core.records import Outcome
from harness.judge.protocol import Audit
from harness.problem.split import parse
from harness.schedule.adapting.emulating import emulate
from harness.schedule.adapting.shrinking import Judge, Shrinker
from harness.schedule.host import Host
from harness.schedule.work import JobState


class Adapter:
    def __init__(self, host: Host) -> None:
        self._host, self._shrinker = host, Shrinker(host)

    def judge(self, state: JobState, judge: Judge) -> Outcome:
        """What runs on the plain CPU is judged there, and timed, even with `emulate`."""
        job = state.job
        if not (_may_emulate(job) and _plainly_needs_gpu(state)):
            outcome = self._shrinker.judge(job, judge) if job.settings.shrink else judge(job)
            if not (_may_emulate(job) and outcome.result.status.unrun):
                return outcome
        has_nvcc = not self._host.machine.toolchain.lacks(cuda=True)
        return emulate(state, judge, self._shrinker, has_nvcc=has_nvcc)

    def audit(self, job: Job, audit: Callable[[Job], Audit]) -> Audit:
        if _may_emulate(job):
            job = job.replace(kind=DeviceKind.EMULATED)
        is_shrunk = job.settings.shrink or job.kind is DeviceKind.EMULATED
        return self._shrinker.audit(job, audit) if is_shrunk else audit(job)


def _may_emulate(job: Job) -> bool:
    return job.settings.emulate and job.kind is DeviceKind.CPU


def _plainly_needs_gpu(state: JobState) -> bool:
    """This spares a run on the CPU, which would construct the reference at its full size."""
    try:
        used = languages.used_in(parse(state.job.solution.text))
    except SyntaxError:
        return False
    return any(one.needs_cuda for one in used) or any(one.with_cuda for one in state.builds)
