"""An NVIDIA GPU, timed with events."""

import random
from ctypes import c_uint64, c_void_p
from types import SimpleNamespace
from typing import Literal

import torch

from harness.core.findings import Finding
from harness.core.records import Clock
from harness.device.cuda import nvml
from harness.device.cuda.driver import Driver
from harness.device.interface import SharedMemory

# The stream spins this long before the start event, so the host has queued the call by then and
# its launch cost stays out of the time. A process that has just woken takes 0.1 ms to launch one
# kernel, and 0.5 ms for a dozen. A hold that waited for a release instead would deadlock with a
# solution that synchronises.
_HOLD_MS = 1.0
# Events tick every 32 ns, and two processes differ by about three ticks on the same short kernel.
_RESOLUTION_MS, _BIAS = 1e-4, 0.007
_TICK_MS = 32e-6
# Where a launch falls in the queue, and where its tensors lie in memory, move a short kernel's
# time by several percent. A process would repeat one choice for ever, so each call gets another.
_EVENT_PAIRS, _MOST_PADDING_LAUNCHES = 32, 7
_RETIRED_CALLS, _RETIRED_BYTES = 16, 2 << 30


class Cuda:
    torch_device = torch.device("cuda", 0)
    is_gpu = True

    def __init__(self) -> None:
        card = torch.cuda.get_device_properties(0)
        self._uuid = f"GPU-{card.uuid}"
        self._hold_cycles = int(card.clock_rate * _HOLD_MS)  # The rate is in kHz.
        self._flush = torch.zeros(2 * card.L2_cache_size, dtype=torch.uint8, device="cuda")
        self._driver = Driver()
        self._events = [self._driver.create_event(timed=True) for _ in range(2 * _EVENT_PAIRS)]
        self._start, self._stop = self._events[:2]
        self._random = random.Random()
        self._retired: list[list[torch.Tensor]] = []
        self._joined = self._driver.create_event(timed=False)
        self._stream = c_void_p()
        self._held_bytes = 0

    def clock(self, l2: Literal["cold", "warm"]) -> Clock:
        timer = "cuda_events" if self._driver.has_context_events else "cuda_events_synchronized"
        return Clock(timer=timer, l2=l2, resolution_ms=_RESOLUTION_MS, bias=_BIAS)

    def start(self, cold: bool) -> None:
        self._stream = c_void_p(torch.cuda.current_stream().cuda_stream)
        torch.cuda.synchronize()
        if cold:
            self._driver.call("cuCtxResetPersistingL2Cache")
            self._flush.zero_()
        self._start, self._stop = self._random.sample(self._events, 2)
        for _ in range(self._random.randint(0, _MOST_PADDING_LAUNCHES)):
            torch.cuda._sleep(1)
        # An old driver cannot make other streams wait, and they would work through a hold.
        if self._driver.has_context_events:
            torch.cuda._sleep(self._hold_cycles)
        else:
            torch.cuda.synchronize()
        self._driver.record_before_all(self._start, self._stream)

    def stop(self) -> None:
        self._driver.join_all(self._stream, self._joined)
        self._driver.record_before_all(self._stop, self._stream)
        self._driver.raise_launch_error()

    def elapsed_ms(self) -> float:
        self.synchronize()
        return max(self._driver.elapsed_ms(self._start, self._stop), _TICK_MS)

    def retire(self, tensors: list[torch.Tensor]) -> None:
        size = sum(tensor.nbytes for tensor in tensors)
        self._retired.append(tensors)
        while len(self._retired) > min(_RETIRED_CALLS, _RETIRED_BYTES // max(size, 1)):
            self._retired.pop(self._random.randrange(len(self._retired)))

    def synchronize(self) -> None:
        torch.cuda.synchronize()

    def seed(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        torch.cuda.default_generators[0].manual_seed(seed)

    def create_shared(self, size: int) -> SharedMemory:
        # Not torch's own sharing, which exposes a whole segment of its allocator, answers and all.
        self.trim()
        pointer, handle = self._driver.export(size)
        return self._shared(handle, pointer, size, "cuMemFree_v2")

    def open_shared(self, handle: str, size: int) -> SharedMemory:
        return self._shared(handle, self._driver.open(handle), size, "cuIpcCloseMemHandle")

    def _shared(self, handle: str, pointer: c_uint64, size: int, release: str) -> SharedMemory:
        array = {"shape": (size,), "typestr": "|u1", "data": (pointer.value, False), "version": 2}
        data = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=array), device="cuda")
        return SharedMemory(handle, data, lambda: self._driver.call(release, pointer))

    def belongs_to_graph(self, tensor: torch.Tensor) -> bool:
        if torch.cuda.current_stream() == torch.cuda.default_stream():
            return False
        # torch.compile also fills a graph's pool before it captures anything.
        return torch.cuda.is_current_stream_capturing() or any(
            0 <= tensor.data_ptr() - segment["address"] < segment["total_size"]
            for segment in torch.cuda.memory_snapshot()
            if any(segment["segment_pool_id"])
        )

    def lacks_gpu_for(self, error: BaseException) -> bool:
        return False

    def reset_peak(self) -> None:
        torch.cuda.reset_peak_memory_stats()
        self._held_bytes = self._bytes("allocated")["current"]

    def peak_bytes(self) -> int:
        return self._bytes("allocated")["peak"] - self._held_bytes

    def free_share(self) -> float:
        free, total = torch.cuda.mem_get_info()
        return free / total

    def trim(self, *, always: bool = False) -> None:
        free, total = torch.cuda.mem_get_info()
        if always or free < total / 2:
            self._retired.clear()
            idle = self._bytes("reserved")["current"] - self._bytes("allocated")["current"]
            if always or idle > free:
                torch.cuda.empty_cache()

    def disturbances(self) -> dict[Finding, str]:
        return nvml.disturbances(self._uuid)

    def _bytes(self, kind: str) -> dict[str, int]:
        counts: dict[str, int] = torch.cuda.memory_stats_as_nested_dict()[f"{kind}_bytes"]["all"]
        return counts
