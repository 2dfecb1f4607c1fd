"""Whether outputs have the reference's nesting, shapes, dtypes and plain values."""

import torch

from harness.core.settings import Settings
from harness.judge.comparison import tolerance
from harness.judge.comparison.checker import Mismatch
from harness.runtime.tensors.layout import GRADIENT_OF, Layout, Leaf, ScalarLayout, leaves


def check_layout(actual: Layout, expected: Layout, settings: Settings) -> None:
    """Raises `Mismatch`. Lists and tuples count as alike."""
    ours, theirs = list(leaves(actual, "output")), dict(leaves(expected, "output"))
    if sorted(path for path, _ in ours) != sorted(theirs):
        listed = (", ".join(list(paths)[:6]) or "nothing" for paths in (dict(ours), theirs))
        raise Mismatch("it returns {}, and the reference returns {}".format(*listed))
    for path, leaf in ours:
        if path.startswith(GRADIENT_OF) and isinstance(leaf, ScalarLayout):
            raise Mismatch(f"the {path} is missing: backward from the output does not reach it")
        if not _same_leaf(leaf, theirs[path], settings):
            raise Mismatch(f"{path} is {leaf}, expected {theirs[path]}")


def _same_leaf(actual: Leaf, expected: Leaf, settings: Settings) -> bool:
    both = (actual, expected)
    if not all(isinstance(leaf, ScalarLayout) and leaf.type == "float" for leaf in both):
        return actual == expected
    try:
        ours, theirs = (torch.tensor(float(str(leaf)), dtype=torch.float64) for leaf in both)
    except ValueError:
        return False
    # A Python float is 64 bits wide, but was most likely computed in 32.
    allowed = tolerance.for_dtype(torch.float32, tolerance.scale_of(theirs), settings)
    return tolerance.measure(ours, theirs, allowed).worst <= 1
