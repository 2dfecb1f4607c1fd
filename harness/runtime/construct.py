"""Constructs a model so that its weights equal the other side's."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import ModuleType
from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.utils._pytree import tree_map_only

from harness.config import Precision
from harness.device import Device
from harness.runtime.call import seed_everything
from harness.runtime.values import same_bits

Constant = tuple[int, float]
"""A parameter that starts with one value throughout: its size and that value."""

_DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
_PERTURBATION = 0.25


def place(tensor: Tensor, device: Device, precision: Precision | None) -> Tensor:
    """Move it to the device. Only floating tensors are cast."""
    dtype = _DTYPES[precision] if precision and tensor.is_floating_point() else None
    return tensor.detach().to(device.torch_device, dtype)


def construct(
    model_class: Callable[..., nn.Module],
    problem: ModuleType,
    seed: int,
    device: Device,
    precision: Precision | None,
    perturbed: Sequence[Constant] = (),
) -> nn.Module:
    """The same seed before the same layers gives the same weights, whatever they are called."""
    seed_everything(device, seed)
    arguments = list(problem.get_init_inputs() or []) if hasattr(problem, "get_init_inputs") else []
    arguments = tree_map_only(Tensor, lambda one: place(one, device, precision), arguments)
    seed_everything(device, seed)
    with torch.no_grad(), _perturbing(perturbed, seed) as perturb:
        model = model_class(*arguments)
        for parameter in model.parameters():
            perturb(parameter)
    model.to(device.torch_device)
    if precision:
        {"fp32": model.float, "fp16": model.half, "bf16": model.bfloat16}[precision]()
    return model


def copy_of(model: nn.Module, *, otherwise: Callable[[], nn.Module]) -> nn.Module:
    """`otherwise` serves for a model that holds something that cannot be copied."""
    try:
        twin = copy.deepcopy(model)
    except Exception:
        return otherwise()
    for module in twin.modules():
        if isinstance(module, nn.RNNBase):
            module.flatten_parameters()  # Or cuDNN would gather them on every call.
    return twin


def weights(model: nn.Module) -> dict[str, Tensor]:
    named = [*model.named_parameters(), *model.named_buffers()]
    return {name: one.detach() for name, one in named if not nn.parameter.is_lazy(one)}


def constants(model: nn.Module) -> list[Constant]:
    return sorted(filter(None, set(map(_constant, model.parameters()))))


def adopt(model: nn.Module, theirs: Mapping[str, Tensor]) -> int:
    """Copy in the reference's weights, for a model that drew its own. Returns how many changed.

    Tensors pair by name, then by already being equal, then by shape and order.
    """
    own, left = weights(model), dict(theirs)
    rules: list[Callable[[str, str], bool]] = [
        lambda name, other: name == other and own[name].shape == left[other].shape,
        lambda name, other: same_bits(own[name], left[other]),
        lambda name, other: own[name].shape == left[other].shape,
        lambda name, other: own[name].squeeze().shape == left[other].squeeze().shape,
    ]
    copied = 0
    for rule in rules:
        for name in list(own):
            if other := next((other for other in left if rule(name, other)), None):
                target = own.pop(name)
                source = left.pop(other).reshape(target.shape)
                copied += not same_bits(target, source)
                target.copy_(source)
    return copied


def _constant(parameter: Tensor) -> Constant | None:
    if nn.parameter.is_lazy(parameter) or not parameter.is_floating_point():
        return None
    flat = parameter.detach().flatten()
    if not len(flat) or flat[0] != flat[-1] or (flat != flat[0]).any():
        return None
    return len(flat), float(flat[0])


@contextlib.contextmanager
def _perturbing(chosen: Sequence[Constant], seed: int) -> Iterator[Callable[[Any], Any]]:
    """Add noise to the `chosen` constants at the moment that they are made.

    The noise depends on the constant alone, not on names or order, and a constructor that folds
    weights together folds the perturbed ones.
    """

    def perturb(parameter: Any) -> Any:
        if chosen and isinstance(parameter, nn.Parameter):
            constant = _constant(parameter)
            if constant in chosen:
                generator = torch.Generator().manual_seed(hash((seed, constant)))
                noise = torch.rand(parameter.shape, generator=generator, device="cpu") + 0.5
                parameter.data += (_PERTURBATION * noise).to(parameter)
        return parameter

    def then_perturb(fill: Callable[..., Tensor]) -> Callable[..., Any]:
        return lambda *args, **kwargs: perturb(fill(*args, **kwargs))

    with contextlib.ExitStack() as stack:
        if chosen:
            hook = register_module_parameter_registration_hook(lambda _m, _n, one: perturb(one))
            stack.callback(hook.remove)
            for name in ("ones_", "zeros_", "constant_"):
                patched = then_perturb(getattr(nn.init, name))
                stack.enter_context(mock.patch.object(nn.init, name, patched))
        yield perturb
