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
