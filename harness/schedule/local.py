"""This machine's pool: builds run ahead on spare cores while each device judges what is ready."""

import collections
import logging
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil

from harness.config import GIB
from harness.jobs import Job
from harness.judge.protocol import Task
from harness.records import Hardware, Outcome, Status
from harness.schedule import devices
from harness.schedule.slot import DeviceDown, Slot
from harness.schedule.station import Station

# A stock build runs two compilers, and each can take 2 GiB.
_BUILD_BYTES = 4 * GIB
# A judge and its candidate need cores of their own to keep a GPU fed.
_CORES_PER_GPU = 2

_LOG = logging.getLogger("harness")


class LocalPool:
    """Threads only wait here. All work is done in worker processes."""

    def __init__(self, device: str, cache: Path | None, builds: int | None = None) -> None:
        devices.check_choice(device)
        self._device, self._builds = device, builds
        self.station = Station(cache)
        self._busy: dict[Future[Outcome], tuple[Slot, Task]] = {}
        self._down = ""

    @cached_property
    def hardware(self) -> list[Hardware]:
        return devices.choose(self._device, self.station.machine)

    @property
    def versions(self) -> dict[str, str]:
        return self.station.machine.versions

    @cached_property
    def slots(self) -> list[Slot]:
        """Those that are in working order."""
        return [Slot(self.station, hardware) for hardware in self.hardware]

    def run(self, jobs: Iterable[Job | Outcome]) -> Iterator[Outcome]:
        waiting = iter(jobs)
        builds = self._builds or self._affordable_builds()
        # Only so far ahead: memory stays level, and a build is used before the cache drops it.
        ahead = 2 * builds + len(self.hardware)
        building: list[Future[Task]] = []
        ready: collections.deque[Task] = collections.deque()
        builders, judges = ThreadPoolExecutor(builds), ThreadPoolExecutor(len(self.hardware))
        wait(self._busy)  # An earlier caller may have stopped listening midway.
        self._busy.clear()
        try:
            while True:
                while len(building) + len(ready) < ahead and (job := next(waiting, None)):
                    if isinstance(job, Outcome):
                        yield job
                    else:
                        building.append(
                            builders.submit(self.station.rehearse, job, self.hardware[0].arch)
                        )
                for slot in self.slots:
                    if ready and all(slot is not taken for taken, _ in self._busy.values()):
                        task = ready.popleft()
                        self._busy[judges.submit(slot.judge, task)] = slot, task
                if ready and not self.slots:
                    yield Outcome(
                        result=ready.popleft().job.result(Status.HARNESS_ERROR, reason=self._down)
                    )
                    continue
                if not building and not self._busy:
                    return
                pending: list[Future[Any]] = [*building, *self._busy]
                wait(pending, return_when=FIRST_COMPLETED)
                for built in [future for future in building if future.done()]:
                    building.remove(built)
                    ready.append(built.result())
                yield from self._collect(ready)
        finally:
            for pool in (builders, judges):
                pool.shutdown(wait=False, cancel_futures=True)

    def close(self) -> None:
        self.station.close()
        wait(self._busy)
        for slot in vars(self).get("slots", []):
            slot.close()

    def _collect(self, ready: collections.deque[Task]) -> Iterator[Outcome]:
        for future in [future for future in self._busy if future.done()]:
            slot, task = self._busy.pop(future)
            try:
                outcome = future.result()
            except DeviceDown as error:
                self.slots.remove(slot)
                self._down = str(error)
                ready.appendleft(task)
                _LOG.warning("%s; it is out of the pool", error)
            else:
                yield outcome

    def _affordable_builds(self) -> int:
        gpus = sum(hardware.is_gpu for hardware in self.hardware)
        cores = len(os.sched_getaffinity(0)) - _CORES_PER_GPU * gpus
        return max(1, min(cores, psutil.virtual_memory().available // _BUILD_BYTES))
