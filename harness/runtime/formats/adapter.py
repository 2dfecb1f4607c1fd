"""What the adapters share."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import nn

from harness.core.records import Failure, Status

Function = Callable[..., Any]


def model_of(function: Function) -> type[nn.Module]:
    class Model(nn.Module):
        def forward(self, *inputs: Any) -> Any:
            return function(*inputs)

    return Model


def entry_point(names: Mapping[str, Any], name: str) -> Function:
    """From a solution's module-level names."""
    function: Function | None = names.get(name)
    if not callable(function):
        raise Failure(Status.BUILD_ERROR, f"it defines no function {name}")
    return function
