"""What only a real card can get wrong about a time."""

import pytest
from support import PROBLEM, solution

pytestmark = pytest.mark.gpu

RECURRENT = """\
import torch
class Model(torch.nn.GRU):
    def __init__(self):
        super().__init__(256, 512, num_layers=2)
ModelNew = Model
def get_inputs():
    return [torch.randn(16, 4, 256)]
"""


def test_a_recurrent_reference_has_its_operators_timed(cuda):
    result = cuda.evaluate(RECURRENT)
    assert result.passed, result.feedback
    assert "aten::_cudnn_rnn" in {one.name for one in result.ref_profile.kernels}


CROWDED = """
torch.cuda.mem_get_info = lambda: (0, 1 << 40)
allocations = []
def with_scratch(x):
    before = torch.cuda.memory_stats()["num_device_alloc"]
    torch.empty(1 << 32, dtype=torch.uint8, device="cuda")
    allocations.append(torch.cuda.memory_stats()["num_device_alloc"] - before)
    assert not any(allocations[4:]), allocations
    return 2 * x
"""


def test_on_a_full_card_no_timed_call_waits_for_memory_that_was_given_back(cuda):
    result = cuda.evaluate(
        PROBLEM, solution("with_scratch(x)", CROWDED), trials=1, extra_trials=False
    )
    assert result.passed, result.feedback
