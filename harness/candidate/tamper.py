"""Notices a solution that replaces the clock, or any of the harness's own functions.

This names the plain cases. A solution that hides from it still faces the judge's own clock.
"""

import operator
import sys
from collections.abc import Iterator, Mapping
from types import FunctionType
from typing import Any

import torch

# The whole package is watched, so no move of a module can narrow the check.
_PACKAGE = __name__.partition(".")[0]
_CUDA_CLOCK = ("Event", "synchronize", "current_stream", "_sleep")


class TamperCheck:
    """Remembers the functions as they are now, and the methods of `objects`."""

    def __init__(self, *objects: object) -> None:
        known = [
            (f"{owner}.{name}", members, name, member)
            for owner, members in _namespaces()
            for name, member in list(members.items())
            if callable(member) or isinstance(member, classmethod | property)
            if owner != "torch.cuda" or name in _CUDA_CLOCK
        ]
        # A function can also be changed in place, by giving it other code.
        functions = {label: one for label, _, _, one in known if isinstance(one, FunctionType)}
        self._labels = [*(label for label, *_ in known), *functions]
        self._lookups = [members.get for _, members, _, _ in known]
        self._names = [name for _, _, name, _ in known]
        self._functions = list(functions.values())
        self._objects = objects
        self._original = self._snapshot()

    def replaced(self) -> str | None:
        """The name of something that has changed since."""
        same = list(map(operator.is_, self._snapshot(), self._original))
        if not all(same):
            return self._labels[same.index(False)]
        for one in self._objects:  # An attribute can hide a method without replacing it.
            for name in vars(one):
                if callable(getattr(type(one), name, None)):
                    return f"{type(one).__name__}.{name}"
        return None

    def _snapshot(self) -> list[object]:
        members = [get(name) for get, name in zip(self._lookups, self._names, strict=True)]
        return members + [function.__code__ for function in self._functions]


def _namespaces() -> Iterator[tuple[str, Mapping[str, Any]]]:
    yield "time", vars(sys.modules["time"])
    yield "torch.cuda.Event", vars(torch.cuda.Event)
    yield "torch.cuda", vars(torch.cuda)
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == _PACKAGE:
            yield name, vars(module)
            for member in vars(module).values():
                if isinstance(member, type) and member.__module__ == name:
                    yield f"{name}.{member.__name__}", vars(member)
