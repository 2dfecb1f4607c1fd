"""The trusted end of a candidate: keeps its clock, passes on its builds, and reads its fate."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol, TypeVar

from harness.build.diagnostics import worth_keeping
from harness.build.spec import Build, BuildSpec
from harness.candidate.protocol import Compiling, Done, Failed, Forward, Returned, Start
from harness.core.errors import MachineFault
from harness.core.failure import Cause, Failure
from harness.core.jobs import Job
from harness.core.records import Record
from harness.judge.protocol import Access, Step
from harness.process.channel import Closed, Malformed
from harness.process.protocol import ResourceLimits, Role
from harness.process.sandbox.policy import Sandbox
from harness.process.worker import Spawner
from harness.runtime.protocol import BuildReply, BuildRequest

Reply = TypeVar("Reply", bound=Record)

_MOST_BUILDS = 32
_START_S = 120
_SLACK_S = 60
_WATCH_EVERY_S = 1


class Owner(Protocol):
    """What a candidate's client needs from the scheduler. The defaults suit having no device."""

    def announce(self, step: Step) -> None:
        return None

    def using(self, access: Access) -> AbstractContextManager[None]:
        return contextlib.nullcontext()

    def build(self, spec: BuildSpec, root: Path) -> BuildReply: ...


class Candidate(contextlib.AbstractContextManager["Candidate"]):
    """Every method raises `Failure` if the solution fails, however it does so."""

    def __init__(
        self,
        spawner: Spawner,
        owner: Owner,
        job: Job,
        start: Start,
        environment: Mapping[str, str],
        *,
        launcher: Sequence[str] = (),
        background: bool = False,
    ) -> None:
        """Returns at once, while the process is made ready."""
        self.builds: dict[str, Build] = {}
        self.remark: Failure | None = None
        """What its device has noticed, short of a fault."""
        self.sources: dict[str, Mapping[str, str]] = {}
        """The files of each build, by its key."""
        self.spent_s = 0.0
        self.has_returned = False
        """Whether a call of the model has ended."""
        self._owner, self._is_on_a_card = owner, not start.kind.is_host
        self._settings = settings = job.settings
        self._worker = spawner.spawn(
            Role.CANDIDATE,
            environment,
            limits=ResourceLimits.of(settings),
            reply_limit_mib=settings.reply_limit_mib,
            launcher=launcher,
            background=background,
            sandbox=Sandbox.of(settings, job.sources),
        )
        self._start: Start | None = start
        self._unheard: type[Record] | None = None
        """The reply that it still owes, if the judge's own work failed meanwhile."""

    def start(self, meanwhile: Callable[[], object] = lambda: None) -> None:
        """It opens its device, once. No solution has run yet, so a failure is the machine's."""
        if not (start := self._start):
            return
        self._start = None
        try:
            self._worker.channel.send(start)
            meanwhile()
            self._announce(_START_S)
            self._worker.channel.receive(Done, timeout_s=_START_S)
        except (Closed, TimeoutError) as error:
            self._worker.wait()
            last_words = self._worker.log().strip().rpartition("\n")[2]
            raise MachineFault(f"a solution's process did not start: {last_words}") from error

    def ask(
        self,
        request: Record,
        expected: type[Reply],
        watchdog: Callable[[], None] | None = None,
        *,
        meanwhile: Callable[[], object] | None = None,
    ) -> Reply:
        """`watchdog` is called every second that the solution runs, and may raise.

        `meanwhile` is the judge's own work, and takes none of the solution's time.
        """
        if unheard := self._unheard:
            with contextlib.suppress(Failure):
                self._announce(self._settings.timeout_s)
                self._reply(unheard, None)
        self._send(request)
        if isinstance(request, Forward) and request.l2 and self._is_on_a_card:
            with self._on_its_clock():
                self._worker.channel.stay_awake()
        if meanwhile:
            self._unheard = expected
            meanwhile()
            self._announce(self._settings.timeout_s)
        return self._reply(expected, watchdog)

    def _reply(self, expected: type[Reply], watchdog: Callable[[], None] | None) -> Reply:
        self._unheard = None
        with contextlib.ExitStack() as compiling:
            watching = watchdog
            while True:
                reply = self._receive(expected, watching)
                if isinstance(reply, BuildRequest):
                    self._send(self._build(reply.spec))
                elif isinstance(reply, Compiling):
                    compiling.close()
                    if reply.active:
                        compiling.enter_context(self._owner.using("none"))
                    watching = None if reply.active else watchdog
                    self._send(Done())
                else:
                    break
        if isinstance(reply, Returned | Failed):
            self.remark = reply.remark or self.remark
        if isinstance(reply, Failed):
            raise self._worker.explain(reply.failure)
        assert isinstance(reply, expected)
        self.has_returned |= isinstance(reply, Returned)
        return reply

    def allow_only(self, seconds: float) -> None:
        """Leaves it this much of its time limit."""
        self.spent_s = max(self._settings.timeout_s - seconds, 0)

    def lend(self, path: str) -> None:
        """Let it open a file of ours, which a sandbox would hide."""
        with contextlib.suppress(Closed, TimeoutError):  # The next request will say why.
            self._worker.channel.lend(path, timeout_s=1)

    def _send(self, message: Record) -> None:
        with self._on_its_clock() as left_s:
            self._announce(left_s())
            self._worker.channel.send(message, timeout_s=left_s())

    def _receive(self, expected: type[Record], watchdog: Callable[[], None] | None) -> Record:
        with self._on_its_clock() as left_s:
            channel = self._worker.channel
            while watchdog and left_s() > _WATCH_EVERY_S and not channel.has_news(_WATCH_EVERY_S):
                watchdog()
            kinds = expected, Failed, BuildRequest, Compiling
            return channel.receive(*kinds, timeout_s=left_s())

    @contextlib.contextmanager
    def _on_its_clock(self) -> Iterator[Callable[[], float]]:
        """Gives what tells the seconds that the solution has left."""
        limit_s, began = self._settings.timeout_s, self._worker.clock()
        deadline = began + limit_s - self.spent_s
        try:
            yield lambda: max(deadline - self._worker.clock(), 1e-3)
        except TimeoutError:
            self.stop()  # Before the device goes to another job.
            seen = f"the solution ran past the limit of {limit_s:g} s (--timeout)"
            raise Failure(Cause.TIME_LIMIT, seen) from None
        except Closed:
            raise self._worker.wait().failure("the solution's process") from None
        except Malformed as error:
            raise Failure(Cause.TAMPERING, f"the solution's process sent {error}") from None
        finally:
            self.spent_s += self._worker.clock() - began

    def _build(self, spec: BuildSpec) -> BuildReply:
        if len(self.builds) >= _MOST_BUILDS:
            raise Failure(Cause.PAST_A_LIMIT, f"it builds more than {_MOST_BUILDS} extensions")
        with self._owner.using("none"):
            began = self._worker.clock()
            reply = self._owner.build(spec, self._worker.scratch.parent / "builds")
            if reply.build.key in self.builds:  # Asking again and again must not stop the clock.
                self.spent_s += self._worker.clock() - began
        self.builds.setdefault(reply.build.key, reply.build)
        self.sources.setdefault(reply.build.key, spec.files)
        return reply

    def _announce(self, limit_s: float) -> None:
        self._owner.announce(Step(name="the solution", limit_s=limit_s + _SLACK_S))

    def finish(self, limit_s: float) -> None:
        """Let the process end by itself, so that a launcher can print its report."""
        self._announce(limit_s)
        self._worker.channel.connection.close()
        self._worker.wait(limit_s)

    def output(self) -> str:
        """What it printed."""
        return self._worker.log()

    def log(self) -> str:
        parts = [(f"{b.way} build of {b.name}", worth_keeping(b)) for b in self.builds.values()]
        parts.append(("output", self.output()))
        return "\n".join(f"--- {title} ---\n{text}" for title, text in parts if text)

    def stop(self) -> None:
        self._worker.stop()

    def __exit__(self, *_: object) -> None:
        self._worker.close()
