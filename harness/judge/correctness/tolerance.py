"""How far one tensor is from another. These functions know nothing of models or trials."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from harness.core.settings import Settings
from harness.runtime.values import chunks, subsample

_TINY = 1e-37


class Tolerance(NamedTuple):
    """An element may differ by `absolute + relative * abs(expected)`."""

    absolute: float
    relative: float


class Deviation(NamedTuple):
    """Errors in units of the tolerance, so 1 is the most that passes."""

    worst: float
    rms: float
    misses: int
    worst_index: int
    max_abs: float


def is_inexact(tensor: Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def for_dtype(dtype: torch.dtype, scale: float, settings: Settings) -> Tolerance:
    """For outputs whose usual magnitude is `scale`. Integers get none."""
    if not (dtype.is_floating_point or dtype.is_complex):
        return Tolerance(0, 0)
    kind = torch.finfo(dtype)
    # Never below the dtype's smallest step, or two correct roundings could differ too much.
    step = kind.smallest_normal * kind.eps
    if kind.bits == 8:  # One step anywhere, unless that is a whole power of two.
        return Tolerance(step, kind.eps if kind.eps < 1 else 0)
    by_bits = {64: settings.tolerance_fp64, 32: settings.tolerance_fp32}
    base = by_bits.get(kind.bits, settings.tolerance_half)
    if not settings.scale_tolerance or not 0 < scale < 1:
        return Tolerance(base, base)
    return Tolerance(min(max(base * scale, step), base), base)


def scale_of(tensor: Tensor) -> float:
    """The usual magnitude of its finite, non-zero values, or 0 if it has none.

    It is a mean over a sample's distinct values, less the largest hundredth of them, so neither a
    mask's fill value nor a few outliers can hide how small the rest are.
    """
    sample = _finite_abs(_wide(subsample(tensor))).unique()
    sample = sample[sample > 0].double()
    if len(sample):
        return float(sample[: max(len(sample) * 99 // 100, 1)].mean())
    pieces = chunks(tensor) if tensor.numel() else ()
    return max((float(_finite_abs(_wide(piece)).max()) for (piece,) in pieces), default=0)


def non_finite_share(tensor: Tensor) -> float:
    count = sum(int((~_wide(piece).isfinite()).sum()) for (piece,) in chunks(tensor))
    return count / max(tensor.numel(), 1)


def measure(actual: Tensor, expected: Tensor, allowed: Tolerance) -> Deviation:
    """NaN matches NaN and infinity matches itself; against anything else they miss infinitely."""
    worst = squares = max_abs = 0.0
    misses = worst_index = start = 0
    for ours, theirs in chunks(actual, expected) if expected.numel() else ():
        error = _error(ours, theirs)
        if is_inexact(theirs):
            bound = _finite_abs(_wide(theirs)).mul_(allowed.relative).add_(allowed.absolute + _TINY)
            ratio = error / bound
        else:
            ratio = torch.where(error > 0, math.inf, 0.0)
        top, index = ratio.max(dim=0)
        figures = [top, index, error.max(), torch.linalg.vector_norm(ratio)]
        top, index, largest, norm = torch.stack([one.double() for one in figures]).tolist()
        if top > worst:
            worst, worst_index = top, start + int(index)
        if top > 1:
            misses += int((ratio > 1).sum())
        squares += norm * norm
        max_abs = max(max_abs, largest)
        start += len(theirs)
    return Deviation(worst, math.sqrt(squares / max(start, 1)), misses, worst_index, max_abs)


def matches(actual: Tensor, expected: Tensor, settings: Settings) -> bool:
    allowed = for_dtype(expected.dtype, scale_of(expected), settings)
    return actual.shape == expected.shape and measure(actual, expected, allowed).worst <= 1


def mean_filled(tensor: Tensor) -> Tensor:
    """Its mean in every place."""
    return _wide(tensor).mean().expand(tensor.shape)


def _error(ours: Tensor, theirs: Tensor) -> Tensor:
    if not is_inexact(theirs):
        if theirs.dtype == torch.bool:  # An unwritten byte is neither True nor False.
            ours, theirs = ours.view(torch.uint8), theirs.view(torch.uint8)
        # Large integers may differ and still round to the same float.
        return torch.where(ours == theirs, 0, (ours.double() - theirs.double()).abs().clamp(min=1))
    ours, theirs = _wide(ours), _wide(theirs)
    same = (ours == theirs).logical_or_(ours.isnan().logical_and_(theirs.isnan()))
    return (ours - theirs).abs().masked_fill_(same, 0).nan_to_num_(math.inf, math.inf)


def _wide(tensor: Tensor) -> Tensor:
    if tensor.is_complex():
        return tensor if tensor.element_size() >= 8 else tensor.to(torch.complex64)
    return tensor if tensor.dtype == torch.float64 else tensor.float()


def _finite_abs(tensor: Tensor) -> Tensor:
    return tensor.abs().nan_to_num_(0, 0)
