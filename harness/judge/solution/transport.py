"""The shared memory in which tensors cross between a judge and its candidate."""

from torch import Tensor

from harness.candidate.protocol import Shared
from harness.device import Device, SharedMemory
from harness.judge.solution.client import Candidate
from harness.runtime.tensors.values import ALIGNMENT, Values, packed_bytes

# Bytes to spare, so that a slightly larger shape needs no new allocation.
_SPARE_SHARE, _MOST_SPARE_BYTES = 0.5, 256 << 20


class Transport:
    def __init__(self, device: Device, candidate: Candidate) -> None:
        self._device, self._candidate = device, candidate
        self._memories: list[SharedMemory] = []

    @property
    def data(self) -> Tensor:
        """The bytes that were last shared."""
        return self._memories[-1].data

    def share(self, values: Values, more_bytes: int = 0) -> Shared:
        """Put `values` at the start of the memory, with `more_bytes` after them for the reply."""
        size = packed_bytes(values.layout) + more_bytes
        if not self._memories or len(self.data) < size:
            spare = min(int(size * _SPARE_SHARE), _MOST_SPARE_BYTES)
            self._memories.append(self._device.create_shared(size + spare + ALIGNMENT))
            if self._device.kind.is_host:  # There the memory is a file.
                self._candidate.lend(self._memories[-1].handle)
        values.copy_to(Values.at(self.data, 0, values.layout))
        self._device.synchronize()
        return Shared(handle=self._memories[-1].handle, size=len(self.data), layout=values.layout)

    def release(self, *, keep: int = 0) -> None:
        """Free all but the newest `keep`. The candidate must have let go of the others."""
        while len(self._memories) > keep:
            self._memories.pop(0).release()
