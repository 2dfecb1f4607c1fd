"""Simple changes that turn the reference's output into the solution's.

Each is tried on a sample, and is named only after it has held for every element.
"""

import itertools
import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from harness.runtime.tensors.values import chunks

# What a change leaves unexplained, as a share of the error and of the values' own variation:
# on average, and at the worst element.
_RESIDUE, _WORST_RESIDUE = 0.02, 0.2
_FEWEST_ELEMENTS = 8
_SAMPLE_SIZE = 1 << 14
_SHIFTS = (1, 2, 3, 4)
_MOST_SORTED = 1 << 24

Fit = Callable[[Tensor, Tensor, tuple[int, ...]], tuple[Tensor, Tensor]]


def relation(path: str, ours: Tensor, theirs: Tensor) -> str:
    """Both are dense, real and of one shape. Empty if no simple change explains the difference."""
    if ours.numel() < _FEWEST_ELEMENTS:
        return ""
    for said, actual, plain, moved in _movements(path, ours, theirs):
        some_actual, some_plain, some_moved = _samples(actual, plain, moved)
        if _explains(some_actual, some_plain, some_moved) and _explains(actual, plain, moved):
            return said
    return _scaled(path, ours, theirs) or _reordered(path, ours, theirs)


def _movements(
    path: str, ours: Tensor, theirs: Tensor
) -> Iterator[tuple[str, Tensor, Tensor, Tensor]]:
    """Each with a view of the output, the same view of the expected one, and what it predicts."""
    long = [dimension for dimension, length in enumerate(ours.shape) if length > 1]
    for first, second in itertools.combinations(long, 2):
        said = f"{path} is transposed: dimensions {first} and {second} have changed places."
        moved = theirs.transpose(first, second)
        yield said, ours.view(moved.shape), theirs.view(moved.shape), moved
    if len(long) > 2:
        said = f"{path} holds the right values with dimension 1 stored last, as in channels-last."
        moved = theirs.movedim(1, -1)
        yield said, ours.view(moved.shape), theirs.view(moved.shape), moved
    for dimension, shift in itertools.product(long, _SHIFTS):
        if (kept := ours.shape[dimension] - shift) > shift:
            for start, source, sign in ((0, shift, "+"), (shift, 0, "-")):
                said = (
                    f"{path} is shifted along dimension {dimension}: index i holds what belongs "
                    f"at i {sign} {shift}."
                )
                actual, plain = (one.narrow(dimension, start, kept) for one in (ours, theirs))
                yield said, actual, plain, theirs.narrow(dimension, source, kept)


def _scaled(path: str, ours: Tensor, theirs: Tensor) -> str:
    """By a factor, an offset or both: one for all, for each channel or for each row."""
    some_ours, some_theirs = _samples(ours, theirs)
    for over in _groupings(ours.shape):
        fitting = [fit for fit in (_factor, _offset) if _fits(fit, some_ours, some_theirs, over)]
        # Values that hardly vary fit both, and then neither can be told from the other.
        if len(fitting) == 1 and _fits(fitting[0], ours, theirs, over):
            amounts = fitting[0](ours, theirs, over)[1]
            return _describe(path, amounts, over, is_factor=fitting[0] is _factor)
    for over in _groupings(ours.shape):
        if _fits(_both, some_ours, some_theirs, over) and _fits(_both, ours, theirs, over):
            varies = _variation(_both(ours, theirs, over)[1], over)
            each = f", each of which {varies}" if varies else ""
            return f"{path} is the expected one times a factor and plus an offset{each}."
    return ""


def _describe(path: str, amounts: Tensor, over: tuple[int, ...], *, is_factor: bool) -> str:
    low, high = (float(one) for one in torch.aminmax(amounts))
    if amounts.numel() == 1:
        change = (
            f"times {low:.5g}" if is_factor else f"{'plus' if low > 0 else 'minus'} {abs(low):.5g}"
        )
        return f"{path} is the expected one {change}."
    change = "times a factor" if is_factor else "plus an offset"
    varies = _variation(amounts, over)
    return f"{path} is the expected one {change} that {varies} ({low:.4g} to {high:.4g})."


