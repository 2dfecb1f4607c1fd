"""Linux's means of keeping hold of every descendant, even one that makes itself a daemon."""

import contextlib
import ctypes
import os
import signal
from collections.abc import Iterable

import psutil

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_OF_ANY_KIND = 0x40000000  # __WALL, since `clone` can make a child that a plain wait ignores.


def adopt_orphans() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def find() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def pause_all() -> None:
    paused: set[psutil.Process] = set()
    while running := set(find()) - paused:  # One may have started another meanwhile.
        _signal(running, signal.SIGSTOP)
        paused |= running


def resume_all() -> None:
    _signal(find(), signal.SIGCONT)


def kill_all() -> None:
    """Returns once none is left. The caller must have called `adopt_orphans`."""
    while _has_children() and (found := find()):
        _signal(found, signal.SIGKILL)
        for process in found:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(process.pid, 0)


def _has_children() -> bool:
    """Far quicker than `find`, which reads about every process on the machine."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT | _OF_ANY_KIND)
    except ChildProcessError:
        return False
    return True


def _signal(processes: Iterable[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)
