"""Machine-wide locks on devices, so that runs never disturb each other's timings.

They are `flock` locks, which the kernel drops when their holder dies.
"""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

# Not TMPDIR: two runs must find the same file whoever starts them.
_FOLDER_VARIABLE = "KERNEL_HARNESS_LOCKS"
_DEFAULT_FOLDER = "/tmp"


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
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)
