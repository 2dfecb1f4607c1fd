"""With `backward`, the gradients of inputs and parameters are judged as outputs are."""

import pytest
import torch

from harness.runtime.backward import ParameterMap
from harness.runtime.tensors.values import Parts

PROBLEM = """\
import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(16))
        self.unused = torch.nn.Parameter(torch.randn(3))

    def forward(self, x, mask):
        return x * self.weight * mask


def get_inputs():
    return [torch.randn(64, 16, requires_grad=True), torch.rand(64, 16)]
"""
FUNCTION = """\
class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight, mask):
        ctx.save_for_backward(x, weight, mask)
        return x * weight * mask

    @staticmethod
    def backward(ctx, up):
        x, weight, mask = ctx.saved_tensors
        return {of_x}, {of_weight}, None


class ModelNew(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.randn(16))

    def forward(self, x, mask):
        return Scale.apply(x, self.gain, mask){tail}
"""
OPERATOR = """\
library = torch.library.Library("mine", "DEF")
library.define("times(Tensor x, Tensor y) -> Tensor")
library.impl("times", torch.mul, "CompositeExplicitAutograd")
torch.library.register_autograd(
    "mine::times",
    lambda ctx, up: (up * ctx.saved_tensors[0], None),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(inputs[1]),
)


class ModelNew(Model):
    def forward(self, x, mask):
        return torch.ops.mine.times(x * self.weight, mask)
"""
LENIENT = (
    PROBLEM + "\n\ndef check_outputs(inputs, expected, actual):\n    assert actual.dim() == 2\n"
)


def function(of_x="up * mask * weight", of_weight="(up * mask * x).flip(0).sum(0)", tail=""):
    return FUNCTION.format(of_x=of_x, of_weight=of_weight, tail=tail)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def evaluator(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("solution", "reason"),
    [
        (function(of_x="up * weight"), "gradient of input 0 differs"),
        (function(of_x="mask * weight"), "gradient of input 0 differs"),
        (function(of_weight="(up * mask * x).mean(0)"), "gradient of weight differs"),
        (function(of_weight="None"), "gradient of weight is missing"),
        (function(tail=".detach()"), "gradient of input 0 is missing"),
        (function(of_weight="up.mul_(mask * x).sum(0)"), "it changed an upstream gradient"),
    ],
    ids=["input", "ignores upstream", "parameter", "no parameter", "detached", "spoils upstream"],
)
def test_a_wrong_gradient_is_wrong_whatever_the_problems_check_says(evaluator, solution, reason):
    result = evaluator.evaluate(LENIENT, solution, backward=True, timing=False)
    assert result.status == "wrong" and reason in result.reason, result.feedback


def test_a_right_function_passes_and_both_passes_count(evaluator):
    result = evaluator.evaluate(PROBLEM, function(), backward=True)
    assert result.passed and "fragile" not in result.findings, result.feedback
    # x, the mask, the upstream gradient, the output and x's gradient; the weights and a gradient.
    assert result.limit.moved_bytes == 4 * (5 * 64 * 16 + 16 + 3 + 16)


def test_an_operator_with_a_registered_backward_is_right(evaluator):
    result = evaluator.evaluate(PROBLEM, OPERATOR, backward=True, timing=False)
    assert result.status == "correct", result.feedback


def test_float64_arbitrates_a_gradient(evaluator):
    inexact = PROBLEM.replace(
        "x * self.weight * mask", "x * self.weight * mask + (x - x * 1.0001) * 1e4 + x"
    )
    exact = function(tail=" + (x.double() * (1 - 1.0001) * 1e4).float() + x")
    result = evaluator.evaluate(inexact, exact, backward=True, timing=False, extra_trials=False)
    assert result.correct, result.feedback
    assert result.findings["arbitrated"].startswith("gradient of input 0")


def test_a_problem_with_no_gradient_is_skipped(cpu):
    problem = PROBLEM.replace("x * self.weight * mask", "x.argmax(1)")
    assert cpu.evaluate(problem, function(), backward=True).status == "skipped"


def test_gradients_follow_parameters_that_are_transposed_fused_or_split():
    shapes = {"q": (2, 3), "k": (2, 3), "square": (4, 4), "pair": (10,), "same": (7,)}
    theirs, gradients = ({n: torch.randn(shape) for n, shape in shapes.items()} for _ in "ab")

    def rearranged(of):
        fused, (first, second) = torch.cat([of["q"], of["k"]]), of["pair"].split(5)
        return {"qk": fused, "square": of["square"].T, "a": first, "b": second, "same": of["same"]}

    done = Parts({f"gradient of {name}": one for name, one in rearranged(gradients).items()})
    wanted = {f"gradient of {name}": one for name, one in gradients.items()}
    found = ParameterMap(rearranged(theirs), theirs).arrange(done, list(wanted))
    torch.testing.assert_close(dict(found), wanted, rtol=0, atol=0)
