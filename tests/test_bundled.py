"""The bundled problems and solutions, and the runs of them that are kept."""

import pytest
from support import ROOT, cli, read_csv

from harness.core import bundled
from harness.core.settings.config import load_config
from harness.problem.discovery import discover
from harness.problem.sizes import sweep
from harness.problem.sizes.nominal import nominal_sizes

PROBLEMS = discover([bundled.PROBLEMS]).problems
STRICT = {"reject": load_config("strict").base.reject}

MORE = {
    "snake": {"backward": True},
    "soft_cap": {"workloads": [{"num_tokens": 3, "precision": "bf16"}]},
}


def solutions(wanted):
    return [
        pytest.param(problem.path, path, id=f"{problem.name}-{name}")
        for problem in PROBLEMS
        for name, path in problem.solutions.items()
        if wanted(name)
    ]


def test_all_twelve_are_clean_under_audit(tmp_path):
    assert cli(tmp_path, "audit", "--config", "ci").stdout.endswith("12 clean, 0 with flaws\n")


@pytest.mark.parametrize(("problem", "path"), solutions(lambda name: name == "cpp"))
def test_cpp_solutions_pass_on_the_cpu(cpu, problem, path):
    result = cpu.evaluate(problem, path, **STRICT)
    assert (result.status, result.build) == ("pass", "light"), result.feedback


@pytest.mark.parametrize(("problem", "path"), solutions(lambda name: name != "cpp"))
def test_gpu_solutions_are_correct_under_emulation(cpu, problem, path):
    text = problem.read_text()
    small = {name: size // 8 for name, size in nominal_sizes(text).items() if size >= 512}
    source = sweep.apply(small, text)
    pair = [source] if path == problem else [source, path]
    result = cpu.evaluate(*pair, emulate=True, trials=4, **STRICT, **MORE.get(problem.stem, {}))
    assert (result.status, result.why_stock) == ("correct", ""), result.feedback
    assert result.findings.keys() == {"emulated"}


@pytest.mark.gpu
@pytest.mark.parametrize(("problem", "path"), solutions(lambda name: True))
def test_every_solution_passes_on_a_gpu(cuda, problem, path):
    result = cuda.evaluate(problem, path, **STRICT)
    assert result.passed, result.feedback
    for row in result.workloads or [result]:
        assert (row.timing.clock.timer, row.profile.timer) == ("cuda_events", "cupti")


@pytest.mark.gpu
def test_the_backward_kernel_passes_on_a_gpu(cuda):
    result = cuda.evaluate(bundled.PROBLEMS / "snake.py", backward=True, **STRICT)
    assert result.passed, result.feedback
    assert any(one.own and "backward_kernel" in one.name for one in result.profile.kernels)


@pytest.mark.gpu
@pytest.mark.parametrize(("batch", "atoms"), [(1, 1), (3, 1027), (70_000, 3)])
def test_the_tuned_pairwise_distance_takes_any_size(cuda, batch, atoms):
    text = (bundled.PROBLEMS / "pairwise_distance.py").read_text()
    problem = sweep.apply({"batch_size": batch, "num_atoms": atoms}, text)
    assert cuda.evaluate(problem, ROOT / "solutions/pairwise_distance/tuned.py").passed


def test_the_kept_run_opens_whole_as_format_version_1(tmp_path):
    kept = ROOT / "results/h100"
    cli(tmp_path, "report", kept, "--csv", "results.csv", "--html", "page.html")
    cli(tmp_path, "leaderboard", kept, "--csv", "leaderboard.csv")
    assert '"format_version": 1,' in (kept / "run.json").read_text()
    for name in ("results.csv", "leaderboard.csv"):
        for now, then in zip(read_csv(tmp_path / name), read_csv(kept / name), strict=True):
            # Intervals are worked out from the samples, and those of format 1 were too narrow.
            bounds = [key for key in then if key.endswith(("_low", "_high")) and then[key]]
            assert [float(now[key]) for key in bounds] == pytest.approx(
                [float(then.pop(key)) for key in bounds], rel=0.03
            )
            assert then.items() <= now.items()


def test_the_kept_run_of_format_version_2_opens_whole(tmp_path):
    """It has launch figures, such as registers, which no run on the CPU gives the reports."""
    kept = ROOT / "results/h100-format-2"
    cli(tmp_path, "report", kept, "--csv", "results.csv", "--html", "page.html")
    cli(tmp_path, "report", kept, "--json", "--only", "*/tuned")
    cli(tmp_path, "leaderboard", kept, "--json", "board.json", "--html", "board.html")
    assert '"format_version": 2,' in (kept / "run.json").read_text()
    assert "registers" in (tmp_path / "page.html").read_text()
    rows = read_csv(tmp_path / "results.csv")
    assert [row["status"] for row in rows] == ["pass"] * 25
    for now, then in zip(rows, read_csv(kept / "results.csv"), strict=True):
        assert then.items() <= now.items()
