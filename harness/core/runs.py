"""What a run records about itself: its settings, and the devices that it ran on."""

from typing import Any

from harness.core.enums import StrEnum
from harness.core.records import Record

FORMAT_VERSION = 1


class DeviceKind(StrEnum):
    """What a model runs on. Code outside `device/` asks what it can do, and not which it is."""

    CPU = "cpu"
    CUDA = "cuda"

    @property
    def runs_cuda(self) -> bool:
        return self is not DeviceKind.CPU

    @property
    def is_host(self) -> bool:
        """Whether it shares its cores and its memory with the compilers."""
        return self is not DeviceKind.CUDA


class Hardware(Record):
    """One device that solutions are judged on."""

    device: str
    """`cpu`, or `cuda:N` counted as torch counts."""
    name: str
    uuid: str = "cpu"
    arch: str | None = None

    @property
    def kind(self) -> DeviceKind:
        return DeviceKind(self.device.partition(":")[0])


class RunInfo(Record):
    """The contents of `run.json`."""

    format_version: int = FORMAT_VERSION
    started: str
    seed: int
    settings: dict[str, Any]
    hardware: list[Hardware]
    versions: dict[str, str]
    label: str = ""
    unsolved: list[str] = []
    """Problems that had no solution. They count against every entrant of a leaderboard."""

    @property
    def hardware_names(self) -> str:
        return " and ".join(sorted({one.name for one in self.hardware}))
