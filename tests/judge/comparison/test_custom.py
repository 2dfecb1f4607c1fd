"""The manual's examples of `check_outputs` accept another right answer, and refuse a wrong one."""

import re

import pytest
import torch
from support import ROOT

EXAMPLES = re.findall(
    r"(?s)(def check_outputs.*?# (\w+).*?)```", (ROOT / "docs/problems.md").read_text()
)
ROWS = torch.tensor([[1.0, 3, 3, 0, -1, -2]])
STEPS = torch.zeros(1000, dtype=torch.int8)
# The inputs, the reference's answer, another right one and a wrong one.
CASES = {
    "Ties": ([ROWS], [[1, 2]], [[2, 1]], [[1, 1]]),
    "Signs": (
        [],
        [[0.6, 0.8], [0.8, -0.6]],
        [[-0.6, 0.8], [-0.8, -0.6]],
        [[-0.6, 0.8], [0.8, -0.6]],
    ),
    "Padding": ([ROWS, torch.tensor([1])], [[1.0, 0]], [[1.0, 7]], [[2.0, 0]]),
    "Sampling": ([ROWS], [0], [3], [5]),
    "Rounding": ([], STEPS, STEPS + (torch.arange(1000) == 3), STEPS + 1),
}


@pytest.mark.parametrize("kind", CASES)
def test_example(kind):
    names = {"torch": torch}
    exec(next(code for code, name in EXAMPLES if name == kind), names)
    inputs, *answers = CASES[kind]
    expected, other, wrong = map(torch.as_tensor, answers)
    said = [names["check_outputs"](inputs, expected, one) for one in (expected, other, wrong)]
    assert [bool(one) for one in said] == [False, False, True]
