"""One device's place in the pool: keeps a judge alive on it, and answers for its failures."""

import contextlib
import os
import signal
from typing import TypeVar

from harness.core.errors import MachineFault
from harness.core.hardware import Hardware
from harness.core.jobs import Job, Source
from harness.core.records import Failure, Outcome, Status
from harness.core.settings import Settings
from harness.core.text import printable
from harness.judge.protocol import Audit, JudgeLost, JudgeRequest, OpenProblem, Ready, Step, Task
from harness.process import locks
from harness.process.channel import Closed
from harness.process.protocol import ResourceLimits, Role
from harness.process.worker import Worker
from harness.schedule import devices
from harness.schedule.host import Host

Reply = TypeVar("Reply", Outcome, Audit)

_ATTEMPTS = 3
_READY_S = 120
# A judge keeps these for itself: they point at its scratch folder and its one card.
_NOT_PASSED_ON = ("TMPDIR", "PATH", "CUDA_VISIBLE_DEVICES")


class DeviceDown(MachineFault):
    """No judge can be started on the device."""


class DeviceWorker:
    def __init__(self, host: Host, hardware: Hardware) -> None:
        self.hardware = hardware
        self._host = host
        self._judge: Worker | None = None
        self._serving: tuple[Source, Settings] | None = None
        self._avoid: list[str] = []

    def judge(self, task: Task) -> Outcome:
        """Raises `DeviceDown`. Any other failure is a result."""
        job = task.job
        try:
            return self._ask(job.reference, job.settings, task, Outcome)
        except Failure as failure:
            return self.failed(job, failure)

    def audit(self, reference: Source, settings: Settings) -> Audit:
        try:
            return self._ask(reference, settings, None, Audit)
        except Failure as failure:
            return Audit(flaws={"fails": failure.reason})

    def failed(self, job: Job, failure: Failure) -> Outcome:
        where = {"device": self.hardware.device, "hardware": self.hardware.name}
        return Outcome(
            result=job.result(failure.status, reason=failure.reason, **where), log=failure.detail
        )

    def close(self) -> None:
        judge, self._judge = self._judge, None
        if judge:
            judge.close()

    def _ask(
        self, reference: Source, settings: Settings, task: Task | None, expected: type[Reply]
    ) -> Reply:
        if self._serving != (reference, settings):
            self.close()
            self._serving, self._avoid = (reference, settings), []
        # On the CPU only the timing needs quiet, and the judge sees to that itself.
        hold = (
            locks.exclusive(self.hardware.uuid)
            if not self.hardware.kind.is_host
            else contextlib.nullcontext()
        )
        faults = 0
        with hold:
            while True:
                reused = self._judge is not None
                judge = self._ready(reference, settings)
                reply, step = self._exchange(
                    judge, JudgeRequest(task=task, avoid=self._avoid), expected
                )
                if not isinstance(reply, JudgeLost):
                    return reply
                log = judge.log()
                self.close()
                if reply.by_reference and step.optional and step.optional not in self._avoid:
                    self._avoid.append(step.optional)
                elif reply.by_reference and not reused:
                    reason = f"the reference fails in {step.name}: {reply.reason}"
                    raise Failure(Status.PROBLEM_ERROR, reason, log)
                elif (faults := faults + 1) == _ATTEMPTS:
                    reason = f"the machine or the harness failed {faults} times: {reply.reason}"
                    raise Failure(Status.HARNESS_ERROR, reason, log)

    def _exchange(
        self, judge: Worker, request: JudgeRequest, expected: type[Reply]
    ) -> tuple[Reply | JudgeLost, Step]:
        """The reply, or how the judge was lost, with the last step that it announced."""
        step = Step(name="starting", limit_s=_READY_S)
        try:
            judge.channel.send(request)
            while True:
                reply = judge.channel.receive(Step, JudgeLost, expected, timeout_s=step.limit_s)
                if not isinstance(reply, Step):
                    assert isinstance(reply, JudgeLost | expected)
                    return reply, step
                step = reply
        except TimeoutError:
            reason = f"no answer within {step.limit_s:.0f} s"
            return JudgeLost(reason=reason, by_reference=step.by_reference), step
        except Closed:
            ending = judge.wait()
            killed = not ending.exceeded and ending.code in (None, -signal.SIGKILL, -signal.SIGTERM)
            reason = ending.failure("its process").reason
            return JudgeLost(reason=reason, by_reference=step.by_reference and not killed), step

    def _ready(self, reference: Source, settings: Settings) -> Worker:
        """A judge that has just seen the device answer."""
        cause = ""
        for _ in range(_ATTEMPTS):
            try:
                self._judge = self._judge or self._start(reference, settings)
                reply = self._judge.channel.receive(Ready, JudgeLost, timeout_s=_READY_S)
                if isinstance(reply, Ready):
                    return self._judge
                assert isinstance(reply, JudgeLost)
                cause = reply.reason
            except (Closed, TimeoutError, MachineFault) as error:
                cause = str(error) or "its process ended or hung"
            self.close()
        raise DeviceDown(f"{self.hardware.device} does not answer: {cause}")

    def _start(self, reference: Source, settings: Settings) -> Worker:
        host = self._host
        judge = self._judge = host.server.spawner.spawn(
            Role.JUDGE,
            devices.visibility(self.hardware),
            limits=ResourceLimits.of(settings.replace(host_memory_gib=None)).replace(log_mib=1024),
            trusted=True,
        )
        passed = {
            name: printable(value)
            for name, value in os.environ.items()
            if name not in _NOT_PASSED_ON
        }
        judge.channel.send(
            OpenProblem(
                reference=reference,
                settings=settings,
                hardware=self.hardware,
                toolchain=host.machine.toolchain,
                cache=host.cache.folder,
                environment=passed | host.cache.compilers_environment("baselines"),
            )
        )
        return judge
