"""The devices that solutions are judged on, as data."""

from harness.core.enums import StrEnum
from harness.core.records import Record


class DeviceKind(StrEnum):
    """What a model runs on. Code outside `device/` asks what it can do, and not which it is."""

    CPU = "cpu"
    CUDA = "cuda"
    EMULATED = "emulated"
    """The CPU, running CUDA and Triton kernels in software."""

    @property
    def runs_cuda(self) -> bool:
        return self is not DeviceKind.CPU

    @property
    def can_time(self) -> bool:
        return self is not DeviceKind.EMULATED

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
    memory_bytes: int = 0

    @property
    def kind(self) -> DeviceKind:
        return DeviceKind(self.device.partition(":")[0])
