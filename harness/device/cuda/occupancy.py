"""The share of a card's warps that a launch can keep resident."""

import math
from typing import NamedTuple

_WARP = 32
# A multiprocessor has four register files. Registers and shared memory come in these units.
_PARTITIONS, _REGISTER_UNIT, _SHARED_UNIT = 4, 256, 128


class Card(NamedTuple):
    """After the first, each is what one multiprocessor holds."""

    multiprocessors: int
    threads: int
    blocks: int
    registers: int
    shared_bytes: int
    reserved_shared_bytes: int
    """The driver's own, in each block."""


def occupancy(card: Card, blocks: int, threads: int, registers: int, shared_bytes: int) -> float:
    """`threads` and `shared_bytes` are for each block, and `registers` for each thread."""
    warps = math.ceil(threads / _WARP)
    warp_registers = _rounded_up(registers * _WARP, _REGISTER_UNIT)
    resident = min(
        blocks / card.multiprocessors,
        card.blocks,
        card.threads // _WARP // warps,
        card.registers // _PARTITIONS // warp_registers * _PARTITIONS // warps,
        card.shared_bytes // _rounded_up(shared_bytes + card.reserved_shared_bytes, _SHARED_UNIT),
    )
    return resident * warps * _WARP / card.threads


def _rounded_up(amount: int, unit: int) -> int:
    return max(math.ceil(amount / unit), 1) * unit
