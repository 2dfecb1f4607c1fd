"""How far one tensor is from another. These functions know nothing of models or trials."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from harness.core.settings.fields import Settings
from harness.runtime.tensors.values import chunks, subsample

_TINY = 1e-37
_ROUGHER = 10
# Of the tolerance. Adding 16 parts in bfloat16, as split-K does, comes to 0.45.
_MOST_NOISE = 0.6
# Errors are not equally large everywhere, so their worst is larger than a normal law's. Honest
# kernels for linear attention in bfloat16 come to 2.5 times that.
_HEAVY_TAIL = 4
# Above 1, a scale is at most this many times the lower quartile, so large rows do not loosen it.
_QUARTILES, _FILL_SHARE = 8, 0.02
_SURE = 5  # Standard deviations.
# On average, one integer in a hundred may differ.
_INTEGER_MISS = 10.0


class Tolerance(NamedTuple):
    """An element may differ by `absolute + relative * abs(expected)`."""

    absolute: float
    relative: float
    on_average: bool = False
    """Whether only the root mean square of the errors must be within it."""


class Deviation(NamedTuple):
    """Errors in units of the tolerance, so 1 is the most that passes."""

    worst: float
    rms: float
    misses: int
    worst_index: int
    """Where the worst element is, if any misses."""
    max_abs: float


def is_inexact(tensor: Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def for_dtype(
    dtype: torch.dtype, scale: float, settings: Settings, inputs: Iterable[torch.dtype] = ()
) -> Tolerance:
    """For outputs whose usual magnitude is `scale`. Integers get none.

    Hardware multiplies and adds narrow `inputs` in narrow types, whatever the output's type is.
    """
    if not (dtype.is_floating_point or dtype.is_complex):
        return Tolerance(0, 0)
    kind = torch.finfo(dtype)
    # Never below the dtype's smallest step, or two correct roundings could differ too much.
    step = kind.smallest_normal * kind.eps
    if kind.bits == 8:  # One step anywhere, unless that is a whole power of two.
        return Tolerance(step, kind.eps if kind.eps < 1 else 0)
    narrower = [8 * one.itemsize for one in inputs if one.is_floating_point]
    bits = min([kind.bits, *narrower]) if settings.scale_tolerance else kind.bits
    by_bits = {64: settings.tolerance_fp64, 32: settings.tolerance_fp32}
    base = by_bits.get(bits, settings.tolerance_half)
    if not (settings.scale_tolerance and scale):
        return Tolerance(base, base)
    return Tolerance(max(base * max(scale, kind.smallest_normal), min(step, base)), base)


def is_noise(worst: float, rms: float, count: int) -> bool:
    """Whether errors of this root mean square are rounding, and explain the worst of `count`.

    The largest of many rounding errors grows with their number, so a fixed bound on it would fail
    an honest kernel for having a large output, or for being tried often.
    """
    is_small = rms <= _MOST_NOISE * (1 + 3 / math.sqrt(count))  # A few say little of the rest.
    return is_small and worst <= _HEAVY_TAIL * math.sqrt(2 * math.log(2 * count)) * rms


def on_average(expected: Tensor, usual: float, settings: Settings) -> Tolerance:
    """A rough tolerance for the tensor as a whole. It sees dropped work, and not rounding.

    `usual` is the relative tolerance of one element.
    """
    if not is_inexact(expected):
        return Tolerance(0, 0, on_average=True)
    share = max(usual, min(_ROUGHER * usual, settings.tolerance_half))
    return Tolerance(share * root_mean_square(expected), 0, on_average=True)


def root_mean_square(tensor: Tensor) -> float:
    """Of its finite values."""
    pieces = (_finite_abs(_wide(piece)) for (piece,) in chunks(tensor))
    norms = [float(torch.linalg.vector_norm(piece, dtype=torch.float64)) for piece in pieces]
    return math.hypot(*norms) / math.sqrt(max(tensor.numel(), 1))


def scale_of(tensor: Tensor) -> float:
    """The usual magnitude of its finite, non-zero values, or 0 if it has none.

    It is the mean of a sample. A value that fills much of it counts once, and the largest 1% are
    dropped, so that a mask or a few outliers do not set the scale.
    """
    values, counts = _finite_abs(_wide(subsample(tensor))).unique(return_counts=True)
    sample = values.repeat_interleave(counts.masked_fill(counts > _FILL_SHARE * counts.sum(), 1))
    sample = sample[sample > 0].double()
    if len(sample):
        mean = float(sample[: max(len(sample) * 99 // 100, 1)].mean())
        return min(mean, max(1, _QUARTILES * float(sample[len(sample) // 4])))
    pieces = chunks(tensor) if tensor.numel() else ()
    return max((float(_finite_abs(_wide(piece)).max()) for (piece,) in pieces), default=0)


def non_finite_share(tensor: Tensor) -> float:
    pieces = (_wide(piece) for (piece,) in chunks(tensor))
    # A finite sum has only finite terms, and takes fewer passes than a count.
    count = sum(int((~one.isfinite()).sum()) for one in pieces if not one.sum().isfinite())
    return count / max(tensor.numel(), 1)


def measure(actual: Tensor, expected: Tensor, allowed: Tolerance) -> Deviation:
    """NaN matches NaN and infinity matches itself; against anything else they miss infinitely."""
    worst = squares = max_abs = 0.0
    missed = worst_index = start = 0
    for ours, theirs in chunks(actual, expected) if expected.numel() else ():
        # Most calls are right and finite, and the short way decides those in a third of the passes.
        for careful in (False, True) if is_inexact(theirs) else (True,):
            error, ratio = _errors(ours, theirs, allowed, careful=careful)
            figures = [ratio.max(), error.max(), torch.linalg.vector_norm(ratio)]
            top, largest, norm = torch.stack(figures).tolist()
            if math.isfinite(top):
                break
        if top > worst:
            worst, worst_index = top, start + int(ratio.argmax()) if top > 1 else 0
        if top > 1:
            missed += int(torch.count_nonzero(ratio > 1))
        squares += norm * norm
        max_abs = max(max_abs, largest)
        start += len(theirs)
    rms = math.sqrt(squares / max(start, 1))
    return Deviation(rms if allowed.on_average else worst, rms, missed, worst_index, max_abs)


def mean_error(actual: Tensor, expected: Tensor) -> float:
    sums = (_error(a, b).sum(dtype=torch.float64) for a, b in chunks(actual, expected))
    return sum(map(float, sums)) / expected.numel()


def misses(actual: Tensor, expected: Tensor, allowed: Tolerance) -> Tensor:
    """A mask of the elements that `measure` counts as misses."""
    pieces = (_errors(a, b, allowed, careful=True)[1] > 1 for a, b in chunks(actual, expected))
    return torch.cat(list(pieces)).view(expected.shape)


def _errors(
    ours: Tensor, theirs: Tensor, allowed: Tolerance, *, careful: bool
) -> tuple[Tensor, Tensor]:
    """Each element's error, plain and in units of the tolerance."""
    if not is_inexact(theirs):
        error = _error(ours, theirs)
        miss = _INTEGER_MISS if allowed.on_average else math.inf
        return error, torch.zeros_like(error).masked_fill_(error > 0, miss)
    error = _error(ours, theirs) if careful else (_wide(ours) - _wide(theirs)).abs()
    size = _finite_abs(_wide(theirs)) if careful else _wide(theirs).abs()
    return error, error / size.mul_(allowed.relative).add_(allowed.absolute + _TINY)


def float8_bias(actual: Tensor, expected: Tensor) -> float:
    """How much too large its magnitudes are on average, or 0 if chance could explain that.

    One step of float8 is 6% or more, so a wrong scale can leave every element within tolerance.
    """
    ours, theirs = (_finite_abs(_wide(subsample(one))) for one in (actual, expected))
    shares = (ours / theirs - 1)[theirs >= torch.finfo(expected.dtype).smallest_normal]
    by_chance = _SURE * float(torch.linalg.vector_norm(shares))
    return float(shares.mean()) if abs(float(shares.sum())) > by_chance else 0.0


def matches(actual: Tensor, expected: Tensor, settings: Settings) -> bool:
    allowed = for_dtype(expected.dtype, scale_of(expected), settings)
    return actual.shape == expected.shape and all(
        measure(part(actual), part(expected), allowed).worst <= 1
        for part in (subsample, Tensor.detach)  # A sample shows most mismatches, and at once.
    )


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
