"""`harness.check` on each kind of callable. This module is itself imported by the workers."""

import ctypes
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import torch
from support import write
from torch import nn

import harness

QUICK = {"device": "cpu", "extra_trials": False, "portable": False, "trials": 1}


def check(*arguments, **settings):
    return harness.check(*arguments, **QUICK | settings)


def failure(*arguments, **settings):
    with pytest.raises(AssertionError) as raised:
        check(*arguments, **settings)
    return str(raised.value)


def double(x):
    return 2 * x


def vector(n=8):
    return (torch.randn(n),)


@torch.library.custom_op("test_check::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x + x


class Scaled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, factor=2):
        return factor * x

    @staticmethod
    def backward(ctx, upstream):
        return 2 * upstream, None


class Norm(nn.Module):
    def __init__(self, width, uses_weight=True):
        super().__init__()
        self.gain, self.uses_weight = nn.Parameter(torch.ones(width)), uses_weight

    def forward(self, x):
        scaled = x * torch.rsqrt(x.square().mean(-1, keepdim=True) + torch.finfo().eps)
        return scaled * self.gain if self.uses_weight else scaled


def test_by_default_it_is_portable_and_untimed_and_takes_closures():
    ones = torch.ones(5)
    result = harness.check(lambda x: x + x * ones, double, (torch.randn(4, 5),), device="cpu")
    assert (result.status, result.portable, result.solution) == ("correct", True, "kernel")


@pytest.mark.parametrize("kernel", [twice, torch.ops.test_check.twice.default])
def test_operators(kernel):
    assert check(kernel, double, vector).correct


def test_an_autograd_function_with_keywords():
    def inputs(factor):
        return {"factor": factor, "x": torch.randn(6, requires_grad=True)}

    said = failure(Scaled, lambda x, factor: factor * x, inputs, sizes={"factor": [2, 3]})
    assert said.startswith("wrong: at factor=3: a backward pass: gradient of input 0 differs")


def test_modules_have_their_weights_paired_and_changed():
    theirs, x = nn.RMSNorm(8), torch.randn(4, 8)
    said = failure(Norm(8, uses_weight=False), theirs, (x,), extra_trials=True)
    assert "perturbed weights" in said and 'pass leave_out=["weights"]' in said
    assert "A common cause of that is a weight that is never read." in said
    nn.init.normal_(theirs.weight)
    assert check(Norm(8), theirs, (x,)).pairing == "name"


def test_a_class_is_constructed_with_the_sizes_that_it_names():
    sizes = {"rows": [2], "width": [3, 5]}
    assert check(Norm, Norm, lambda rows, width: [torch.randn(rows, width)], sizes=sizes).correct


def test_a_module_stays_in_its_mode():
    assert check(nn.Dropout().eval(), torch.clone, vector).correct


