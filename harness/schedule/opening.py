"""Opens the queue that judges a run's jobs."""

import functools
import os
import weakref
from os import PathLike
from pathlib import Path

from harness.core.errors import UserError
from harness.schedule.local import LocalPool
from harness.schedule.queue import Queue
from harness.schedule.ray.connect import connect


def open_queue(device: str, cache: Path | None, jobs: int | None, ray: str | None = None) -> Queue:
    """Over this machine's devices, or over those of the Ray cluster at the address `ray`."""
    return Queue(connect(ray, device, cache, jobs) if ray else LocalPool(device, cache, jobs))


class KeptQueue:
    """A queue inside somebody's program, which may fork, or end without closing it."""

    def __init__(
        self,
        device: str = "auto",
        cache: str | PathLike[str] | None = None,
        jobs: int | None = None,
    ) -> None:
        folder = None if cache is None else Path(cache)
        self._open = functools.partial(open_queue, device, folder, jobs)
        self._start()

    def get(self) -> Queue:
        if not self._finalizer.alive:
            raise UserError("this Evaluator is closed")
        if self._pid != os.getpid():  # A forked child has none of its parent's threads.
            self._start()
        return self._queue

    def close(self) -> None:
        self._finalizer()

    def _start(self) -> None:
        self._pid, self._queue = os.getpid(), self._open()
        self._finalizer = weakref.finalize(self, _close, self._queue, self._pid)


def _close(queue: Queue, owner: int) -> None:
    if os.getpid() == owner:
        queue.close()
