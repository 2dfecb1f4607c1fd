"""Machine-wide locks on devices, so that runs never disturb each other's timings.

They are `flock` locks, which the kernel drops when their holder dies.
"""

import contextlib
import fcntl
import math
import os
import threading
import time
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from harness.core.errors import MachineFault, UserError

# Not TMPDIR: two runs must find the same file whoever starts them.
_FOLDER_VARIABLE = "KERNEL_HARNESS_LOCKS"
_DEFAULT_FOLDER = "/tmp"
_POLL_S = 0.01
# Background workers pause within a twentieth of this, unless their supervisor is stuck.
_PAUSING_S = 1

_held: ContextVar[tuple[str, ...]] = ContextVar("held", default=())


def folder() -> Path:
    return Path(os.environ.get(_FOLDER_VARIABLE) or _DEFAULT_FOLDER).absolute()


def require_folder() -> None:
    """Raises `UserError` unless locks can be taken."""
    try:
        os.close(_open(folder(), "cpu"))
    except MachineFault as error:
        raise UserError(str(error)) from error


@contextlib.contextmanager
def exclusive(device_uuid: str) -> Iterator[None]:
    """For "cpu", this also pauses every background worker on the machine."""
    with (
        # Holding the gate keeps new sharers out while the present ones finish.
        _locked(f"{device_uuid}.gate", fcntl.LOCK_EX),
        _locked(device_uuid, fcntl.LOCK_EX),
        _locked(f"{device_uuid}.background", fcntl.LOCK_EX, _PAUSING_S),
    ):
        before = _held.get()
        _held.set((*before, device_uuid))
        try:
            yield
        finally:
            _held.set(before)


@contextlib.contextmanager
def shared(device_uuid: str) -> Iterator[None]:
    with contextlib.ExitStack() as held:
        with _locked(f"{device_uuid}.gate", fcntl.LOCK_EX):
            held.enter_context(_locked(device_uuid, fcntl.LOCK_SH))
        yield


def is_held_here(device_uuid: str) -> bool:
    """Whether this thread is inside `exclusive`."""
    return device_uuid in _held.get()


class GivingWay:
    """A background worker's use of the CPU. `exclusive` waits until each has given way."""

    def __init__(self, where: Path) -> None:
        self._device, self._running = _open(where, "cpu"), _open(where, "cpu.background")

    def is_wanted(self) -> bool:
        free = _try(self._device, fcntl.LOCK_SH)
        fcntl.flock(self._device, fcntl.LOCK_UN)
        return not free

    def take(self) -> None:
        _try(self._running, fcntl.LOCK_SH)

    def give(self) -> None:
        fcntl.flock(self._running, fcntl.LOCK_UN)


@contextlib.contextmanager
def _locked(name: str, mode: int, patience_s: float = math.inf) -> Iterator[None]:
    """Waits by polling, so that a thread that waits for another run does not keep this one alive.

    After `patience_s` it goes on without the lock.
    """
    descriptor, holder = _open(folder(), name), os.getpid()
    deadline = time.monotonic() + patience_s
    try:
        while not _try(descriptor, mode) and time.monotonic() < deadline:
            if not threading.main_thread().is_alive():
                raise MachineFault("the run has ended")
            time.sleep(_POLL_S)
        yield
    finally:
        if os.getpid() == holder:  # Closing is not enough if a forked child has a copy.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def _open(where: Path, name: str) -> int:
    path = where / f"kernel-harness-{name}.lock"
    try:
        with contextlib.suppress(FileExistsError):
            descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
            os.fchmod(descriptor, 0o444)
            return descriptor
        return os.open(path, os.O_RDONLY)  # Linux refuses O_CREAT on another user's file in /tmp.
    except OSError as error:
        cause = f"cannot hold the device locks ({_FOLDER_VARIABLE}): {error.strerror}"
        raise MachineFault(f"{where}: {cause}") from error


def _try(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
