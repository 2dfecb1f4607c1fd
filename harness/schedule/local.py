"""This machine's pool: builds run ahead on spare cores while each device judges what is ready."""

import logging
import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil

from harness.core.hardware import Hardware
from harness.core.jobs import Job
from harness.core.records import Outcome, Status
from harness.core.settings import GIB
from harness.judge.protocol import Task
from harness.schedule import devices
from harness.schedule.device_worker import DeviceDown, DeviceWorker
from harness.schedule.host import Host

# A stock build runs two compilers, and each can take 2 GiB.
_BUILD_BYTES = 4 * GIB
# A judge and its candidate need cores of their own to keep a GPU fed.
_CORES_PER_GPU = 2

_LOG = logging.getLogger("harness")


class LocalPool:
    """Threads only wait here. All work is done in worker processes.

    Runs may overlap or be abandoned: a device has one thread, which takes their jobs in turn.
    """

    def __init__(self, device: str, cache: Path | None, builds: int | None = None) -> None:
        devices.check_choice(device)
        self._device, self._builds = device, builds
        self.host = Host(cache)
        self._lock = threading.Lock()
        self._threads: dict[DeviceWorker, ThreadPoolExecutor] = {}
        self._down: dict[DeviceWorker, str] = {}

    @cached_property
    def hardware(self) -> list[Hardware]:
        return devices.choose(self._device, self.host.machine)

    @property
    def versions(self) -> dict[str, str]:
        return self.host.machine.versions

    @property
    def slots(self) -> list[DeviceWorker]:
        """Those that are in working order."""
        with self._lock:
            if not self._threads:
                self._threads = {
                    DeviceWorker(self.host, one): ThreadPoolExecutor(1) for one in self.hardware
                }
        return [slot for slot in self._threads if slot not in self._down]

    def run(self, jobs: Iterable[Job | Outcome]) -> Iterator[Outcome]:
        waiting, arch = iter(jobs), self.hardware[0].arch
        builds = self._builds or self._affordable_builds()
        # Only so far ahead: memory stays level, and a build is used before the cache drops it.
        ahead = 2 * builds + len(self.hardware)
        building: list[Future[Task]] = []
        ready: deque[Task] = deque()
        judging: dict[DeviceWorker, tuple[Future[Outcome], Task]] = {}
        builders = ThreadPoolExecutor(builds)
        try:
            while True:
                while len(building) + len(ready) < ahead and (job := next(waiting, None)):
                    if isinstance(job, Outcome):
                        yield job
                    else:
                        building.append(builders.submit(self.host.prebuild, job, arch))
                for slot in self.slots:
                    if ready and slot not in judging:
                        task = ready.popleft()
                        judging[slot] = self._threads[slot].submit(slot.judge, task), task
                pending: list[Future[Any]] = [*building, *(one for one, _ in judging.values())]
                if ready and not self.slots:
                    job, reason = ready.popleft().job, "; ".join(self._down.values())
                    yield Outcome(result=job.result(Status.HARNESS_ERROR, reason=reason))
                elif not pending:
                    return
                else:
                    done = wait(pending, return_when=FIRST_COMPLETED).done
                    ready.extend(future.result() for future in building if future in done)
                    building = [future for future in building if future not in done]
                    yield from self._collect(judging, ready)
        finally:
            builders.shutdown(wait=False, cancel_futures=True)

    def close(self) -> None:
        self.host.close()
        for slot, thread in self._threads.items():
            thread.shutdown(wait=False, cancel_futures=True)
            slot.close()

    def _collect(
        self, judging: dict[DeviceWorker, tuple[Future[Outcome], Task]], ready: deque[Task]
    ) -> Iterator[Outcome]:
        for slot in [slot for slot, (future, _) in judging.items() if future.done()]:
            future, task = judging.pop(slot)
            try:
                outcome = future.result()
            except DeviceDown as error:
                _LOG.warning("%s; it is out of the pool", error)
                self._down[slot] = str(error)
                ready.appendleft(task)
            else:
                yield outcome

    def _affordable_builds(self) -> int:
        gpus = sum(hardware.kind.runs_cuda for hardware in self.hardware)
        cores = len(os.sched_getaffinity(0)) - _CORES_PER_GPU * gpus
        return max(1, min(cores, psutil.virtual_memory().available // _BUILD_BYTES))
