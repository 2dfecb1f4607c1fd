"""The owner's end of a candidate: keeps its clock, makes its builds, and reads its fate."""

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from typing_extensions import Self

from harness.build.builder import Builder
from harness.build.diagnostics import worth_keeping
from harness.build.spec import Build
from harness.candidate.protocol import (
    BuildReply,
    BuildRequest,
    Failed,
    Load,
    Loaded,
    Start,
    Started,
)
from harness.core.errors import MachineFault
from harness.core.jobs import Job
from harness.core.records import Failure, Record, Status
from harness.process.channel import Closed, Malformed
from harness.process.environment import inherited
from harness.process.protocol import ResourceLimits, Role

Reply = TypeVar("Reply", bound=Record)

_MOST_BUILDS = 32
_START_S = 120


class Candidate:
    """Every method raises `Failure` if the solution fails, however it does so."""

    def __init__(
        self,
        job: Job,
        builder: Builder,
        *,
        gpu: bool,
        environment: dict[str, str],
        launcher: Sequence[str] = (),
        waiting: Callable[[float | None], None] = lambda limit_s: None,
    ) -> None:
        """Returns at once. `waiting` is told before each wait how long that may take."""
        settings = job.settings
        self.builds: dict[str, Build] = {}
        self.spent_s = 0.0
        self._job, self._builder, self._waiting = job, builder, waiting
        self._worker = builder.spawner.spawn(
            Role.CANDIDATE,
            inherited(settings.pass_env)
            | builder.cache.compilers_environment("solutions")
            | environment,
            limits=ResourceLimits.of(settings),
            reply_limit_mib=settings.reply_limit_mib,
            launcher=launcher,
        )
        self._load = Load(
            reference=job.reference,
            solution=job.solution,
            paired=job.paired,
            precision=settings.precision,
        )
        with contextlib.suppress(Closed):
            self._worker.channel.send(Start(gpu=gpu))

    def load(self) -> Loaded:
        self._waiting(_START_S)
        try:
            self._worker.channel.receive(Started, timeout_s=_START_S)
        except (Closed, TimeoutError) as error:
            last_words = self._worker.log().strip().rpartition("\n")[2]
            raise MachineFault(f"a solution's process did not start: {last_words}") from error
        return self.ask(self._load, Loaded)

    def ask(self, request: Record, expected: type[Reply]) -> Reply:
        while isinstance(reply := self._exchange(request, expected), BuildRequest):
            request = self._build(reply)
        if isinstance(reply, Failed):
            shorten = self._worker.shorten
            raise Failure(Status(reply.status), shorten(reply.reason), shorten(reply.detail))
        assert isinstance(reply, expected)
        return reply

    def _exchange(self, request: Record, expected: type[Record]) -> Record:
        limit_s = self._job.settings.timeout_s
        left_s = max(limit_s - self.spent_s, 1e-3)
        self._waiting(left_s)
        began = time.monotonic()
        try:
            self._worker.channel.send(request, timeout_s=left_s)
            return self._worker.channel.receive(expected, Failed, BuildRequest, timeout_s=left_s)
        except TimeoutError:
            reason = f"the solution ran past the limit of {limit_s:g} s (--timeout)"
            raise Failure(Status.TIMEOUT, reason) from None
        except Closed:
            failure = self._worker.wait().failure("the solution's process")
            failure.detail = (
                self._worker.log()[-1000:] if failure.status is Status.RUNTIME_ERROR else ""
            )
            raise failure from None
        except Malformed as error:
            raise Failure(Status.REJECTED, f"the solution's process sent {error}") from None
        finally:
            self.spent_s += time.monotonic() - began

    def _build(self, wanted: BuildRequest) -> BuildReply:
        if len(self.builds) >= _MOST_BUILDS:
            raise Failure(Status.REJECTED, f"it builds more than {_MOST_BUILDS} extensions")
        self._waiting(None)  # A build has limits of its own.
        began = time.monotonic()
        folder = self._worker.scratch.parent / "builds" / self._builder.key(wanted.spec)
        build = self._builder.build(wanted.spec, folder)
        if build.key in self.builds:  # Asking again and again must not stop the clock.
            self.spent_s += time.monotonic() - began
        self.builds.setdefault(build.key, build)
        error = f"{build.reason}\n{build.detail}" if build.status else None
        return BuildReply(key=build.key, folder=folder, light=build.way == "light", error=error)

    def finish(self, limit_s: float) -> None:
        """Let the process end by itself, so that a launcher can have its say."""
        self._waiting(limit_s)
        self._worker.channel.connection.close()
        self._worker.wait(limit_s)

    def log(self) -> str:
        parts = [(f"{b.way} build of {b.name}", worth_keeping(b)) for b in self.builds.values()]
        parts.append(("output", self._worker.log()))
        return "\n".join(f"--- {title} ---\n{text}" for title, text in parts if text)

    def __enter__(self) -> Self:
        return self

    def stop(self) -> None:
        self._worker.stop()

    def __exit__(self, *_: object) -> None:
        self._worker.close()
