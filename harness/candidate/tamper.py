"""Notices a solution that replaces the clock, or the code around it.

This names the plain cases. A solution that hides from it still faces the judge's own clock.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch

_OWN = ("harness.candidate", "harness.device", "harness.runtime", "harness.process.channel")
_CUDA_CLOCK = ("Event", "synchronize", "current_stream", "_sleep")


def watch(*objects: object) -> Callable[[], str | None]:
    """Remember the functions as they are. The result names one that has changed since."""
    known = [
        (f"{owner}.{name}", members, name, member, getattr(member, "__code__", None))
        for owner, members in _namespaces()
        for name, member in list(members.items())
        if callable(member) or isinstance(member, classmethod | property)
        if owner != "torch.cuda" or name in _CUDA_CLOCK
    ]

    def changed() -> str | None:
        for label, members, name, member, code in known:
            if members.get(name) is not member or getattr(member, "__code__", None) is not code:
                return label
        for one in objects:  # An attribute can hide a method without replacing it.
            for name in vars(one):
                if callable(getattr(type(one), name, None)):
                    return f"{type(one).__name__}.{name}"
        return None

    return changed


def _namespaces() -> Iterator[tuple[str, Mapping[str, Any]]]:
    yield "time", vars(sys.modules["time"])
    yield "torch.cuda.Event", vars(torch.cuda.Event)
    yield "torch.cuda", vars(torch.cuda)
    for name, module in list(sys.modules.items()):
        if name.startswith(_OWN):
            yield name, vars(module)
            for member in vars(module).values():
                if isinstance(member, type) and member.__module__ == name:
                    yield f"{name}.{member.__name__}", vars(member)
