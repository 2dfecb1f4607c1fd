"""A model's weights, and copying the reference's into a model that drew its own."""

import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from harness.runtime.values import same_bits

_AS_MADE = "_harness_parameters_as_made"


@contextlib.contextmanager
def noting_order() -> Iterator[Callable[[nn.Module], None]]:
    """Around a constructor. The result stores in the model the order of its parameters' making."""
    made: dict[Tensor, int] = {}

    def register(_module: nn.Module, _name: str, parameter: Tensor) -> None:
        made.setdefault(parameter, len(made))

    def note(model: nn.Module) -> None:
        places, place = {}, 0
        for name, parameter in model.named_parameters():
            # A deep copy is never registered, and follows its neighbour.
            places[name] = place = made.get(parameter, place)
        vars(model)[_AS_MADE] = sorted(places, key=places.__getitem__)

    with register_module_parameter_registration_hook(register):
        yield note


def weights(model: nn.Module, *, as_made: bool = False) -> dict[str, Tensor]:
    """The dense parameters, and then the buffers.

    PyTorch's order puts a module's parameters before its children's, so it changes when a solution
    replaces a layer with bare parameters. The order `as_made` does not.
    """
    named = dict([*model.named_parameters(), *model.named_buffers()])
    first = vars(model).get(_AS_MADE, ()) if as_made else ()
    return {
        name: one.detach()
        for name, one in ({name: named[name] for name in first if name in named} | named).items()
        if not nn.parameter.is_lazy(one) and one.layout == torch.strided
    }


def adopt(
    model: nn.Module,
    theirs: Mapping[str, Tensor],
    seedless_buffers: Collection[str],
    *,
    as_made: bool,
) -> tuple[int, list[str]]:
    """Copy in `theirs`. Returns how many tensors changed, and the names that found no partner.

    Tensors pair by name, then by already being equal, then by shape and order. `as_made` goes by
    shape and order alone, unless every name is there.
    The `seedless_buffers` pair, and are not copied.
    """
    own, left = weights(model, as_made=as_made), dict(theirs)
    by_identity: list[Callable[[str, str], bool]] = [
        lambda name, other: name == other and own[name].shape == left[other].shape,
        lambda name, other: same_bits(own[name], left[other]),
    ]
    by_shape: list[Callable[[str, str], bool]] = [
        lambda name, other: own[name].shape == left[other].shape,
        lambda name, other: own[name].squeeze().shape == left[other].squeeze().shape,
    ]
    copied = 0
    for rule in by_shape if as_made and left.keys() - own.keys() else by_identity + by_shape:
        for name in list(own):
            if other := next((other for other in left if rule(name, other)), None):
                target = own.pop(name)
                source = left.pop(other).reshape(target.shape)
                if other not in seedless_buffers:
                    copied += not same_bits(target, source)
                    target.copy_(source)
    return copied, [name for name in left if name not in seedless_buffers]
