"""The second stage: makes each attempt at a job that `attempts.py` asks for, on one device."""

import contextlib
import functools
import signal
import threading
import time
from collections.abc import Callable

from harness.core.errors import MachineFault
from harness.core.failure import Cause, Failure
from harness.core.hardware import DeviceKind, Hardware
from harness.core.jobs import Job
from harness.core.records import Record
from harness.core.settings.fields import GIB
from harness.feedback.reason import reason
from harness.judge.history import Attempt, Form
from harness.judge.protocol import (
    AccessRequest,
    Audit,
    BuildOrder,
    Examined,
    Footprint,
    Granted,
    JudgeLost,
    JudgeRequest,
    Step,
    Task,
)
from harness.judge.verdict import deciding, failure_of, verdict
from harness.process.channel import Closed
from harness.results import Outcome
from harness.schedule import devices
from harness.schedule.attempts import next_attempt
from harness.schedule.builds import JobBuilds, interrupt
from harness.schedule.card import Seat, Sharing, needed_bytes
from harness.schedule.host import Host
from harness.schedule.judges import JudgeProcess, Judges
from harness.schedule.probing import probing
from harness.schedule.sizes import Sizes, at_sizes
from harness.schedule.work import Cancellation, JobState, WorkerDown

_STARTING = Step(name="starting", limit_s=120, blame="device")
_FEWEST_PLACES, _MOST_PLACES = 2, 12
# Each job has two processes with a CUDA context each, and should leave most memory to the jobs.
_BYTES_PER_PLACE = 6 * GIB
_FEWEST_WARM_JUDGES = 3
# A result's name for each use of a seat. The rest of a job's time here counts as its start.
_USES = {"check": "shared", "time": "exclusive", "waiting": "waiting"}


