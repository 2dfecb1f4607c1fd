"""Typed messages over a socket. Nothing that arrives is executed or trusted."""

import contextlib
import os
import select
import socket
import struct
import time
from array import array
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from harness.core.errors import first_error
from harness.core.records import Record

Message = TypeVar("Message", bound=Record)

_HEADER = struct.Struct("!4sQ")
_MAGIC = b"KHM1"
_AWAKE_S = 0.005


class Closed(Exception):
    """The other end has gone."""


class Malformed(Exception):
    """The other end sent something that was not asked for."""


class _Lent(Record):
    path: str


class Channel:
    """A frame is a header with the length, the record's class name, a newline, and its JSON."""

    def __init__(
        self,
        connection: socket.socket,
        limit_mib: float | None = None,
        clock: Callable[[], float] = time.monotonic,
        *,
        takes_files: bool = False,
    ) -> None:
        """Timeouts are measured on `clock`. Only a worker `takes_files`, from its owner."""
        self.lent: dict[str, str] = {}
        """The path here of each file that the other end has lent, by its path there."""
        self._takes_files = takes_files
        self._arrived: list[int] = []
        self.connection = connection
        self._limit_mib, self._clock = limit_mib, clock

    def send(
        self, message: Record, timeout_s: float | None = None, *, files: Sequence[int] = ()
    ) -> None:
        body = f"{type(message).__name__}\n{message.model_dump_json()}".encode()
        deadline = None if timeout_s is None else self._clock() + timeout_s
        left = memoryview(_HEADER.pack(_MAGIC, len(body)) + body)
        rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array("i", files))] if files else []
        while left:
            with self._attempt(deadline):
                left = left[self.connection.sendmsg([left], rights, socket.MSG_NOSIGNAL) :]
                rights = []

    def lend(self, path: str, timeout_s: float | None = None) -> None:
        """Let a worker open a file that its sandbox hides, in place of the one lent before."""
        with Path(path).open("r+b") as file:
            self.send(_Lent(path=path), timeout_s, files=[file.fileno()])

    def has_news(self, within_s: float = 0) -> bool:
        """Whether a message has begun to arrive, or the other end has gone."""
        return bool(select.select([self.connection], [], [], within_s)[0])

    def stay_awake(self) -> None:
        """For a message that is about to come. A core that has slept is slow for a while."""
        deadline = time.monotonic() + _AWAKE_S
        while time.monotonic() < deadline and not self.has_news():
            os.sched_yield()

    def receive(self, *expected: type[Message], timeout_s: float | None = None) -> Message:
        """The next message. Raises `Closed`, `Malformed` or `TimeoutError`."""
        deadline = None if timeout_s is None else self._clock() + timeout_s
        magic, length = _HEADER.unpack(self._read(_HEADER.size, deadline))
        if magic != _MAGIC:
            raise Malformed("bytes that are no message")
        if self._limit_mib is not None and length > self._limit_mib * 2**20:
            raise Malformed(f"a reply past the limit of {self._limit_mib:g} MiB (reply_limit_mib)")
        name, _, body = self._read(length, deadline).partition(b"\n")
        if self._arrived:  # Files come only with `_Lent`, which the message to wait for follows.
            for path in self.lent.values():
                os.close(int(Path(path).name))
            self.lent.clear()
            self.lent[_Lent.model_validate_json(body).path] = f"/proc/self/fd/{self._arrived.pop()}"
            return self.receive(*expected, timeout_s=timeout_s)
        for kind in expected:
            if kind.__name__.encode() == name:
                try:
                    return kind.model_validate_json(body)
                except ValidationError as error:
                    raise Malformed(f"an invalid reply ({first_error(error.errors())})") from error
        raise Malformed("a message out of turn")

    def _read(self, length: int, deadline: float | None) -> bytes:
        data = bytearray()
        while len(data) < length:
            with self._attempt(deadline):
                wanted = min(length - len(data), 1 << 20)
                if self._takes_files:
                    piece, files, _, _ = socket.recv_fds(self.connection, wanted, 1)
                    self._arrived += files
                else:
                    piece = self.connection.recv(wanted)
                if not piece:
                    raise Closed
                data += piece
        return bytes(data)

    @contextlib.contextmanager
    def _attempt(self, deadline: float | None) -> Iterator[None]:
        """One wait on the socket. The next one finds out whether the clock stood still."""
        left_s = None if deadline is None else deadline - self._clock()
        if left_s is not None and left_s <= 0:
            raise TimeoutError
        self.connection.settimeout(left_s)
        try:
            with contextlib.suppress(TimeoutError):
                yield
        except ConnectionError as error:
            raise Closed from error
