"""The seam between the CPU and a GPU. Everything above it has one code path for both."""

from harness.device.cpu import Cpu
from harness.device.cuda.gpu import Cuda
from harness.device.interface import Device, SharedMemory, is_out_of_memory

__all__ = ["Device", "SharedMemory", "is_out_of_memory", "open_device"]


def open_device(gpu: bool) -> Device:
    """A worker is shown one card at most, so there is no index to choose."""
    return Cuda() if gpu else Cpu()