class DeviceWorker:
    def __init__(self, host: Host, hardware: Hardware, cores: int, arch: str | None = None) -> None:
        """`cores` are its share of the host's. `arch` is that of a card which it stands in for."""
        self.hardware, self._arch = hardware, arch or hardware.arch
        affordable = min(cores, hardware.memory_bytes // _BYTES_PER_PLACE, _MOST_PLACES)
        places = host.most_builds if hardware.kind.is_host else max(affordable, _FEWEST_PLACES)
        self._places = threading.Semaphore(places)
        self.lanes = places if hardware.kind.is_host else 2 * places
        """A job that is being probed has left the card, and another can take its place."""
        self._host, self._sizes, self._sharing = host, Sizes(host), Sharing(hardware)
        self._judges, self._most_judges = Judges(host, hardware), places
        self._calibrating, self._is_calibrated = threading.Lock(), False
        self._prober = (
            self
            if hardware.kind.is_host
            else DeviceWorker(host, host.machine.cpu, cores, self._arch)
        )
        """Makes the emulated calls, which need no seat on the card."""

    def revive(self) -> None:
        """The next job shows whether the device answers."""

    def run(self, state: JobState, cancellation: Cancellation) -> Outcome:
        job, disks = state.job, self._host.disks(state.job.settings)
        with contextlib.ExitStack() as place:
            place.enter_context(cancellation.holding(self._places))
            began = time.monotonic()
            if job.is_timed and job.settings.sandbox_problems:
                self._calibrate(job, cancellation)
            history, seats = self._history(state, "examine", cancellation, place.close)
        shortage = disks.shortage() if failure_of(job, history) else None
        if shortage:
            self._judges.close_idle()  # One may be left with a module half imported.
        outcome = verdict(job, history, self.hardware, shortage)
        self._host.cache.prune_when_due(job.settings.cache_limit_gib)
        parts = {name: sum(one.seconds[use] for one in seats) for name, use in _USES.items()}
        stages_s = {"start": time.monotonic() - began - sum(parts.values())} | parts
        return outcome.replace(result=outcome.result.replace(stages_s=stages_s))

    def audit(self, job: Job) -> Audit:
        disks = self._host.disks(job.settings)
        state = JobState(job=job.replace(kind=self.hardware.kind))
        attempt = deciding(self._history(state, "audit", Cancellation())[0])
        failure, flaws = attempt.examined.failure, attempt.examined.flaws
        if failure and (shortage := disks.shortage()):
            raise MachineFault(shortage)
        flaws = {"fails": reason(failure)} if failure else flaws
        return Audit(flaws=flaws, sizes=attempt.form.shrunk.sizes)

    def close(self) -> None:
        self._judges.close_idle()
        self._prober._judges.close_idle()

    def _calibrate(self, job: Job, cancellation: Cancellation) -> None:
        """A confined judge cannot write the cache, so each would measure the peak rates again."""
        state = JobState(job=job.replace(settings=job.settings.replace(sandbox_problems=False)))
        with cancellation.holding(self._calibrating):
            if not self._is_calibrated:
                form = Form(kind=job.kind, alone=job.kind.is_host)
                self._attempt(state, form, "calibrate", cancellation, again=False)
                self._is_calibrated = True

    def _history(
        self,
        state: JobState,
        task: Task,
        cancellation: Cancellation,
        leave: Callable[[], None] = lambda: None,
    ) -> tuple[list[Attempt], list[Seat]]:
        history: list[Attempt] = []
        seats, sizer = [], functools.partial(self._sizes.find, state.job.settings)
        emulate = functools.partial(self._prober._probe, state)
        with probing(state.job, sizer, emulate, self._prober._places, cancellation) as probe:
            while form := next_attempt(state.job, history, sizer):
                if form.is_probe:  # Only probes follow one.
                    leave()
                    attempt = probe(form)
                else:
                    asked, again = "dry run" if form.is_dry else task, bool(history)
                    attempt, seat = self._attempt(state, form, asked, cancellation, again=again)
                    seats.append(seat)
                history.append(attempt)
        last = history[-1]
        if last.lost_in and last.lost_in.blame == "device" and last.may_decide:
            raise WorkerDown(f"{self.hardware.device} does not answer: {last.examined.failure}")
        return history, seats

    def _probe(self, state: JobState, form: Form, cancellation: Cancellation) -> Attempt:
        return self._attempt(state, form, "probe", cancellation, again=True)[0]

    def _attempt(
        self, state: JobState, form: Form, task: Task, cancellation: Cancellation, *, again: bool
    ) -> tuple[Attempt, Seat]:
        settings = state.job.settings.replace(
            timeout_s=form.patience_s or state.job.settings.timeout_s
        )
        if form.whole:  # The first attempt has made the other trials.
            fewer = min(settings.trials, 2)
            settings = settings.replace(trials=fewer, extra_trials=False, portable=False, sizes={})
        job = at_sizes(state.job.replace(kind=form.kind, settings=settings), form.shrunk)
        likely = Footprint.guessed(state.input_bytes)
        with self._sharing.seat(
            cancellation, alone=form.alone, again=again, likely_bytes=needed_bytes(likely)
        ) as seat:
            if form.alone and not self.hardware.kind.is_host:
                self._judges.close_idle()  # They hold memory too.
            try:
                judge = self._judges.take(job, new=form.new_judge)
                builds = JobBuilds(self._host, state.replace(job=job), self._arch, cancellation)
            except MachineFault as fault:
                raise WorkerDown(f"{self.hardware.device} cannot be used: {fault}") from fault
            request = JudgeRequest(
                job=job,
                task=task,
                candidate_environment=self._host.candidate_environment(settings)
                | devices.visibility(self.hardware),
                likely=likely,
                avoid=form.avoid,
                alone=form.alone,
            )
            was_new = judge.is_new
            examined, lost_in = self._ask(judge, request, seat, builds, cancellation)
        if form.kind is DeviceKind.EMULATED:  # Its builds for a card were made before it came here.
            seconds = examined.builds.build_s + sum(build.seconds for build in state.builds)
            examined = examined.replace(
                builds=examined.builds.replace(build_s=round(seconds, 3)),
                compiles_for_a_card=any(one.with_cuda and not one.failure for one in state.builds),
            )
        attempt = Attempt(
            form=form,
            examined=examined,
            lost_in=lost_in,
            had_new_judge=was_new,
            had_all_memory=seat.has_all_memory,
            beside_others_s=seat.beside_others_s,
        )
        return attempt, seat

    def _ask(
        self,
        judge: JudgeProcess,
        request: JudgeRequest,
        seat: Seat,
        builds: JobBuilds,
        cancellation: Cancellation,
    ) -> tuple[Examined, Step | None]:
        """Also returns the judge's last step, if it was lost."""
        try:
            with cancellation.stopping(functools.partial(interrupt, judge.worker)):
                reply, step = _exchange(judge, request, seat, builds)
            cancellation.check()
        except BaseException:
            judge.worker.close()
            raise
        if isinstance(reply, Examined):
            self._judges.put_back(judge)
            # Jobs end in groups, and a new judge is one more context to open.
            spare = self._most_judges - len(self._sharing.seats) + 1
            self._judges.close_idle(keep=max(spare, self._most_judges // 2, _FEWEST_WARM_JUDGES))
            return reply, None
        failure = _blamed(reply, step).replace(detail=judge.worker.log())
        judge.worker.close()
        return Examined(failure=failure), step


def _blamed(lost: JudgeLost, step: Step) -> Failure:
    if lost.in_step and step.blame == "solution":
        return Failure(Cause.WRONG_VALUES, lost.seen, lead=step.name)
    if lost.in_step and step.blame == "reference":
        return Failure(Cause.REFERENCE_FAILS, lost.seen, lead=f"the reference fails in {step.name}")
    return Failure(Cause.MACHINE_FAULT, lost.seen, lead="the machine or the harness failed")


def _exchange(
    judge: JudgeProcess, request: JudgeRequest, seat: Seat, builds: JobBuilds
) -> tuple[Examined | JudgeLost, Step]:
    """Serves the judge until it replies or is lost. Also returns its last step."""
    step, channel = _STARTING, judge.worker.channel
    kinds = (Step, AccessRequest, Footprint, BuildOrder, JudgeLost, Examined)
    try:
        channel.send(request)
        while True:
            message: Record = channel.receive(*kinds, timeout_s=step.limit_s)
            if isinstance(message, JudgeLost | Examined):
                return message, step
            if isinstance(message, Step):
                step = message
            elif isinstance(message, BuildOrder):
                # A confined judge could name a folder in which it has planted links.
                root = judge.worker.builds if judge.is_confined else message.root
                channel.send(builds.build(message.spec, root))
            else:
                if isinstance(message, AccessRequest):
                    seat.use(message.access)
                elif isinstance(message, Footprint):
                    seat.reserve(needed_bytes(message), lasting=message.is_lasting)
                channel.send(
                    Granted(has_company=seat.has_company, has_neighbours=seat.has_neighbours)
                )
    except TimeoutError:
        return JudgeLost(seen=f"no answer within {step.limit_s:.0f} s", in_step=True), step
    except MachineFault as fault:
        return JudgeLost(seen=str(fault), in_step=False), step
    except Closed:
        ending = judge.worker.wait()
        killed = not ending.exceeded and ending.code in (None, -signal.SIGKILL, -signal.SIGTERM)
        return JudgeLost(seen=ending.failure("its process").seen, in_step=not killed), step
