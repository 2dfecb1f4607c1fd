"""Which tensors count as the emulated device's, and which as the host's.

All of them are in the CPU's memory. A storage is the device's unless it is marked here, so a tensor
of unknown origin can be given to a kernel: a gap in this book-keeping must not fail a solution.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

import torch
from torch import Tensor, UntypedStorage

Side = Literal["host", "device"]

_MARK = "_is_emulated_host"
# Operators that a card refuses to run on tensors from both sides. Others, such as copies and
# indexing, may mix them.
_UNMIXED = re.compile(
    r"_*[ri]?(add|sub|mul|div|truediv|matmul)_*|b?mm|addmm|linear|einsum|cat|stack"
    r"|conv(_transpose)?\dd|(batch|layer|group|instance)_norm"
)


def tensors_in(value: object) -> Iterator[Tensor]:
    """Those that have a storage, in `value` or in the containers nested in it."""
    if isinstance(value, Tensor):
        if torch._C._has_storage(value):
            yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def storage_of(tensor: Tensor) -> UntypedStorage:
    with torch._C.DisableTorchFunction():
        return tensor.untyped_storage()


def side_of(subject: Tensor | UntypedStorage) -> Side:
    storage = storage_of(subject) if isinstance(subject, Tensor) else subject
    return "host" if getattr(storage, _MARK, False) else "device"


def put(tensor: Tensor, side: Side) -> Tensor:
    """PyTorch keeps a storage's Python object, and so this mark, for as long as the storage."""
    setattr(storage_of(tensor), _MARK, side == "host")
    return tensor


def run_placed(
    name: str,
    operator: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    asked: Side | None,
) -> Any:
    """Runs the operator. Its results go to the side that was asked for, or else to its inputs'."""
    inputs = list(tensors_in((args, kwargs)))
    on_host = [one for one in inputs if side_of(one) == "host"]
    side = asked or ("host" if len(on_host) == len(inputs) else "device")
    if side == "device" and on_host and _UNMIXED.fullmatch(name) and any(map(Tensor.dim, on_host)):
        raise RuntimeError(
            "Expected all tensors to be on the same device, "
            "but found at least two devices, cuda:0 and cpu!"
        )
    result = operator(*args, **kwargs)
    given = [storage_of(one) for one in inputs]
    for output in tensors_in(result):
        if not any(storage_of(output) is storage for storage in given):
            put(output, side)
        elif asked and output is result and side_of(output) != asked:
            return put(output.clone(), asked)  # To PyTorch this was a move to the same device.
    return result
