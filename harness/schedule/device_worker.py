"""The second stage: has jobs judged on one device, and decides whose fault a lost judge is."""

import contextlib
import functools
import signal
import threading
import time
from typing import TypeVar

from harness.core.errors import MachineFault
from harness.core.hardware import Hardware
from harness.core.jobs import Job
from harness.core.records import Failure, Outcome, Record, Status
from harness.core.settings.fields import GIB
from harness.judge.protocol import (
    AccessRequest,
    Audit,
    BuildOrder,
    Calibrated,
    Granted,
    Judged,
    JudgeLost,
    JudgeRequest,
    MemoryRequest,
    Step,
    Task,
)
from harness.process.channel import Closed
from harness.schedule import devices
from harness.schedule.adapting.adapter import Adapter
from harness.schedule.builds import JobBuilds, interrupt
from harness.schedule.doubts import Doubts, is_worth_repeating
from harness.schedule.host import Host
from harness.schedule.judges import JudgeProcess, Judges
from harness.schedule.sharing import Seat, Sharing
from harness.schedule.work import Cancellation, JobState, WorkerDown

Reply = TypeVar("Reply", Judged, Audit, Calibrated)
_TASKS: dict[type[Record], Task] = {Judged: "examine", Audit: "audit", Calibrated: "calibrate"}

_ATTEMPTS = 3
_STARTING = Step(name="starting", limit_s=120, blame="device")
_FEWEST_LANES, _MOST_LANES = 2, 12
# Each lane has two processes with a CUDA context each, and should leave most memory to the jobs.
_BYTES_PER_LANE = 6 * GIB
_FEWEST_WARM_JUDGES = 3
# What `judge.footprint` comes to, if the outputs are as large as the inputs.
_BYTES_PER_INPUT_BYTE = 11
# A result's name for each use of a seat. The rest of a job's time here counts as its start.
_USES = {"check": "shared", "time": "exclusive", "waiting": "waiting"}


