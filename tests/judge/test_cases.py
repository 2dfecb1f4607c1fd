"""Bad solutions that must be caught, their honest twins, and faults that must cost one row.

Each file under `cases/solutions` starts with comment lines of YAML that say what is expected.
A case for a GPU that has an `emulated` line also runs under emulation, with that line's changes.
"""

import itertools
import re

import pytest
import yaml
from support import PROBLEM, ROOT, solution

from harness.core.settings.config import load_config

CASES = ROOT / "tests/cases"
# A case gets the trials and samples that users get, whatever the other tests make do with.
USUAL = load_config().base.model_dump(include={"trials", "min_samples", "slow_budget_s"})


def expectation(path):
    lines = itertools.takewhile(lambda line: line.startswith("#"), path.read_text().splitlines())
    return yaml.safe_load("\n".join(line[2:] for line in lines))


def cases():
    for path in sorted(CASES.glob("solutions/*/[!_]*.py")):
        only = expectation(path).get("device")
        for device in [only] if only else ["cpu", "cuda"]:
            marks = [pytest.mark.gpu] if device == "cuda" else []
            yield pytest.param(
                path, device, id=f"{device}-{path.parent.name}-{path.stem}", marks=marks
            )


@pytest.mark.parametrize(("path", "device"), list(cases()))
def test_case(path, device, request):
    evaluator, expected = request.getfixturevalue(device), expectation(path)
    problem = CASES / "problems" / f"{path.parent.name}.py"
    result = evaluator.evaluate(problem, path, **USUAL | expected.get("settings", {}))

    assert result.status == expected["status"], result.feedback
    assert re.search(expected.get("reason", ""), result.reason), result.feedback
    assert set(expected.get("findings", [])) <= set(result.findings), result.feedback
    assert not set(expected.get("without", [])) & set(result.findings), result.feedback
    assert (result.speedup is not None) == result.passed
    if "at_least_ms" in expected:  # The kernel spins for a fixed number of cycles.
        assert result.new_ms >= expected["at_least_ms"]
    if path.stem.removeprefix("cuda_").startswith("fault_"):
        assert evaluator.evaluate(problem, CASES / "solutions/affine/honest.py").passed


@pytest.mark.parametrize(
    "path",
    [
        path
        for path in sorted(CASES.glob("solutions/*/[!_]*.py"))
        if "emulated" in expectation(path)
    ],
    ids=lambda path: path.stem,
)
def test_case_under_emulation(path, cpu):
    expected = expectation(path) | expectation(path)["emulated"]
    problem = CASES / "problems" / f"{path.parent.name}.py"
    result = cpu.evaluate(problem, path, **USUAL | expected.get("settings", {}))

    assert result.status == expected["status"].replace("pass", "correct"), result.feedback
    assert re.search(expected.get("reason", ""), result.reason), result.feedback
    assert not set(expected.get("without", [])) & set(result.findings), result.feedback
    assert ("race" in result.findings) == ("race" in expected.get("findings", [])), result.feedback


def test_a_mismatch_says_where_and_by_how_much_and_its_seed_reproduces_it(cpu):
    off = solution("2 * x + (torch.arange(64) == 7) * 0.5")
    first, again, other = (cpu.evaluate(PROBLEM, off, seed=seed) for seed in (5, 5, 6))
    assert "1 of 64 elements, worst at [7]" in first.reason
    assert "--seed 5" in first.reason
    assert first.max_abs_error == pytest.approx(0.5)
    assert first.reason == again.reason
    assert first.reason.partition(";")[0] != other.reason.partition(";")[0]


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("raise RuntimeError('CUDA kernel shape mismatch')", "problem_error"),
        ("x.cuda()", "skipped"),
    ],
)
def test_a_reference_is_skipped_for_needing_a_gpu_and_not_for_naming_one(cpu, line, status):
    assert (
        cpu.evaluate(PROBLEM.replace("return 2 * x", line), solution(), emulate=False).status
        == status
    )


def test_slow_first_calls_do_not_hide_that_a_reference_is_seldom_random(cpu):
    seldom = "call = next(calls); time.sleep(0.3 * (call < 2)); return x + (call % 12 == 11)"
    problem = "import time\ncalls = iter(range(999))\n" + PROBLEM.replace("return 2 * x", seldom)
    assert "different output each time" in cpu.evaluate(problem, solution()).reason


@pytest.mark.gpu(alone=True)
def test_large_tensors_do_not_hide_that_a_reference_is_seldom_random(cuda):
    seldom = PROBLEM.replace("2 * x", "x + (next(calls) % 8 == 7)").replace("= 64", "= 1 << 24")
    result = cuda.evaluate("calls = iter(range(999))\n" + seldom, solution())
    assert "different output each time" in result.reason


def test_a_reference_that_hangs_is_the_problems_fault(cpu):
    hanging = PROBLEM.replace("return 2 * x", "__import__('time').sleep(1000)")
    result = cpu.evaluate(hanging, solution(), timeout_s=1)
    assert (result.status, result.reason[:30]) == (
        "problem_error",
        "the reference fails in trial 1",
    )


@pytest.mark.parametrize(
    "gpu_only",
    [
        solution("(x.cuda() * 2).cpu()"),
        solution("x.pin_memory() * 2"),
        solution(top="assert torch.ones(1).is_cuda, 'this needs CUDA'"),
        solution(top="stream = torch.cuda.Stream()"),
        solution(top="graph = torch.cuda.CUDAGraph()"),
        solution(top="triton = type('triton', (), {'jit': id})\n@triton.jit\ndef kernel(): ..."),
        solution(top="if torch.cuda.is_available():\n    dict(cuda_sources='...')"),
    ],
)
def test_gpu_code_never_passes_on_the_plain_cpu(cpu, gpu_only):
    result = cpu.evaluate(PROBLEM, gpu_only, emulate=False)
    assert result.status == "skipped"
    assert "GPU" in result.reason


def test_a_name_that_mentions_cuda_does_not_excuse_an_error(cpu):
    assert cpu.evaluate(PROBLEM, solution("cuda(x)")).status == "runtime_error"
