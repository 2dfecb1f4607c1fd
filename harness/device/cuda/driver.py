"""The few calls of the CUDA driver that PyTorch does not offer."""

import ctypes
from typing import Any

import torch
from cuda.bindings import driver as cuda

from harness.device.cuda.occupancy import Card

_CONTEXT_EVENTS_SINCE = 12050  # CUDA 12.5
_IPC_HANDLE_BYTES = 64
_PERSISTING_L2 = cuda.CUlimit.CU_LIMIT_PERSISTING_L2_CACHE_SIZE


def _checked(returned: tuple[Any, ...]) -> Any:
    """The bindings return a status, and then the call's result if it has one."""
    status, *results = returned
    if status != cuda.CUresult.CUDA_SUCCESS:
        text = cuda.cuGetErrorString(status)[1] or b"unknown"
        no_memory = status == cuda.CUresult.CUDA_ERROR_OUT_OF_MEMORY
        raise (torch.OutOfMemoryError if no_memory else RuntimeError)(
            f"CUDA error: {text.decode()}"
        )
    return results[0] if results else None


def cards() -> list[Any]:
    """The devices that CUDA can really open. NVML counts more on a machine that uses MIG."""
    _checked(cuda.cuInit(0))
    return [_checked(cuda.cuDeviceGet(index)) for index in range(_checked(cuda.cuDeviceGetCount()))]


def allows_many_processes(card: Any) -> bool:
    attribute = cuda.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_MODE
    mode = _checked(cuda.cuDeviceGetAttribute(attribute, card))
    return bool(mode == cuda.CUcomputemode.CU_COMPUTEMODE_DEFAULT)


def capacity() -> Card:
    """Of the card that this process uses."""
    names = """
        MULTIPROCESSOR_COUNT MAX_THREADS_PER_MULTIPROCESSOR MAX_BLOCKS_PER_MULTIPROCESSOR
        MAX_REGISTERS_PER_MULTIPROCESSOR MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
        RESERVED_SHARED_MEMORY_PER_BLOCK
    """
    attributes = (
        getattr(cuda.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{n}") for n in names.split()
    )
    return Card(*(_checked(cuda.cuDeviceGetAttribute(one, cards()[0])) for one in attributes))


class Driver:
    """Bound to the context that is current when it is made."""

    def __init__(self) -> None:
        # A launch error stays in the copy of the runtime that made the launch. The bindings
        # carry a copy of their own, so this one is opened by hand.
        self._runtime = ctypes.PyDLL(f"libcudart.so.{str(torch.version.cuda).partition('.')[0]}")
        self._runtime.cudaGetErrorString.restype = ctypes.c_char_p
        self._context = _checked(cuda.cuCtxGetCurrent())
        self.has_context_events: bool = _checked(cuda.cuDriverGetVersion()) >= _CONTEXT_EVENTS_SINCE
        attribute = cuda.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE
        most = _checked(cuda.cuDeviceGetAttribute(attribute, _checked(cuda.cuCtxGetDevice())))
        # Cards before Ampere, and slices of a card, have no persisting L2 and refuse to reset it.
        self._usual_reservation = _checked(cuda.cuCtxGetLimit(_PERSISTING_L2)) if most else None

    def reset_persisting_l2(self) -> None:
        """Let every line be evicted again, and give back a reservation that a solution made."""
        if self._usual_reservation is not None:
            _checked(cuda.cuCtxResetPersistingL2Cache())
            if _checked(cuda.cuCtxGetLimit(_PERSISTING_L2)) != self._usual_reservation:
                _checked(cuda.cuCtxSetLimit(_PERSISTING_L2, self._usual_reservation))

    def raise_launch_error(self) -> None:
        """A refused launch does nothing, and says so only to whoever asks."""
        if code := self._runtime.cudaGetLastError():
            text = self._runtime.cudaGetErrorString(code).decode()
            raise RuntimeError(f"CUDA error after a kernel launch: {text}")

    def create_event(self, *, timed: bool) -> Any:
        flags = 0 if timed else cuda.CUevent_flags.CU_EVENT_DISABLE_TIMING
        return _checked(cuda.cuEventCreate(flags))

    def record(self, event: Any, stream: int) -> None:
        _checked(cuda.cuEventRecord(event, stream))

    def record_before_all(self, event: Any, stream: int) -> None:
        """Record `event`, and make later work on every stream, even a new one, wait for it."""
        self.record(event, stream)
        if self.has_context_events:
            _checked(cuda.cuCtxWaitEvent(self._context, event))

    def join_all(self, stream: int, spare: Any) -> None:
        """Make `stream` wait for the work on every other."""
        if self.has_context_events:
            _checked(cuda.cuCtxRecordEvent(self._context, spare))
            _checked(cuda.cuStreamWaitEvent(stream, spare, 0))
        else:
            _checked(cuda.cuCtxSynchronize())

    def elapsed_ms(self, start: Any, stop: Any) -> float:
        return float(_checked(cuda.cuEventElapsedTime(start, stop)))

    def export(self, size: int) -> tuple[int, str]:
        """New device memory, and the handle by which another process opens it."""
        pointer = _checked(cuda.cuMemAlloc(size))
        handle = _checked(cuda.cuIpcGetMemHandle(pointer))
        return int(pointer), ctypes.string_at(handle.getPtr(), _IPC_HANDLE_BYTES).hex()

    def free(self, pointer: int) -> None:
        _checked(cuda.cuMemFree(pointer))

    def open(self, exported: str) -> int:
        handle = cuda.CUipcMemHandle()
        ctypes.memmove(handle.getPtr(), bytes.fromhex(exported), _IPC_HANDLE_BYTES)
        flags = cuda.CUipcMem_flags.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS
        return int(_checked(cuda.cuIpcOpenMemHandle(handle, flags)))

    def close(self, pointer: int) -> None:
        _checked(cuda.cuIpcCloseMemHandle(pointer))