class DeviceWorker:
    def __init__(self, host: Host, hardware: Hardware, cores: int) -> None:
        """`cores` are this device's share of the host's."""
        self.hardware = hardware
        affordable = min(cores, hardware.memory_bytes // _BYTES_PER_LANE, _MOST_LANES)
        self.lanes = host.most_builds if hardware.kind.is_host else max(affordable, _FEWEST_LANES)
        self._host = host
        self._adapter = Adapter(host)
        self._sharing = Sharing(hardware)
        self._judges = Judges(host, hardware, max(self.lanes // 2, _FEWEST_WARM_JUDGES))
        self._doubts = Doubts()
        self._calibrating, self._is_calibrated = threading.Lock(), False

    def revive(self) -> None:
        """The next job shows whether the device answers."""

    def run(self, state: JobState, cancellation: Cancellation) -> Outcome:
        began = time.monotonic()
        seats: list[Seat] = []
        outcome = self._adapter.judge(
            state, lambda job: self._examine(state.replace(job=job), cancellation, seats)
        )
        self._host.cache.prune_when_due(state.job.settings.cache_limit_gib)
        parts = {name: sum(one.seconds[use] for one in seats) for name, use in _USES.items()}
        stages_s = {"start": time.monotonic() - began - sum(parts.values())} | parts
        return outcome.replace(result=outcome.result.replace(stages_s=stages_s))

    def _examine(self, state: JobState, cancellation: Cancellation, seats: list[Seat]) -> Outcome:
        """Tries at most three times, the last of them alone. Adds each seat to `seats`."""
        job = state.job
        # Timing on the CPU needs every core quiet, so there a timed job has no neighbours at all.
        alone = job.kind.is_host and job.is_timed
        if job.is_timed and job.settings.sandbox_problems:
            self._calibrate(job, cancellation)
        earlier = ""
        while True:
            judged, seat = self._judge(state, cancellation, alone=alone, again=bool(earlier))
            seats.append(seat)
            if not self._doubts.is_in_doubt(judged, seat, job):
                return judged.outcome.replace(log=earlier + judged.outcome.log)
            alone = bool(earlier) or not is_worth_repeating(seat)
            result = judged.outcome.result
            seen = " ".join([result.status, *result.findings, result.reason]).strip()
            earlier += f"--- judged again{' alone' if alone else ''}, after: {seen} ---\n"

    def _calibrate(self, job: Job, cancellation: Cancellation) -> None:
        """A confined judge cannot write the cache, so each would measure the peak rates again."""
        state = JobState(job=job.replace(settings=job.settings.replace(sandbox_problems=False)))
        with self._calibrating:
            if not self._is_calibrated:
                seated = self._sharing.seat(cancellation, alone=job.kind.is_host)
                with contextlib.suppress(Failure), seated as seat:
                    self._ask(state, seat, cancellation, Calibrated)
                self._is_calibrated = True

    def audit(self, job: Job) -> Audit:
        return self._adapter.audit(job.replace(kind=self.hardware.kind), self._audit)

    def _audit(self, job: Job) -> Audit:
        cancellation = Cancellation()
        try:
            with self._sharing.seat(cancellation, alone=True) as seat:
                return self._ask(JobState(job=job), seat, cancellation, Audit)
        except Failure as failure:
            return Audit(flaws={"fails": failure.reason})

    def close(self) -> None:
        self._judges.close_idle()

    def _judge(
        self, state: JobState, cancellation: Cancellation, *, alone: bool, again: bool = False
    ) -> tuple[Judged, Seat]:
        likely_bytes = _BYTES_PER_INPUT_BYTE * state.input_bytes
        with self._sharing.seat(
            cancellation, alone=alone, again=again, likely_bytes=likely_bytes
        ) as seat:
            if alone and not self.hardware.kind.is_host:
                self._judges.close_idle()  # They hold memory too.
            try:
                return self._ask(state, seat, cancellation, Judged), seat
            except Failure as failure:
                return Judged(outcome=state.job.failed(failure, self.hardware)), seat

    def _ask(
        self, state: JobState, seat: Seat, cancellation: Cancellation, expected: type[Reply]
    ) -> Reply:
        """Asks until a judge answers. Raises `Failure` if the job is what ends them."""
        job, faults, has_lost_one = state.job, 0, False
        avoid: list[str] = []
        while True:
            try:
                judge: JudgeProcess = self._judges.take(job, new=has_lost_one)
                builds = JobBuilds(self._host, state, self.hardware.arch, cancellation)
            except MachineFault as fault:
                raise WorkerDown(f"{self.hardware.device} cannot be used: {fault}") from fault
            avoid = judge.avoid = sorted({*avoid, *judge.avoid})
            request = JudgeRequest(
                job=job,
                task=_TASKS[expected],
                candidate_environment=self._host.candidate_environment(job.settings)
                | devices.visibility(self.hardware),
                input_bytes=state.input_bytes,
                avoid=avoid,
                alone=seat.alone,
            )
            try:
                with cancellation.stopping(functools.partial(interrupt, judge.worker)):
                    reply, step = _exchange(judge, request, expected, seat, builds)
                cancellation.check()
            except BaseException:
                judge.worker.close()
                raise
            if not isinstance(reply, JudgeLost):
                self._judges.put_back(judge)
                return reply
            log, has_lost_one = judge.worker.log(), True
            judge.worker.close()
            seat.use("none")
            blame = step.blame if reply.in_step else "harness"
            if blame == "solution":
                raise Failure(Status.WRONG, f"{step.name}: {reply.reason}", log)
            if blame == "reference" and step.optional and step.optional not in avoid:
                avoid.append(step.optional)
            elif not judge.is_new:  # It may have been spoiled by an earlier job, or while idle.
                continue
            elif blame == "reference":
                raise Failure(
                    Status.PROBLEM_ERROR, f"the reference fails in {step.name}: {reply.reason}", log
                )
            elif (faults := faults + 1) == _ATTEMPTS:
                if step.blame == "device":
                    raise WorkerDown(f"{self.hardware.device} does not answer: {reply.reason}")
                reason = f"the machine or the harness failed {faults} times: {reply.reason}"
                raise Failure(Status.HARNESS_ERROR, reason, log)


def _granted(seat: Seat) -> Granted:
    return Granted(has_company=seat.has_company, has_neighbours=seat.has_neighbours)


def _exchange(
    judge: JudgeProcess, request: JudgeRequest, expected: type[Reply], seat: Seat, builds: JobBuilds
) -> tuple[Reply | JudgeLost, Step]:
    """Serves the judge until it replies or is lost. Also returns its last step."""
    step, channel = _STARTING, judge.worker.channel
    kinds = (Step, AccessRequest, MemoryRequest, BuildOrder, JudgeLost, expected)
    try:
        channel.send(request)
        while True:
            message: Record = channel.receive(*kinds, timeout_s=step.limit_s)
            if isinstance(message, Step):
                step = message
            elif isinstance(message, AccessRequest):
                seat.use(message.access)
                channel.send(_granted(seat))
            elif isinstance(message, MemoryRequest):
                seat.reserve(message.size_bytes, lasting=message.lasting)
                channel.send(_granted(seat))
            elif isinstance(message, BuildOrder):
                # A confined judge could name a folder in which it has planted links.
                root = judge.worker.builds if judge.is_confined else message.root
                channel.send(builds.build(message.spec, root))
            else:
                assert isinstance(message, JudgeLost | expected)
                return message, step
    except TimeoutError:
        return JudgeLost(reason=f"no answer within {step.limit_s:.0f} s", in_step=True), step
    except MachineFault as fault:
        return JudgeLost(reason=str(fault), in_step=False), step
    except Closed:
        ending = judge.worker.wait()
        killed = not ending.exceeded and ending.code in (None, -signal.SIGKILL, -signal.SIGTERM)
        return JudgeLost(reason=ending.failure("its process").reason, in_step=not killed), step