@pytest.mark.parametrize(
    ("training", "inference", "words"),
    [
        (lambda x: 1 // (len(x) > 2), lambda x: 1, "runtime_error: at n=1: a backward pass"),
        (lambda x: 1, lambda x: len(x) > 2, "wrong: at n=1: trial 1"),
    ],
)
def test_the_search_takes_the_paths_of_both_training_and_inference(training, inference, words):
    def kernel(x):
        return Scaled.apply(x) * training(x) if x.requires_grad else 2 * x * inference(x)

    def inputs(n):
        return [torch.randn(n, requires_grad=True)]

    assert failure(kernel, double, inputs, sizes={"n": [1, 4]}).startswith(words)


def test_a_fault_that_needs_an_earlier_size_is_not_reduced_to_one():
    kept = {}

    def kernel(x):
        return 2 * kept.setdefault("space", torch.empty(len(x)))[: len(x)].copy_(x)

    said = failure(kernel, double, vector, sizes={"n": [2, 4, 5]})
    assert "only after other sizes" in said and "sizes={'n': [2, 4, 5]}" in said


def test_a_check_that_could_prove_nothing_fails():
    assert "returns nothing" in failure(lambda x: None, lambda x: None, vector)
    weight, sizes = torch.ones(8), {"n": [3, 8, 99]}
    assert "works only at n=8" in failure(double, lambda x: x + x * weight, vector, sizes=sizes)
    with torch.autocast("cpu"), pytest.raises(harness.UserError, match="autocast"):
        check(double, double, vector)


def test_examples_stand_for_other_values_too():
    said = failure(torch.clone, torch.relu, (torch.rand(20),), extra_trials=True)
    assert said.startswith("wrong: negated inputs")


def test_the_call_that_it_gives_repeats_the_failure():
    def kernel(x):
        return 2 * x * (torch.arange(len(x)) < 20)

    said = failure(kernel, double, vector, sizes={"n": range(1, 50)})
    call = said.rpartition("To see it again: ")[2]
    assert "sizes={'n': [21]}" in call
    with pytest.raises(AssertionError) as again:
        eval(call, globals() | {"kernel": kernel})
    assert str(again.value) == said


def test_that_call_has_the_arguments_as_they_were_written():
    with pytest.raises(AssertionError, match=r"check\(lambda x: -x, double, \[torch.ones\(3\)\], "):
        harness.check(lambda x: -x, double, [torch.ones(3)], **QUICK)


def test_a_crash_fails_that_check_alone():
    assert "SIGSEGV" in failure(lambda x: ctypes.string_at(0), double, vector)
    assert check(double, double, vector).correct


def test_an_exception_shows_only_the_users_frames():
    said = failure(lambda x: double(None), double, vector)
    assert set(re.findall(r'File "(.*)"', said)) == {__file__}


def test_the_kernel_is_in_the_sandbox(tmp_path):
    assert "sandbox_write" in failure(lambda x: (tmp_path / "planted").touch(), double, vector)
    assert not list(tmp_path.iterdir())
    assert check(
        lambda x: Path("own").touch() or Path("own").unlink() or 2 * x, double, vector
    ).correct


def test_no_verdict_fails_unless_it_is_allowed():
    def kernel(x):
        return 2 * x.cuda()

    assert failure(kernel, double, vector, emulate=False).startswith("no verdict: it needs a GPU")
    assert check(kernel, double, vector, emulate=False, allow_unrun=True).status == "skipped"


def test_a_library_that_imports_only_beside_a_gpu(tmp_path, monkeypatch):
    library = """
import torch, triton, triton.language as tl

DEVICE = {True: "cuda"}[torch.cuda.is_available()]

@triton.jit
def twice(x, y):
    tl.store(y + tl.arange(0, 8), 2 * tl.load(x + tl.arange(0, 8)))
"""
    monkeypatch.syspath_prepend(write(tmp_path, {"picky.py": library}))

    def kernel(x):
        import picky

        picky.twice[(1,)](x, y := torch.empty_like(x))
        return y

    assert list(check(kernel, double, vector).findings) == ["emulated"]


@pytest.mark.gpu
def test_a_fault_that_a_card_hides_fails_a_check(tmp_path, monkeypatch):
    library = """
from torch.utils.cpp_extension import load_inline
SOURCE = '''
__global__ void twice_kernel(float* x, int last) {
  __shared__ float kept[8];
  if (threadIdx.x <= last) kept[threadIdx.x] = x[threadIdx.x % 8];
  __syncthreads();
  if (threadIdx.x < 8) x[threadIdx.x] = 2 * kept[threadIdx.x];
}
torch::Tensor twice(torch::Tensor x, int last) {
  auto y = x.clone();
  twice_kernel<<<1, 9>>>(y.data_ptr<float>(), last);
  return y;
}'''
DECLARED = "torch::Tensor twice(torch::Tensor, int);"
twice = load_inline("twice", DECLARED, SOURCE, functions="twice").twice
"""
    monkeypatch.syspath_prepend(write(tmp_path, {"overrun.py": library}))

    def kernel(last):
        return lambda x: __import__("overrun").twice(x, last)

    assert check(kernel(7), double, vector, device="cuda").correct
    assert "index 8 of an array" in failure(kernel(8), double, vector, device="cuda")


@pytest.mark.parametrize(
    ("arguments", "settings", "words"),
    [
        ((None, double, vector), {}, "the kernel must be callable"),
        ((double, double, vector()), {"sizes": {"n": [1]}}, "inputs must be a function"),
        ((double, double, vector), {"sizes": {"m": [1]}}, "unexpected keyword argument 'm'"),
        ((double, double, vector), {"tolerance": 1}, "unknown setting 'tolerance'"),
        ((double, double, (threading.Lock(),)), {}, "inputs cannot go to another process"),
    ],
)
def test_a_mistake_in_the_call_is_named(arguments, settings, words):
    with pytest.raises(harness.UserError, match=words):
        check(*arguments, **settings)


def test_a_script_with_an_operator_of_its_own(tmp_path):
    script = f"""
import torch, harness

def judge(kernel):
    return harness.check(kernel, lambda x: 2 * x, [torch.randn(3)], **{QUICK})

print(judge(lambda x: x + x).status)
library = torch.library.Library("script", "DEF")
library.define("twice(Tensor x) -> Tensor")
library.impl("twice", lambda x: x + x, "CPU")
print(judge(lambda x: torch.ops.script.twice(x)).status)
"""
    write(tmp_path, {"a folder/é.py": b"\xef\xbb\xbf" + script.replace("\n", "\r\n").encode()})
    printed = subprocess.check_output([sys.executable, tmp_path / "a folder/é.py"], text=True)
    assert printed.split() == ["correct", "correct"]


def test_a_machine_with_no_sandbox_checks_only_when_it_is_turned_off(monkeypatch):
    monkeypatch.setattr("harness.process.sandbox.means.obstacle", lambda: "it has no means")
    assert check(double, double, vector, sandbox=False, jobs=1).correct
    with pytest.raises(harness.UserError, match=r"it has no means.*sandbox=False"):
        check(double, double, vector, jobs=1)
