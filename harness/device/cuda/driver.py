"""The few calls of the CUDA driver that PyTorch does not offer."""

import ctypes
from ctypes import byref, c_char_p, c_float, c_size_t, c_uint64, c_void_p

import torch

_OUT_OF_MEMORY = 2
_EVENT_DISABLE_TIMING = 2
_IPC_LAZY_ENABLE_PEER_ACCESS = 1


class _IpcHandle(ctypes.Structure):
    _fields_ = (("reserved", ctypes.c_ubyte * 64),)


class Driver:
    """Bound to the context that is current when it is made."""

    def __init__(self) -> None:
        # PyDLL keeps the GIL, so no other Python thread gets in between two of these calls.
        self._cuda = ctypes.PyDLL("libcuda.so.1")
        self._runtime = ctypes.PyDLL(f"libcudart.so.{str(torch.version.cuda).partition('.')[0]}")
        self._runtime.cudaGetErrorString.restype = c_char_p
        self._context = c_void_p()
        self.call("cuCtxGetCurrent", byref(self._context))
        self.has_context_events = hasattr(self._cuda, "cuCtxRecordEvent")  # Since CUDA 12.5.

    def call(self, name: str, *arguments: object) -> None:
        if code := getattr(self._cuda, name)(*arguments):
            text = c_char_p()
            self._cuda.cuGetErrorString(code, byref(text))
            kind = torch.OutOfMemoryError if code == _OUT_OF_MEMORY else RuntimeError
            raise kind(f"CUDA error: {(text.value or b'unknown').decode()}")

    def raise_launch_error(self) -> None:
        """A refused launch does nothing, and says so only to whoever asks."""
        if code := self._runtime.cudaGetLastError():
            text = self._runtime.cudaGetErrorString(code).decode()
            raise RuntimeError(f"CUDA error after a kernel launch: {text}")

    def create_event(self, *, timed: bool) -> c_void_p:
        event = c_void_p()
        self.call("cuEventCreate", byref(event), 0 if timed else _EVENT_DISABLE_TIMING)
        return event

    def record_before_all(self, event: c_void_p, stream: c_void_p) -> None:
        """Record `event`, and make later work on every stream, even a new one, wait for it."""
        self.call("cuEventRecord", event, stream)
        if self.has_context_events:
            self.call("cuCtxWaitEvent", self._context, event)

    def join_all(self, stream: c_void_p, spare: c_void_p) -> None:
        """Make `stream` wait for the work on every other."""
        if self.has_context_events:
            self.call("cuCtxRecordEvent", self._context, spare)
            self.call("cuStreamWaitEvent", stream, spare, 0)
        else:
            self.call("cuCtxSynchronize")

    def elapsed_ms(self, start: c_void_p, stop: c_void_p) -> float:
        elapsed = c_float()
        self.call("cuEventElapsedTime", byref(elapsed), start, stop)
        return elapsed.value

    def export(self, size: int) -> tuple[c_uint64, str]:
        """New device memory, and the handle by which another process opens it."""
        pointer, handle = c_uint64(), _IpcHandle()
        self.call("cuMemAlloc_v2", byref(pointer), c_size_t(size))
        self.call("cuIpcGetMemHandle", byref(handle), pointer)
        return pointer, bytes(handle).hex()

    def open(self, handle: str) -> c_uint64:
        pointer, raw = c_uint64(), _IpcHandle.from_buffer_copy(bytes.fromhex(handle))
        self.call("cuIpcOpenMemHandle_v2", byref(pointer), raw, _IPC_LAZY_ENABLE_PEER_ACCESS)
        return pointer
