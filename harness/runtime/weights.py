"""A model's weights, and copying the reference's into a model that drew its own."""

import contextlib
from collections.abc import Callable, Iterator, Mapping

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from harness.runtime.values import same_bits

_ORDER = "_harness_parameter_order"


@contextlib.contextmanager
def noting_order() -> Iterator[Callable[[nn.Module], None]]:
    """Around a constructor. The result stores in the model the order that `weights` gives.

    PyTorch's own order puts a module's parameters before its children's, so it changes when a
    solution replaces a layer with bare parameters.
    """
    made: list[Tensor] = []

    def note(model: nn.Module) -> None:
        places = {id(parameter): place for place, parameter in enumerate(made)}
        named = sorted(model.named_parameters(), key=lambda one: places.get(id(one[1]), 0))
        vars(model)[_ORDER] = [name for name, _ in named]

    with register_module_parameter_registration_hook(lambda _m, _n, one: made.append(one)):
        yield note


def weights(model: nn.Module) -> dict[str, Tensor]:
    """The dense parameters in the order that they were made, and then the buffers."""
    named = dict([*model.named_parameters(), *model.named_buffers()])
    ordered = {name: named[name] for name in vars(model).get(_ORDER, ()) if name in named} | named
    return {
        name: one.detach()
        for name, one in ordered.items()
        if not nn.parameter.is_lazy(one) and one.layout == torch.strided
    }


def adopt(
    model: nn.Module, theirs: Mapping[str, Tensor], *, by_name: bool
) -> tuple[int, list[str]]:
    """Copy in `theirs`. Returns how many tensors changed, and the names that found no partner.

    With `by_name`, or if every name is there, tensors pair by name and then by already being
    equal. The rest pair by shape and order.
    """
    own, left = weights(model), dict(theirs)
    rules: list[Callable[[str, str], bool]] = [
        lambda name, other: own[name].shape == left[other].shape,
        lambda name, other: own[name].squeeze().shape == left[other].squeeze().shape,
    ]
    if by_name or left.keys() <= own.keys():
        rules[:0] = [
            lambda name, other: name == other and own[name].shape == left[other].shape,
            lambda name, other: same_bits(own[name], left[other]),
        ]
    copied = 0
    for rule in rules:
        for name in list(own):
            if other := next((other for other in left if rule(name, other)), None):
                target = own.pop(name)
                source = left.pop(other).reshape(target.shape)
                copied += not same_bits(target, source)
                target.copy_(source)
    return copied, list(left)
