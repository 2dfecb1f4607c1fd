"""Adds noise to parameters that start at one value throughout, alike on both sides."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from harness.core.patching import patched

Constant = tuple[int, float]
"""Such a parameter's size and value."""

_PERTURBATION = 0.25


def constants(model: nn.Module) -> list[Constant]:
    return sorted(filter(None, map(_constant, model.parameters())))


@contextlib.contextmanager
def perturbing(chosen: Sequence[Constant], seed: int) -> Iterator[Callable[[Any], Any]]:
    """Perturb the `chosen` constants as they are made, so that a constructor folds the new values.

    The noise depends on no name. A constant that is chosen several times, as for two norms,
    has that many kinds of noise, which are given out in the order of making.
    """
    turns: dict[Constant, dict[Tensor, int]] = defaultdict(dict)

    def perturb(parameter: Any) -> Any:
        constant = _constant(parameter) if chosen and isinstance(parameter, nn.Parameter) else None
        if constant and constant in chosen:
            turn = turns[constant].setdefault(parameter, len(turns[constant]))
            noise_seed = hash((seed, constant, turn % chosen.count(constant)))
            generator = torch.Generator().manual_seed(noise_seed)
            noise = torch.rand(parameter.shape, generator=generator, device="cpu") + 0.5
            parameter.data += (_PERTURBATION * noise).to(parameter)
        return parameter

    def then_perturb(fill: Callable[..., Tensor]) -> Callable[..., Any]:
        return lambda *args, **kwargs: perturb(fill(*args, **kwargs))

    with contextlib.ExitStack() as stack:
        if chosen:
            stack.enter_context(_unwritten_as_nan())
            hook = register_module_parameter_registration_hook(lambda _m, _n, one: perturb(one))
            stack.callback(hook.remove)
            for name in ("ones_", "zeros_", "constant_"):
                filling = then_perturb(getattr(nn.init, name))
                stack.enter_context(patched(nn.init, name, filling))
        yield perturb


@contextlib.contextmanager
def _unwritten_as_nan() -> Iterator[None]:
    """Or what `torch.empty` last held could pass for a constant, on one side only."""
    was_on = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    # Deterministic mode fills such memory. Its public switch takes seconds to import a compiler.
    torch._C._set_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch._C._set_deterministic_algorithms(was_on, warn_only=only_warned)


def _constant(parameter: Tensor) -> Constant | None:
    if nn.parameter.is_lazy(parameter) or not parameter.is_floating_point():
        return None
    flat = parameter.detach().flatten()
    if not len(flat) or flat[0] != flat[-1] or (flat != flat[0]).any():
        return None
    return len(flat), float(flat[0])
