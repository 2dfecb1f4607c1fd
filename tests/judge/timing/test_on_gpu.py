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


@pytest.mark.gpu(alone=True)
@pytest.mark.parametrize("is_full", [False, True])
def test_times_that_include_getting_memory_again_are_marked(cuda, is_full):
    """The solution's process is told that the card is full, which spares filling it."""
    top = "size = torch.cuda.mem_get_info()[1] // 45\n"
    top += "torch.cuda.mem_get_info = lambda: (0, 45 * size)" if is_full else ""
    forward = "2 * x + torch.empty(size, dtype=torch.uint8, device='cuda')[:0].sum()"
    result = cuda.evaluate(PROBLEM, solution(forward, top), trials=1, extra_trials=False)
    assert (result.status, "gpu_full" in result.findings) == ("pass", is_full), result.feedback


@pytest.mark.gpu(alone=True)
def test_a_slow_launch_stays_out_of_the_time(cuda):
    top = "from time import perf_counter\ndef dawdle():\n    end = perf_counter() + 4e-4\n"
    top += "    while perf_counter() < end: pass\n    return 2"
    result = cuda.evaluate(PROBLEM, solution("dawdle() * x", top), min_samples=30)
    assert result.passed, result.feedback
    assert result.new_ms < min(result.timing.new_host_ms) / 4


@pytest.mark.parametrize("diagnose", [True, False])
def test_many_launches_on_either_side_widen_the_interval(cuda, diagnose):
    many = "sum([x / 8] * 16)"
    pairs = [(PROBLEM, "2 * x"), (PROBLEM, many), (PROBLEM.replace("2 * x", many), "2 * x")]
    few, *others = (
        cuda.evaluate(problem, solution(forward), diagnose=diagnose).timing
        for problem, forward in pairs
    )
    assert few.clock.bias == 0.007
    assert all(one.speedup.log_margin >= one.clock.bias > 0.01 for one in others)


@pytest.mark.gpu(alone=True)
@pytest.mark.parametrize(("size", "is_below"), [(0, False), (4096, True)])
def test_only_work_that_is_left_out_is_below_the_limit(cuda, size, is_below):
    product = PROBLEM.replace("2 * x", "x @ torch.eye(size, device=x.device)")
    problem = product.replace("size = 64", f"size = {size}").replace("n(size)", "n(size, size)")
    result = cuda.evaluate(problem, solution("x.clone()"), trials=1, extra_trials=False)
    assert (result.status, "below_limit" in result.findings) == ("pass", is_below), result.feedback
