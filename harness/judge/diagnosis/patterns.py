"""Says what a mismatch looks like. Each sentence is true of the whole tensor, or is left out."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

from harness.device import is_out_of_memory
from harness.judge.comparison import tolerance
from harness.judge.comparison.tolerance import Tolerance
from harness.judge.diagnosis.regions import where
from harness.judge.diagnosis.relations import relation
from harness.runtime.tensors.values import chunks, subsample

_WORDS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_FEWEST_ALIKE = 2
# As shares of the values' size. Rounding the operands to 10 bits gives about 3e-4, and to 7 bits
# about 2e-3.
_PRECISIONS = {"TF32 or float16": (5e-5, 1e-3), "bfloat16": (1e-3, 8e-3)}
_FEWEST_FOR_NOISE, _MOST_FOR_NOISE = 256, 1024
# Rounding touches nearly every element, none of them by far, and not as a function of its value.
_MOST_EXACT, _WORST_TIMES_USUAL, _SMOOTH, _ALIKE = 0.6, 50, 0.3, 0.7

Study = Callable[[], list[str]]


def set_aside(path: str, actual: Tensor, expected: Tensor, allowed: Tolerance) -> Study | None:
    """`describe` for later, since most mismatches give way to another pairing of the weights."""
    with _if_it_fits():
        return partial(describe, path, actual.clone(), expected, allowed)
    return None


def describe(path: str, actual: Tensor, expected: Tensor, allowed: Tolerance) -> list[str]:
    """For tensors of one shape and dtype that differ by more than is `allowed`."""
    with _if_it_fits():
        return list(filter(None, _sentences(path, actual, expected.contiguous(), allowed)))
    return []


@contextlib.contextmanager
def _if_it_fits() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise


def _sentences(path: str, ours: Tensor, theirs: Tensor, allowed: Tolerance) -> list[str]:
    wrong = tolerance.misses(ours, theirs, allowed)
    region = where(path, wrong)
    if ours.is_complex() or not wrong.any():
        return [region]
    if filling := _filling(ours, theirs, wrong):
        return [filling, region]
    if ours.element_size() == 1 or ours.dtype in (torch.uint16, torch.uint32, torch.uint64):
        return [region]  # Few operators take these.
    if related := relation(path, ours, theirs):
        return [related]
    return [region or _rounding(ours, theirs)]


def _filling(ours: Tensor, theirs: Tensor, wrong: Tensor) -> str:
    """If the wrong elements are not finite, or are all the same."""
    count, first = int(torch.count_nonzero(wrong)), int(wrong.flatten().view(torch.uint8).argmax())
    value = ours.flatten()[first]
    word = _WORDS[ours.element_size()]
    alike = not_finite = 0
    for piece, mask in chunks(ours, wrong):
        alike += int(torch.count_nonzero((piece.view(word) == value.view(word)) & mask))
        not_finite += int(torch.count_nonzero(~piece.double().isfinite() & mask))
    subject = "Every wrong element is" if count < ours.numel() else "Every element is"
    # On the CPU, any NaN that is rounded to bfloat16 has these bits too.
    is_telling = ours.is_floating_point() and (ours.is_cuda or ours.dtype != torch.bfloat16)
    if alike == count and is_telling and int(value.view(word)) == -1:
        return (
            f"{subject} the NaN that new memory is filled with here: it was never written, or was "
            "computed from memory that was not."
        )
    if not_finite:
        subject = subject if not_finite == count else f"{not_finite} of the wrong elements are"
        return f"{subject} NaN or infinite, where the reference has another value."
    if alike == count >= _FEWEST_ALIKE and theirs.dtype != torch.bool:
        return f"{subject} {value.item():.7g}."
    return ""


def _rounding(ours: Tensor, theirs: Tensor) -> str:
    if theirs.dtype not in (torch.float32, torch.float64) or theirs.numel() < _FEWEST_FOR_NOISE:
        return ""
    size = tolerance.root_mean_square(theirs)
    errors = tolerance.measure(ours, theirs, Tolerance(size, 1))
    usual = tolerance.measure(ours, theirs, Tolerance(size, 0)).rms
    names = [name for name, (low, high) in _PRECISIONS.items() if low <= usual < high]
    if not names or errors.worst > _WORST_TIMES_USUAL * usual or not _is_noise(ours, theirs):
        return ""
    return (
        f"The errors look like noise, at {usual:.1g} of the values' size: as from rounding to "
        f"{names[0]}, or from a slightly different formula."
    )


def _is_noise(ours: Tensor, theirs: Tensor) -> bool:
    """An approximate formula gives like errors for like values, and rounding does not.

    Nor does it give like errors to neighbours, as a wrong bias or mean does.
    """
    near = ours.flatten()[:_MOST_FOR_NOISE].double() - theirs.flatten()[:_MOST_FOR_NOISE]
    if _likeness(near.nan_to_num()) > _ALIKE:
        return False
    ours, theirs = (subsample(one).double() for one in (ours, theirs))
    step = max(len(ours) // _MOST_FOR_NOISE, 1)
    ours, theirs = ours[::step], theirs[::step]
    errors = (ours - theirs)[theirs.argsort()].nan_to_num()
    return float((errors == 0).double().mean()) <= _MOST_EXACT and _likeness(errors) < _SMOOTH


def _likeness(errors: Tensor) -> float:
    """1 if each is as the one before it, and near 0 if they are independent."""
    return float((errors[1:] * errors[:-1]).mean() / errors.square().mean())
