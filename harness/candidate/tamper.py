"""Notices a solution that replaces the clock, or any of the harness's own functions.

This names the plain cases. A solution that hides from it still faces the judge's own clock.
"""

import operator
import sys
from collections.abc import Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

import torch

_PACKAGE = __name__.partition(".")[0]
_CUDA_CLOCK = ("Event", "synchronize", "current_stream", "_sleep")


class TamperCheck:
    """Remembers the methods of `objects`, and the functions of `root` and of all that it imports.

    It follows the imports themselves, so moving or renaming a module cannot narrow the check.
    """

    def __init__(self, root: ModuleType, *objects: object) -> None:
        known = [
            (f"{owner}.{name}", members, name, member)
            for owner, members in _namespaces(root)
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


def _namespaces(root: ModuleType) -> Iterator[tuple[str, Mapping[str, Any]]]:
    yield "time", vars(sys.modules["time"])
    yield "torch.cuda.Event", vars(torch.cuda.Event)
    yield "torch.cuda", vars(torch.cuda)
    for name in _imported_by(root):
        members = vars(sys.modules[name])
        yield name, members
        for member in members.values():
            if isinstance(member, type) and member.__module__ == name:
                yield f"{name}.{member.__name__}", vars(member)


def _imported_by(root: ModuleType) -> list[str]:
    """The harness's own modules that `root` uses, directly or not."""
    found = [root.__name__]
    for name in found:
        members = vars(sys.modules[name])
        # A package holds every submodule that anyone has imported, and not only those it uses.
        is_package = "__path__" in members
        for member in members.values():
            is_module = isinstance(member, ModuleType) and not is_package
            origin = str(getattr(member, "__name__" if is_module else "__module__", ""))
            if origin.partition(".")[0] == _PACKAGE and origin not in found:
                found.append(origin)
    return found