def _variation(amounts: Tensor, over: tuple[int, ...]) -> str:
    """Empty if there is only one amount."""
    kept = [dimension for dimension, length in enumerate(amounts.shape) if length > 1]
    if len(kept) > 1:
        return f"is constant along dimension{'s' * (len(over) > 1)} {', '.join(map(str, over))}"
    return f"depends only on the index in dimension {kept[0]}" if kept else ""


def _groupings(shape: torch.Size) -> Iterator[tuple[int, ...]]:
    """The dimensions along which an amount may be constant, the most first."""
    every = tuple(dimension for dimension, length in enumerate(shape) if length > 1)
    but_one = [tuple(other for other in every if other != one) for one in every]
    for over in dict.fromkeys([every, *but_one, every[2:], *((one,) for one in every)]):
        if math.prod(shape[one] for one in over) >= _FEWEST_ELEMENTS:
            yield over


def _factor(ours: Tensor, theirs: Tensor, over: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    theirs = theirs.float()
    factor = ((ours * theirs).sum(over, True) / theirs.square().sum(over, True)).nan_to_num(1)
    return theirs * factor, factor


def _offset(ours: Tensor, theirs: Tensor, over: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    offset = (ours.float() - theirs).mean(over, True)
    return theirs + offset, offset


def _both(ours: Tensor, theirs: Tensor, over: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """As where a norm has used other statistics. The amounts are the factors."""
    centred = (one.float() - one.float().mean(over, True) for one in (ours, theirs))
    scaled, factor = _factor(next(centred), next(centred), over)
    return scaled + ours.float().mean(over, True), factor


def _fits(fit: Fit, ours: Tensor, theirs: Tensor, over: tuple[int, ...]) -> bool:
    return _explains(ours, theirs, fit(ours, theirs, over)[0], over)


def _reordered(path: str, ours: Tensor, theirs: Tensor) -> str:
    # Two draws from one distribution look alike once sorted, so this asks for far more.
    if ours.numel() > _MOST_SORTED or not theirs.is_floating_point():
        return ""
    error = _distance(ours, theirs)[0]
    totals = [float(torch.linalg.vector_norm(one, dtype=torch.float64)) for one in (ours, theirs)]
    if not math.isclose(*totals, rel_tol=1e-6):
        return ""
    worst = _distance(ours.flatten().sort().values, theirs.flatten().sort().values)[1]
    said = f"{path} holds the right values in another order, so look at the indexing."
    return said if worst < 1e-4 * error else ""


def _explains(actual: Tensor, plain: Tensor, predicted: Tensor, over: tuple[int, ...] = ()) -> bool:
    """A NaN anywhere makes this false."""
    if actual.numel() < _FEWEST_ELEMENTS:
        return False
    variation = math.sqrt(float(predicted.float().var(over or None, correction=0).mean()))
    residue, worst = _distance(actual, predicted)
    size = min(_distance(actual, plain)[0], variation)
    return residue < _RESIDUE * size and worst < _WORST_RESIDUE * size


def _distance(first: Tensor, second: Tensor) -> tuple[float, float]:
    """The root mean square of their difference, and the largest."""
    differences = (one.double() - other for one, other in chunks(first, second))
    parts = torch.stack([torch.stack([d.square().sum(), d.abs().max()]) for d in differences])
    return math.sqrt(float(parts[:, 0].sum()) / first.numel()), float(parts[:, 1].max())


def _samples(*alike: Tensor) -> tuple[Tensor, ...]:
    """Evenly spaced in every dimension, so that rows stay rows.

    They go to the CPU in one piece, since each wait for a shared card takes milliseconds.
    """
    lengths = list(alike[0].shape)
    steps = [1] * len(lengths)
    while math.prod(lengths) > _SAMPLE_SIZE and max(lengths) > _FEWEST_ELEMENTS:
        longest = lengths.index(max(lengths))
        steps[longest] *= 3  # Odd, or it would see one lane of every vector.
        lengths[longest] = math.ceil(lengths[longest] / 3)
    index = tuple(slice(None, None, step) for step in steps)
    return torch.stack([one[index] for one in alike]).cpu().unbind()
