"""Where in a tensor the wrong elements lie, as an index that can be typed into Python."""

import math

import torch
from torch import Tensor

# A region is named only if misses that fell at random would fill it this rarely.
_BY_CHANCE = 1e-6
_DENSE = 0.9
# Sparse misses can spare a few columns at an edge just because those are zero on both sides.
_MOST_SPARSE_SPAN = 0.98
_MOST_LISTED = 4
_FEWEST_RIGHT = 8
_PERIODS = [2**power for power in range(1, 11)]


def where(path: str, wrong: Tensor) -> str:
    """`wrong` is a mask with the tensor's shape. Empty if it has no plain shape."""
    size, misses = wrong.numel(), int(torch.count_nonzero(wrong))
    if not 1 < misses < size:
        return ""
    box, box_size = _box(path, wrong, misses)
    first = int(wrong.reshape(-1).view(torch.uint8).argmax())
    tail_size = size - first
    if (
        tail_size < box_size
        and misses >= _DENSE * tail_size
        and _is_telling(tail_size, size, misses)
    ):
        return (
            f"In memory order, only the last {tail_size} of {path}'s {size} elements are wrong, "
            f"from element {first} on."
        )
    if box and misses >= _DENSE * box_size:
        return f"Only {box} is wrong."
    right, right_size = _box(path, ~wrong, size - misses)
    if right and size - misses == right_size >= _FEWEST_RIGHT:
        return f"Only {right} is right."
    box = _box(path, wrong, misses, _MOST_SPARSE_SPAN)[0]
    return f"Every wrong element lies in {box}." if box else ""


def _box(path: str, mask: Tensor, count: int, most_span: float = 1) -> tuple[str, int]:
    """The smallest plain region that holds all of `mask`, and its size.

    A dimension of which it would span `most_span` or more is taken whole.
    """
    parts, conditions, size = [], [], 1
    for dimension, length in enumerate(mask.shape):
        others = [other for other in range(mask.dim()) if other != dimension]
        used = (mask.amax(others) if others else mask).nonzero().flatten()
        part, condition, spanned = _span(used, length, "ijklmnopqrstuvwxyz"[dimension % 18])
        # Each dimension must stand out by itself: a few misses always lie in some small box.
        is_one_run = spanned == count == int(used[-1] - used[0]) + 1
        stands_out = is_one_run or _is_telling(spanned, length, count)
        if spanned >= most_span * length or not stands_out:
            part, condition, spanned = ":", "", length
        parts.append(part)
        conditions += [condition] if condition else []
        size *= spanned
    if size == mask.numel():
        return "", size
    given = f" with {' and '.join(conditions)}" if conditions else ""
    return f"{path}[{', '.join(parts)}]{given}", size


def _span(used: Tensor, length: int, letter: str) -> tuple[str, str, int]:
    """An index that covers `used`, a condition on it if it needs one, and how many it covers."""
    first, last = int(used[0]), int(used[-1])
    if first == last:
        return str(first), "", 1
    if last - first + 1 == len(used):
        return f"{first}:{last + 1}", "", len(used)
    if len(used) <= _MOST_LISTED:
        return str(used.tolist()), "", len(used)
    best = f"{first}:{last + 1}", "", last - first + 1
    for period in _PERIODS:
        if length < 2 * period:
            break
        low, high = (int(one) for one in torch.aminmax(used % period))
        covered = sum(len(range(start, length, period)) for start in range(low, high + 1))
        if covered <= best[2] * _DENSE:
            condition = f"{low} <= {letter} % {period} < {high + 1}"
            best = (
                (f"{low}::{period}", "", covered) if low == high else (letter, condition, covered)
            )
    return best


def _is_telling(part: int, whole: int, count: int) -> bool:
    return count * math.log(part / whole) < math.log(_BY_CHANCE)
