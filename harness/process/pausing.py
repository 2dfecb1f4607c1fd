"""Stops a background worker while anything on the machine is being timed on the CPU."""

import os
import struct
import time

from harness.process import descendants
from harness.process.locks import GivingWay

# Whoever is timing may come to need what the paused worker is building, so no pause is endless.
_LONGEST_PAUSE_S = 60
_SECONDS = struct.Struct("d")


class PauseClock:
    """The seconds that a worker has been paused for. Its supervisor writes, and its owner reads."""

    def __init__(self, descriptor: int | None = None) -> None:
        number = os.memfd_create("paused") if descriptor is None else descriptor
        self.file = os.fdopen(number, "r+b", buffering=0)

    def read(self) -> float:
        data = os.pread(self.file.fileno(), _SECONDS.size, 0)
        return _SECONDS.unpack(data)[0] if data else 0.0

    def add(self, seconds: float) -> None:
        os.pwrite(self.file.fileno(), _SECONDS.pack(self.read() + seconds), 0)


class Pauser:
    def __init__(self, way: GivingWay, clock: PauseClock) -> None:
        self._way, self._clock = way, clock
        self._wanted_since: float | None = None
        self._counted_until: float | None = None
        way.take()

    def poll(self) -> None:
        now = time.monotonic()
        if self._counted_until is not None:
            self._clock.add(now - self._counted_until)
        self._wanted_since = (self._wanted_since or now) if self._way.is_wanted() else None
        if self._wanted_since is not None and now - self._wanted_since < _LONGEST_PAUSE_S:
            if self._counted_until is None:
                descendants.pause_all()
                self._way.give()
            self._counted_until = now
        else:
            if self._wanted_since is None:
                self._way.take()
            if self._counted_until is not None:
                descendants.resume_all()
            self._counted_until = None
