"""A task of GPU MODE, at one of its tests or benchmarks."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from harness.core.patching import patched
from harness.core.records import Failure, Status
from harness.runtime.formats import packing
from harness.runtime.formats.adapter import Function, entry_point, model_of

_FLOAT4_ARCH = 10


class Task:
    def __init__(self, reference: str, case: Mapping[str, Any]) -> None:
        self._reference, self._case = importlib.import_module(reference), case

    def problem(self) -> dict[str, object]:
        return {
            "Model": _model(self._reference.ref_kernel),
            "get_inputs": self._draw,
            "check_outputs": self._check,
            "allow_narrower_outputs": True,
        }

    def solution(self, names: Mapping[str, Any], name: str) -> type[nn.Module]:
        return _model(entry_point(names, name))

    def _draw(self) -> list[Any]:
        unwritten = packing.Unwritten()
        with patched(torch, "Generator", _salted_generator(torch.initial_seed())), unwritten:
            data = self._reference.generate_input(**self._case)
        for one in tree_leaves(data):
            is_float4 = isinstance(one, Tensor) and one.dtype == torch.float4_e2m1fn_x2
            if is_float4 and one.is_cuda and torch.cuda.get_device_capability()[0] < _FLOAT4_ARCH:
                raise Failure(Status.SKIPPED, "its float4 inputs need a Blackwell card")
        return [packing.pack(data, unwritten)]

    def _check(self, inputs: Sequence[Any], expected: Any, actual: Any) -> str | None:
        # The task's check runs its reference again, which may write to the data.
        data = packing.unpack(tree_map_only(Tensor, torch.clone, inputs[0]))
        said = self._reference.check_implementation(data, actual)
        is_right, message = said if isinstance(said, tuple) else (not said, said)
        return None if is_right else str(message or "it does not match")


def _model(kernel: Function) -> type[nn.Module]:
    return model_of(lambda packed: kernel(packing.unpack(packed)))


def _salted_generator(salt: int) -> type[torch.Generator]:
    """A case's own seed would give every call the same values, so it is mixed with the trial's.

    The argument `seed` itself is left as it is, since some tasks also take it for a magnitude.
    """

    class Generator(torch.Generator):
        def __new__(cls, device: Any = "cpu") -> "Generator":
            actual = torch.empty(0, device=device).device  # Under emulation there is no card.
            return super().__new__(cls, actual if actual.type == "cuda" else "cpu")  # type: ignore[call-arg]

        def manual_seed(self, seed: int) -> torch.Generator:
            return super().manual_seed(hash((salt, seed)) % 2**63)

    return Generator
