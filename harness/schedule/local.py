"""This machine's workers."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from harness.core.hardware import Hardware
from harness.schedule import devices
from harness.schedule.device_worker import DeviceWorker
from harness.schedule.host import Host
from harness.schedule.prebuild import Prebuilder
from harness.schedule.work import StageWorker


class LocalPool:
    """Making one returns at once. PyTorch starts meanwhile, and the first question waits for it."""

    def __init__(self, device: str, cache: Path | None, most_builds: int | None = None) -> None:
        devices.check_choice(device)
        self._choice = device
        self.host = Host(cache, most_builds)

    @cached_property
    def hardware(self) -> list[Hardware]:
        return devices.choose(self._choice, self.host.machine)

    @property
    def versions(self) -> dict[str, str]:
        return self.host.machine.versions

    @cached_property
    def device_workers(self) -> list[DeviceWorker]:
        cores = self.host.cores // len(self.hardware)
        return [DeviceWorker(self.host, one, cores) for one in self.hardware]

    @cached_property
    def stages(self) -> Sequence[Sequence[StageWorker]]:
        return [Prebuilder(self.host, self.hardware[0])], self.device_workers

    def close(self) -> None:
        self.host.close()
        for worker in vars(self).get("device_workers", ()):
            worker.close()
