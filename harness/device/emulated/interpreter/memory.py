"""Loads, stores, atomics and tensor descriptors. A kernel reaches only the memory it was given."""

import ctypes
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.device.emulated.interpreter.formats import (
    Array,
    bytes_of,
    fitted,
    from_bits,
    held_as,
    to_bits,
    unsigned,
)
from harness.device.emulated.interpreter.libdevice import Function
from harness.device.emulated.runtime import Kind

UPDATES: dict[str, Function] = {
    **dict.fromkeys(["add", "fadd"], np.add),
    "max": np.fmax,
    "min": np.fmin,
    "umax": lambda old, new: np.maximum(unsigned(old), unsigned(new)),
    "umin": lambda old, new: np.minimum(unsigned(old), unsigned(new)),
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "exch": lambda old, new: new,
    "cas": lambda old, expected, new: np.where(unsigned(old) == unsigned(expected), new, old),
}
_DESCRIPTOR_ALIGNMENT = 16


class Fault(Exception):
    """`what` follows the kernel's name in a report."""

    def __init__(self, kind: Kind, what: str) -> None:
        self.kind, self.what = kind, what


class Memory:
    def __init__(self, spans: Collection[tuple[int, int]]) -> None:
        """Each span is the first address of a storage, and the one after its last."""
        self._spans = spans
        # One window over them all, so that a block of pointers is a block of indices into it.
        self._start = min((begin for begin, _ in spans), default=0) // 8 * 8
        words = (max((end for _, end in spans), default=0) - self._start + 7) // 8
        window: Any = (ctypes.c_uint64 * words).from_address(self._start)
        self._window = np.frombuffer(window, np.uint8)

    def load(self, element: str, pointers: Array, mask: Array = None, other: Array = None) -> Array:
        if mask is None or mask.all():
            cells, at = self._locate(element, pointers, "reads")
            return from_bits(cells[at], element)
        values = np.full(pointers.shape, 0 if other is None else other, held_as(element))
        values[mask] = self.load(element, pointers[mask])
        return values

    def store(self, element: str, pointers: Array, values: Array, mask: Array = None) -> None:
        if mask is not None and not mask.all():
            pointers, values = pointers[mask], values[mask]
        cells, at = self._locate(element, pointers, "writes")
        cells[at] = to_bits(values, element)

    def update(
        self, element: str, combine: Function, pointers: Array, mask: Array, *operands: Array
    ) -> Array:
        """Returns what was there. Elements that share an address take turns."""
        waiting = np.flatnonzero(np.broadcast_to(mask, pointers.shape))
        cells, at = self._locate(element, pointers.ravel()[waiting], "writes")
        order = np.argsort(at, kind="stable")
        waiting, at = waiting[order], at[order]
        turns = np.arange(at.size) - np.searchsorted(at, at)
        old, flat = np.zeros(pointers.size, held_as(element)), [one.ravel() for one in operands]
        for turn in range(turns.max(initial=-1) + 1):
            who, where = waiting[turns == turn], at[turns == turn]
            old[who] = from_bits(cells[where], element)
            new = combine(old[who], *(one[who] for one in flat))
            cells[where] = to_bits(fitted(new, element), element)
        return old.reshape(pointers.shape)

    @property
    def most_bytes(self) -> int:
        """Of its largest tensor."""
        return max((end - begin for begin, end in self._spans), default=0)

    def _locate(self, element: str, pointers: Array, verb: str) -> tuple[Array, Array]:
        size = bytes_of(element)
        if pointers.size and not self._holds(pointers, size):
            raise Fault(Kind.OUT_OF_BOUNDS, f"{verb} outside its tensors")
        if np.bitwise_or.reduce(pointers, axis=None) % size:
            raise Fault(Kind.ERROR, f"{verb} {size} bytes at a misaligned address")
        return self._window.view(f"u{size}"), (pointers - self._start) >> size.bit_length() - 1

    def _holds(self, pointers: Array, size: int) -> bool:
        first, last = int(pointers.min()), int(pointers.max())
        if any(begin <= first and last <= end - size for begin, end in self._spans):
            return True
        inside = [(begin <= pointers) & (pointers <= end - size) for begin, end in self._spans]
        return bool(np.any(inside, axis=0).all())


@dataclass(frozen=True)
class Descriptor:
    base: int
    shape: Sequence[int]
    strides: Sequence[int]
    pads_with_nan: bool
    rounds_to_tf32: bool = False

    def tile(self, element: str, block: Sequence[int], at: Sequence[Array]) -> tuple[Array, Array]:
        """The pointers of the block that begins `at`, and which of them are in the tensor."""
        size = bytes_of(element)
        starts = [self.base, int(at[-1]) * size, *(one * size for one in self.strides[:-1])]
        if any(one % _DESCRIPTOR_ALIGNMENT for one in starts):
            what = "uses a tensor descriptor whose rows or block are not aligned to 16 bytes"
            raise Fault(Kind.ERROR, what)
        axes = np.ix_(
            *(int(a) + np.arange(n, dtype=np.int64) for a, n in zip(at, block, strict=True))
        )
        pointers: Array = np.int64(self.base)
        mask: Array = np.True_
        for index, extent, stride in zip(axes, self.shape, self.strides, strict=True):
            pointers, mask = (
                pointers + index * stride * size,
                mask & (index >= 0) & (index < extent),
            )
        return pointers, mask
