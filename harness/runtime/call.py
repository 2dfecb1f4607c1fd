"""One timed call of a model, on its own copy of the inputs."""

import contextlib
import random
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from time import perf_counter, sleep

import numpy as np
import torch
from torch import Tensor

from harness.device import Device
from harness.runtime import values
from harness.runtime.layout import TensorLayout, tensor_layouts
from harness.runtime.values import NotPlain, Values

# Moving gigabytes slows a card for a while, and the judge, which draws the inputs, moves more.
_REST_S_PER_GIB = 0.003


@dataclass(frozen=True)
class Call:
    outputs: Values
    changed: dict[int, Tensor]
    """The inputs that the model changed, by their place among the input tensors."""
    ms: float
    host_ms: float

    @property
    def produced(self) -> dict[str, Tensor]:
        """The outputs and the changed inputs, by path."""
        changed = {f"input {index}": tensor for index, tensor in self.changed.items()}
        return self.outputs.named("output") | changed


def seed_everything(device: Device, seed: int) -> None:
    device.seed(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)


def call(
    model: Callable[..., object],
    inputs: Values,
    seed: int,
    device: Device,
    *,
    cold: bool = False,
    around: AbstractContextManager[object] | None = None,
    allocate: Callable[[TensorLayout], Tensor] | None = None,
    export: Callable[[Values], None] | None = None,
) -> Call:
    """`export` gets the outputs before anything is waited for: late work is not in its copy."""
    allocate = allocate or (lambda layout: values.allocate(layout, device.torch_device))
    own = Values(inputs.layout, list(map(allocate, tensor_layouts(inputs.layout))))
    inputs.copy_to(own)
    arguments = own.rebuild()
    seed_everything(device, seed)
    if cold and (gib := values.packed_bytes(inputs.layout) >> 30):
        device.synchronize()
        sleep(gib * _REST_S_PER_GIB)
    with torch.no_grad():
        device.start(cold)
        with around or contextlib.nullcontext():
            began = perf_counter()
            returned = values.to_builtin(model(*arguments))
            host_ms = (perf_counter() - began) * 1e3
        device.stop()
        # A hook that is left in place could compute the outputs as they are read.
        if torch._C._len_torch_dispatch_stack():
            raise NotPlain("a dispatch mode is still active after forward")
        with torch._C.DisableTorchFunction():
            outputs = Values.of(returned)
            if export:
                export(outputs)
            ms = device.elapsed_ms()
            pairs = enumerate(zip(own.tensors, inputs.tensors, strict=True))
            changed = {
                i: after for i, (after, before) in pairs if not values.same_bits(after, before)
            }
    if around is None:
        device.retire(own.tensors + outputs.tensors)
    return Call(outputs, changed, ms, max(host_ms, 1e-6))
