"""Machine-wide locks on devices, so that runs never disturb each other's timings.

They are `flock` locks, which the kernel drops when their holder dies.
"""

import contextlib
import fcntl
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from harness.core.errors import MachineFault

# Not TMPDIR: two runs must find the same file whoever starts them.
_FOLDER_VARIABLE = "KERNEL_HARNESS_LOCKS"
_DEFAULT_FOLDER = "/tmp"
_POLL_S = 0.01


@contextlib.contextmanager
def exclusive(device_uuid: str) -> Iterator[None]:
    # Holding the gate keeps new sharers out while the present ones finish.
    with _locked(f"{device_uuid}.gate", fcntl.LOCK_EX), _locked(device_uuid, fcntl.LOCK_EX):
        yield


@contextlib.contextmanager
def shared(device_uuid: str) -> Iterator[None]:
    with contextlib.ExitStack() as held:
        with _locked(f"{device_uuid}.gate", fcntl.LOCK_EX):
            held.enter_context(_locked(device_uuid, fcntl.LOCK_SH))
        yield


@contextlib.contextmanager
def _locked(name: str, mode: int) -> Iterator[None]:
    path = Path(os.environ.get(_FOLDER_VARIABLE, _DEFAULT_FOLDER), f"kernel-harness-{name}.lock")
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
        os.fchmod(descriptor, 0o444)
    except FileExistsError:  # Linux refuses O_CREAT on another user's file in /tmp.
        descriptor = os.open(path, os.O_RDONLY)
    try:
        _acquire(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


def _acquire(descriptor: int, mode: int) -> None:
    """By polling, so that a thread that waits for another run does not keep this one alive."""
    while threading.main_thread().is_alive():
        with contextlib.suppress(BlockingIOError):
            return fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        time.sleep(_POLL_S)
    raise MachineFault("the run has ended")
