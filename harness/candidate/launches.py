"""How kernels were launched, from the profiler's trace and from what ptxas said about them."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import torch

from harness.core.records import Launch
from harness.device.cuda.occupancy import Card, occupancy

_PROPERTIES = re.compile(
    r"Function properties for (\S+)\s+\d+ bytes stack frame, (\d{1,9}) bytes spill stores"
)


def read_spills(build_logs: Iterable[str]) -> dict[str, int]:
    """The bytes that each thread of a kernel spills, by the name that a trace has for it."""
    found: dict[str, set[int]] = {}
    for symbol, stored in _PROPERTIES.findall("\n".join(build_logs)):
        name = torch._C._demangle(symbol) if symbol.startswith("_Z") else symbol
        found.setdefault(name, set()).add(int(stored))
    # Two builds, or one for two architectures, may each have a kernel of one name.
    return {name: min(sizes) for name, sizes in found.items() if len(sizes) == 1}


def read_launches(trace: Any, card: Card, spills: Mapping[str, int]) -> dict[str, Launch]:
    """Each kernel's longest launch, by name. `trace` is in Chrome's format."""
    events = (event for event in trace["traceEvents"] if event.get("cat") == "kernel")
    longest = {event["name"]: event["args"] for event in sorted(events, key=lambda e: e["dur"])}
    return {name: _launch(given, card, spills.get(name)) for name, given in longest.items()}


def _launch(given: Mapping[str, Any], card: Card, spill_bytes: int | None) -> Launch:
    grid, block = given["grid"], given["block"]
    registers, shared_bytes = given["registers per thread"], given["shared memory"]
    return Launch(
        grid=grid,
        block=block,
        registers=registers,
        shared_bytes=shared_bytes,
        spill_bytes=spill_bytes,
        # The trace has an estimate too, but it is 0 for any kernel with over 48 KiB shared.
        occupancy=occupancy(card, math.prod(grid), math.prod(block), registers, shared_bytes),
        multiprocessors=card.multiprocessors,
    )
