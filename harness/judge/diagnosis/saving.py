"""Keeps the tensors of a failing call in a file that `torch.load` opens."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from harness.core.jobs import file_stem
from harness.core.records import Key
from harness.judge.reference.model import Expected
from harness.runtime.tensors.values import Values, to_builtin
from harness.runtime.weights import weights


def snapshot(expected: Expected, actual: Mapping[str, Tensor] | None) -> dict[str, object]:
    """Copies on the host. `actual` is None if the solution gave no outputs of the right shape."""

    def copy(tensor: Tensor) -> Tensor:
        return tensor.detach().to("cpu", copy=True)

    def like_expected(tensors: Mapping[str, Tensor]) -> object:
        return to_builtin(Values(outputs.layout, [copy(tensors[p]) for p in theirs]).rebuild())

    outputs = expected.call.outputs
    theirs = outputs.named("output")
    return {
        "inputs": to_builtin(expected.inputs.map(copy).rebuild()),
        "weights": {name: copy(tensor) for name, tensor in weights(expected.model).items()},
        "expected": like_expected(theirs),
        "actual": None if actual is None else like_expected(actual),
    }


def save(tensors: Mapping[str, object], folder: Path, key: Key) -> str:
    """Returns a sentence that says where they are, or why they are not."""
    path = folder / f"{file_stem(key)}.pt"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            torch.save(tensors, file)
    except (OSError, RuntimeError) as error:
        return f"The tensors of the failing call could not be saved: {error}"
    return f"The tensors of the failing call are in {path}"
