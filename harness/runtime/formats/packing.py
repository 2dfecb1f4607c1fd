"""Makes a task's `data` plain, so that it can cross between processes, and restores it.

Three kinds of value are replaced by a dict that says how to make them again:

    an output buffer    Each side allocates its own, as it would any output, so writing to it is
                        no change of an input, and it never holds an earlier answer.
    a float4 tensor     PyTorch has hardly any operator for one, so the judge is given its bytes.
    another object      It is pickled, but for its tensors. Only the problem's own data is.
"""

import io
import pickle
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from harness.runtime.operators import OperatorHook

_KIND = "packed as"
_MARK = 0xFF


class Unwritten(OperatorHook):
    """While entered, it marks what `torch.empty` and its like allocate."""

    def __init__(self) -> None:
        super().__init__()
        self._marked: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()

    def run(self, operator: OpOverload, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        made = operator(*args, **kwargs)
        if "empty" in operator.name() and made.numel() and not made.is_meta:
            self._marked.add(made.untyped_storage())
            _bytes(made).fill_(_MARK)
        return made

    def __contains__(self, tensor: Tensor) -> bool:
        return tensor.untyped_storage() in self._marked and bool(_bytes(tensor).min() == _MARK)


def pack(data: Any, unwritten: Unwritten) -> Any:
    if isinstance(data, Tensor):
        if data.dtype == torch.float4_e2m1fn_x2:
            return {_KIND: "float4", "bytes": data.view(torch.uint8)}
        if data in unwritten:
            sizes = {"shape": list(data.shape), "strides": list(data.stride())}
            return {_KIND: "buffer", "like": data.new_zeros(1), **sizes}
        return data
    if type(data) in (list, tuple):
        return type(data)(pack(item, unwritten) for item in data)
    if type(data) is dict and all(type(key) in (str, int) for key in data):
        return {key: pack(item, unwritten) for key, item in data.items()}
    if type(data) in (type(None), bool, int, float, str, torch.dtype):
        return data
    file, tensors = io.BytesIO(), list[Tensor]()

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            if not isinstance(value, Tensor):
                return None
            tensors.append(value.detach())
            return len(tensors) - 1

    Pickler(file).dump(data)
    return {_KIND: "object", "tensors": pack(tensors, unwritten), "pickled": file.getvalue().hex()}


def unpack(packed: Any) -> Any:
    if isinstance(packed, list | tuple):
        return type(packed)(map(unpack, packed))
    if not isinstance(packed, dict):
        return packed
    if packed.get(_KIND) == "float4":
        return packed["bytes"].view(torch.float4_e2m1fn_x2)
    if packed.get(_KIND) == "buffer":
        return packed["like"].new_empty_strided(packed["shape"], packed["strides"])
    if packed.get(_KIND) == "object":
        tensors = unpack(packed["tensors"])

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, place: int) -> Any:
                return tensors[place]

        return Unpickler(io.BytesIO(bytes.fromhex(packed["pickled"]))).load()
    return {key: unpack(item) for key, item in packed.items()}


def _bytes(tensor: Tensor) -> Tensor:
    return tensor.new_empty(0, dtype=torch.uint8).set_(tensor.untyped_storage())  # type: ignore[call-overload,no-any-return]
