"""Typed messages over a socket. Nothing that arrives is executed or trusted."""

import socket
import struct
import time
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

    def __init__(self, connection: socket.socket, limit_mib: float | None = None) -> None:
        self.connection = connection
        self._limit_mib = limit_mib

    def send(self, message: Record, timeout_s: float | None = None) -> None:
        body = f"{type(message).__name__}\n{message.model_dump_json()}".encode()
        self.connection.settimeout(timeout_s)
        try:
            self.connection.sendall(_HEADER.pack(_MAGIC, len(body)) + body, socket.MSG_NOSIGNAL)
        except ConnectionError as error:
            raise Closed from error

    def receive(self, *expected: type[Message], timeout_s: float | None = None) -> Message:
        """The next message. Raises `Closed`, `Malformed` or `TimeoutError`."""
        deadline = None if timeout_s is None else time.monotonic() + timeout_s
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
            left_s = None if deadline is None else deadline - time.monotonic()
            if left_s is not None and left_s <= 0:
                raise TimeoutError
            self.connection.settimeout(left_s)
            try:
                piece = self.connection.recv(min(length - len(data), 1 << 20))
            except ConnectionError as error:
                raise Closed from error
            if not piece:
                raise Closed
            data += piece
        return bytes(data)
