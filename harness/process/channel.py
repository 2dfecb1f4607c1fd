"""Typed messages over a socket. Nothing that arrives is executed or trusted."""

import contextlib
import socket
import struct
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from pydantic import ValidationError

from harness.core.records import Record

Message = TypeVar("Message", bound=Record)

_HEADER = struct.Struct("!4sQ")
_MAGIC = b"KHM1"


class Closed(Exception):
    """The other end has gone."""


class Malformed(Exception):
    """The other end sent something that was not asked for."""


class Channel:
    """A frame is a header with the length, the record's class name, a newline, and its JSON."""

    def __init__(
        self,
        connection: socket.socket,
        limit_mib: float | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """Timeouts are measured on `clock`."""
        self.connection = connection
        self._limit_mib, self._clock = limit_mib, clock

    def send(self, message: Record, timeout_s: float | None = None) -> None:
        body = f"{type(message).__name__}\n{message.model_dump_json()}".encode()
        deadline = None if timeout_s is None else self._clock() + timeout_s
        left = memoryview(_HEADER.pack(_MAGIC, len(body)) + body)
        while left:
            with self._attempt(deadline):
                left = left[self.connection.send(left, socket.MSG_NOSIGNAL) :]

    def receive(self, *expected: type[Message], timeout_s: float | None = None) -> Message:
        """The next message. Raises `Closed`, `Malformed` or `TimeoutError`."""
        deadline = None if timeout_s is None else self._clock() + timeout_s
        magic, length = _HEADER.unpack(self._read(_HEADER.size, deadline))
        if magic != _MAGIC:
            raise Malformed("bytes that are no message")
        if self._limit_mib is not None and length > self._limit_mib * 2**20:
            raise Malformed(f"a reply past the limit of {self._limit_mib:g} MiB (reply_limit_mib)")
        name, _, body = self._read(length, deadline).partition(b"\n")
        for kind in expected:
            if kind.__name__.encode() == name:
                try:
                    return kind.model_validate_json(body)
                except ValidationError as invalid:
                    error = invalid.errors()[0]
                    field = ".".join(map(str, error["loc"]))
                    raise Malformed(f"an invalid reply ({field}: {error['msg']})") from invalid
        raise Malformed("a message out of turn")

    def _read(self, length: int, deadline: float | None) -> bytes:
        data = bytearray()
        while len(data) < length:
            with self._attempt(deadline):
                if not (piece := self.connection.recv(min(length - len(data), 1 << 20))):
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
