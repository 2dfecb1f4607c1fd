"""What an owner asks of the fork server, and what a keeper tells the owner."""

import signal
from pathlib import Path
from typing import Literal

import psutil

from harness.config import GIB, Settings
from harness.records import Record, Status, Verdict

LOG_NAME = "output.log"


class Limits(Record):
    memory_gib: float
    log_mib: float

    @classmethod
    def of(cls, settings: Settings) -> "Limits":
        memory_gib = settings.host_memory_gib or psutil.virtual_memory().total / GIB / 2
        return cls(memory_gib=memory_gib, log_mib=settings.log_limit_mib)


class Spawn(Record):
    module: str
    """Its `main` is called with the channel, and with a `Spawner` too if it is `trusted`."""
    home: Path
    environment: dict[str, str]
    limits: Limits | None
    trusted: bool
    launcher: list[str]
    """A command to run a new interpreter under, instead of using the forked one."""


class Exit(Record):
    """How a worker ended."""

    code: int | None = None
    """Negative for a signal. None where the keeper ended it, or was itself killed."""
    passed: Literal["memory", "log"] | None = None
    limit: float = 0

    def verdict(self, subject: str) -> Verdict:
        if self.passed == "memory":
            limit = f"the host memory limit of {self.limit:.3g} GiB (host_memory_gib)"
            return Verdict(Status.OUT_OF_MEMORY, f"{subject} passed {limit}")
        if self.passed == "log":
            limit = f"the log limit of {self.limit:g} MiB (log_limit_mib)"
            return Verdict(Status.REJECTED, f"{subject} printed more than {limit}")
        if self.code is None:
            return Verdict(Status.RUNTIME_ERROR, f"{subject} was killed")
        if self.code >= 0:
            return Verdict(Status.RUNTIME_ERROR, f"{subject} exited with status {self.code}")
        name = {int(known): known.name for known in signal.Signals}.get(-self.code, -self.code)
        cause = f"signal {name} ({signal.strsignal(-self.code)})"
        return Verdict(Status.RUNTIME_ERROR, f"{subject} was ended by {cause}")
