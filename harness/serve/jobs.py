"""The jobs that the server holds: each is accepted once, shared by all who ask, and always ends."""

import asyncio
import logging
import time
from dataclasses import dataclass, field

from harness.core.errors import MachineFault, UserError
from harness.core.records import Outcome, Result, Status
from harness.core.settings.config import Config
from harness.core.settings.fields import Settings
from harness.problem.planning import JobPlan
from harness.report.overall import overall
from harness.schedule.queue import Queue
from harness.serve.journal import Journal
from harness.serve.metrics import Metrics
from harness.serve.submission import Submission

# These may go another way next time, so asking again judges again.
_NO_VERDICT = (Status.HARNESS_ERROR, Status.PROBLEM_ERROR, Status.SKIPPED, Status.BUILT)

_log = logging.getLogger(__name__)


class Full(Exception):
    """The queue is at its limit."""


class Unknown(Exception):
    """No job has this id, or it was cancelled."""


@dataclass
class _Open:
    task: "asyncio.Task[Result]"
    callers: set[str] = field(default_factory=set)


class Jobs:
    """Used from the event loop alone."""

    def __init__(
        self, queue: Queue, journal: Journal, config: Config, most: int, deadline_s: float
    ) -> None:
        self.queue, self.journal, self.config = queue, journal, config
        self.most, self.deadline_s = most, deadline_s
        self.draining = False
        self._open: dict[str, _Open] = {}
        self.metrics = Metrics(lambda: len(self))

    def __len__(self) -> int:
        return len(self._open)

    def resume(self) -> None:
        """Take up what an earlier server on this folder accepted and did not finish."""
        for identity, caller, submission in self.journal.unanswered():
            if self._has_verdict(identity):
                self.journal.withdraw(identity)
            else:
                self._start(identity, caller, submission, submission.settings_under(self.config))

    def accept(self, submission: Submission, caller: str) -> str:
        """The job's id. Raises `UserError`, `Full`, or `MachineFault` if the server is stopping."""
        settings = submission.settings_under(self.config)
        identity = submission.identity(settings)
        if identity in self._open:
            self._open[identity].callers.add(caller)
        elif not self._has_verdict(identity):
            if self.draining:
                raise MachineFault("the server is stopping")
            if len(self) >= self.most:
                raise Full(f"the queue holds its limit of {self.most} jobs (--queue)")
            self.journal.accept(identity, caller, submission)
            self._start(identity, caller, submission, settings)
        return identity

    async def result(self, identity: str, wait_s: float | None) -> Result | None:
        """None if it has not ended within `wait_s`. Raises `Unknown`."""
        if job := self._open.get(identity):
            await asyncio.wait([job.task], timeout=wait_s)
            if not job.task.done():
                return None
            if not job.task.cancelled():
                return job.task.result()
            if self.draining:
                raise MachineFault("the server is stopping")
        elif result := self.journal.result(identity):
            return result
        raise Unknown("there is no such job, or it was cancelled")

    def cancel(self, identity: str, caller: str) -> None:
        """A job that others share goes on for them. Raises `Unknown`."""
        if not (job := self._open.get(identity)):
            raise Unknown("there is no such job, or it has ended")
        job.callers.discard(caller)
        if not job.callers:
            self.journal.withdraw(identity)
            del self._open[identity]
            job.task.cancel()

    async def abandon(self) -> None:
        """Stop every job. They stay in the journal, for the next server on this folder."""
        if tasks := [job.task for job in self._open.values()]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def _has_verdict(self, identity: str) -> bool:
        result = self.journal.result(identity)
        return result is not None and result.status not in _NO_VERDICT

    def _start(
        self, identity: str, caller: str, submission: Submission, settings: Settings
    ) -> None:
        task = asyncio.create_task(self._answer(submission.plan(identity), settings, caller))
        job = self._open[identity] = _Open(task, {caller})

        def forget(_: object) -> None:
            if self._open.get(identity) is job:
                del self._open[identity]

        task.add_done_callback(forget)

    async def _answer(self, plan: JobPlan, settings: Settings, caller: str) -> Result:
        began = time.monotonic()
        try:
            outcome = await asyncio.wait_for(self._judge(plan, settings, caller), self.deadline_s)
        except asyncio.TimeoutError:
            reason = f"it had no verdict within the server's {self.deadline_s:g} s (--deadline)"
            outcome = _no_verdict(plan, reason)
        except Exception as error:  # Whoever waits must get an answer, whatever went wrong.
            _log.exception("job %s failed", plan.key.solution)
            outcome = _no_verdict(plan, f"{type(error).__name__}: {error}")
        try:
            result = await asyncio.to_thread(self.journal.answer, plan.key.solution, outcome)
        except UserError as error:  # A full disk is not the client's mistake.
            raise MachineFault(str(error)) from error
        self.metrics.count(result, time.monotonic() - began)
        return result

    async def _judge(self, plan: JobPlan, settings: Settings, caller: str) -> Outcome:
        jobs = await asyncio.to_thread(plan.read_all, settings)
        futures = [self.queue.submit(job, caller) for job in jobs]
        rows = await asyncio.gather(*map(asyncio.wrap_future, futures))
        result = overall([row.result for row in rows])
        # The judge has run the client's problem, so it does not get to say which job this was.
        result = result.replace(**plan.key._asdict(), log="")
        return Outcome(result=result, log="\n".join(filter(None, (row.log for row in rows))))


def _no_verdict(plan: JobPlan, reason: str) -> Outcome:
    return Outcome(result=Result(**plan.key._asdict(), status=Status.HARNESS_ERROR, reason=reason))
