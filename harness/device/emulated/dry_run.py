"""A dry run makes every launch of a model at sizes that are too large to compute.

Tensors have addresses and no memory behind them, and read as zeros. PyTorch's operators only make
such tensors. Kernels run their first and last blocks, which reach the least and the greatest
offsets. An offset past 2^32 can wrap back into its tensor, so the last block's place is also
halved several times. One of those lands between 2^31 and 2^32, where an `int` is negative.

So a dry run shows a refused launch or an overflowing index, and nothing about values.
"""

import contextlib
import mmap
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from harness.device.cpu import MAP_NORESERVE
from harness.device.dispatch import DispatchMode
from harness.device.emulated.placement import tensors_in

IS_DRY = ContextVar("is_dry", default=False)

# Whole numbers are often indices or lengths, which steer a kernel. Up to this, they are computed.
_MOST_COMPUTED_BYTES = 256 << 20


@contextlib.contextmanager
def dry_run() -> Iterator[None]:
    token = IS_DRY.set(True)
    try:
        with _Unbacked():
            yield
    finally:
        IS_DRY.reset(token)


def dry_blocks(grid: Sequence[int], most_bytes: int) -> list[tuple[int, ...]]:
    """For a launch whose largest tensor has so many bytes."""
    halvings = range(max(most_bytes.bit_length() - 31, 1))
    ends = {tuple((size - 1) >> halved for size in grid) for halved in halvings}
    return sorted({(0,) * len(grid), *ends})


class _Unbacked(DispatchMode):
    def __torch_dispatch__(
        self, func: Any, types: object, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        with torch._C.DisableTorchFunction():
            if (result := self.decomposed(func, args, kwargs)) is not NotImplemented:
                return result
            if func.namespace == "aten" and (result := _uncomputed(func, args, kwargs)) is not None:
                return result
        if func.namespace == "aten" or not list(tensors_in((args, kwargs))):
            return func(*args, **kwargs)
        with self:  # The solution's own operator, whose work must be left undone in the same way.
            return func.redispatch(
                torch._C.DispatchKeySet(torch._C.DispatchKey.CPU), *args, **kwargs
            )


def _uncomputed(operator: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """The operator's results without their values, or None if it has to run."""
    if operator.is_view or torch.Tag.inplace_view in operator.tags:
        return None
    results = without_values(operator, args, kwargs)
    tensors = list(tensors_in(results))
    is_blank = "empty" in operator.name() and all(one.numel() for one in tensors)
    return results if is_blank or all(map(_needs_no_values, tensors)) else None


def without_values(operator: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """The tensors that the operator would return, unwritten. None if only running it can tell."""
    meta_args, meta_kwargs = tree_map(_on_meta, (args, kwargs))
    if any(one.name == "device" and one.kwarg_only for one in operator._schema.arguments):
        meta_kwargs["device"] = torch.device("meta")
    try:
        results = operator(*meta_args, **meta_kwargs)
    except Exception:  # Its results' sizes depend on values, or it refuses these arguments.
        return None
    if not any(isinstance(one, Tensor) for one in tree_leaves(results)):
        return None
    # One that works in place returns the tensor that it was given.
    stand_ins = map(id, tree_leaves((meta_args, meta_kwargs)))
    given = dict(zip(stand_ins, tree_leaves((args, kwargs)), strict=False))
    return tree_map_only(
        Tensor, lambda one: given[id(one)] if id(one) in given else _unbacked(one), results
    )


def _needs_no_values(tensor: Tensor) -> bool:
    return (
        tensor.is_floating_point() and tensor.numel() > 1
    ) or tensor.nbytes > _MOST_COMPUTED_BYTES


def _on_meta(value: object) -> object:
    if isinstance(value, Tensor):
        return torch.empty_strided(value.shape, value.stride(), dtype=value.dtype, device="meta")
    return None if isinstance(value, torch.Generator) else value


def _unbacked(like: Tensor) -> Tensor:
    """As many bytes before it belong to no tensor. An offset that has overflowed lands there."""
    if not (size := like.untyped_storage().nbytes()):
        return torch.empty_like(like, device="cpu")
    gap = size + mmap.PAGESIZE - size % mmap.PAGESIZE
    try:
        pages = mmap.mmap(-1, 2 * gap, flags=mmap.MAP_PRIVATE | MAP_NORESERVE)
    except OSError as error:  # The machine's limit, for which the solution must not be blamed.
        raise MemoryError(f"no addresses for {size} bytes") from error
    storage = torch.frombuffer(pages, dtype=torch.uint8, offset=gap, count=size).untyped_storage()
    tensor = torch.empty(0, dtype=like.dtype, device="cpu")
    return tensor.set_(storage, like.storage_offset(), like.shape, like.stride())
