"""An owner's hold on a worker."""

import contextlib
import os
import shutil
import socket
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from typing_extensions import Self

from harness.core.errors import MachineFault
from harness.core.text import abridged
from harness.process.channel import Channel, Closed
from harness.process.protocol import LOG_NAME, Exit, ResourceLimits, Role, Spawn

_KEPT_LOG_BYTES = 1 << 16
# A process that is killed in the middle of a kernel takes a moment to leave the driver.
_DYING_S = 30


class Worker:
    def __init__(self, home: Path, channel: Channel, lifeline: socket.socket) -> None:
        self.channel = channel
        self.scratch = home / "scratch"
        self._home = home
        self._lifeline = Channel(lifeline)
        self._exit: Exit | None = None

    def wait(self, timeout_s: float = 2) -> Exit:
        """How it ended, once its channel has closed. If it lingers, it is stopped."""
        if self._exit is None:
            with contextlib.suppress(Closed, TimeoutError):
                self._exit = self._lifeline.receive(Exit, timeout_s=timeout_s)
        return self._exit or self.stop()

    def stop(self) -> Exit:
        """Kill it and all that it started. Its files stay until `close`."""
        if self._exit is None:
            self._exit = Exit()
            with contextlib.suppress(Closed, OSError):
                self._lifeline.connection.shutdown(socket.SHUT_WR)
                self._exit = self._lifeline.receive(Exit, timeout_s=_DYING_S)
        return self._exit

    def log(self) -> str:
        """What it printed, without the middle if that was much."""
        try:
            with os.fdopen(
                os.open(self._home / LOG_NAME, os.O_RDONLY | os.O_NONBLOCK), "rb"
            ) as file:
                data = file.read(_KEPT_LOG_BYTES)
                file.seek(max(len(data), os.fstat(file.fileno()).st_size - _KEPT_LOG_BYTES))
                data += file.read(_KEPT_LOG_BYTES)
        except OSError:
            return ""
        return abridged(self.shorten(data.decode(errors="replace")), _KEPT_LOG_BYTES)

    def shorten(self, text: str) -> str:
        """`text` without the scratch folder's path, which means nothing once it is gone."""
        return text.replace(f"{self.scratch}/", "")

    def close(self) -> None:
        self.stop()
        self.channel.connection.close()
        self._lifeline.connection.close()
        shutil.rmtree(self._home, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass(frozen=True)
class Spawner:
    """Starts workers through a fork server. Threads and trusted workers may share one."""

    requests: socket.socket
    root: Path

    def spawn(
        self,
        role: Role,
        environment: Mapping[str, str] = {},
        *,
        limits: ResourceLimits | None = None,
        reply_limit_mib: float | None = None,
        trusted: bool = False,
        launcher: Sequence[str] = (),
    ) -> Worker:
        try:
            home = Path(tempfile.mkdtemp(dir=self.root))
            (home / "scratch").mkdir()
            spawn = Spawn(
                role=role,
                home=home,
                environment=dict(environment),
                limits=limits,
                trusted=trusted,
                launcher=list(launcher),
            )
            lifeline, far_lifeline = socket.socketpair()
            connection, far_connection = socket.socketpair()
            with far_lifeline, far_connection:
                passed = [far_lifeline, far_connection, *([self.requests] if trusted else [])]
                request = spawn.model_dump_json().encode()
                socket.send_fds(self.requests, [request], [end.fileno() for end in passed])
        except OSError as error:
            raise MachineFault(f"cannot start a process in {self.root}: {error}") from error
        return Worker(home, Channel(connection, reply_limit_mib), lifeline)
