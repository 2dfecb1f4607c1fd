"""A user's program, written for the first release (commit 00d9de8). It must keep passing.

It uses only what that release made public, and nothing else from these tests, so it can be run
against that release too. Add to it when more is released, and take nothing out.
"""

import csv
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import harness
from harness.kernelbench import KernelExecResult, eval_kernel_against_ref

STORED = Path(__file__).parent / "format1"
SOURCES = json.loads((STORED / "sources.json").read_text())
PROFILES = json.loads((STORED / "profiles.json").read_text())
PROBLEM, RIGHT = SOURCES["problems/double.py"], SOURCES["solutions/double/right.py"]
WRONG = SOURCES["solutions/fixed/copies.py"]

STATUSES = """pass wrong rejected build_error runtime_error timeout out_of_memory problem_error
    built skipped harness_error"""
FINDINGS = """fragile no_custom_kernel extension_unused swallowed_build_failure backend_flags
    low_precision arbitrated weights_copied input_changed input_not_updated markdown_fences
    class_named_model tied_draws trial_left_out fixed_inputs weak_problem not_sanitized
    baseline_failed below_limit throttled gpu_shared unconverged"""
RESULT_FIELDS = """problem solution sweep status reason detail findings device hardware
    max_abs_error build_s build why_stock timing profile limit ref_peak_bytes new_peak_bytes
    ref_flags new_flags path digest reference_digest log ref_ms new_ms speedup speedup_low
    speedup_high"""
ENTRANT_COLUMNS = """rank entrant problems correct fast_0 fast_0.5 fast_0.8 fast_1 fast_1.5 fast_2
    geomean_speedup samples k pass_at_k best_of_k_fast_1 best_of_k_speedup hardware method"""
PROBLEM_COLUMNS = """problem rank entrant solution status speedup speedup_low speedup_high new_ms
    hardware method"""
RUN_FLAGS = """problems --solutions solutions --only double/right --device cpu --config all.yaml
    --out out --resume --label mine --cache cache --seed 3 --timeout 99 --jobs 1 --stock-build
    --precision fp32 --sanitize --baseline eager,tf32 --sweep size=8,16 --shard 1/2 --detail"""


def header(path):
    with path.open(newline="", encoding="utf-8") as file:
        return next(csv.reader(file))


def starts_with(columns, released):
    """Columns may be added at the end."""
    return list(columns)[: len(released)] == released


RESULT_COLUMNS = header(STORED / "run/results.csv")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    every_setting = PROFILES["ci"] | {"overrides": {"doub*": {"timing_budget_s": 0.05}}}
    files = {"all.yaml": json.dumps(every_setting), "known.yaml": "fixed/raises: not mended yet"}
    for name, text in (SOURCES | files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "first").symlink_to(STORED / "run")
    return folder


def call(folder, line, status=0):
    command = [sys.executable, "-m", "harness", *line.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_run_and_gate_with_every_flag_and_setting(folder):
    assert "1 pass" in call(folder, RUN_FLAGS)
    assert starts_with(header(folder / "out/results.csv"), RESULT_COLUMNS)
    (line,) = (folder / "out/results.jsonl").read_text().splitlines()
    assert set(json.loads(line)) >= set(RESULT_FIELDS.split())
    info, stored = (json.loads((folder / run / "run.json").read_text()) for run in ("out", "first"))
    assert set(info) >= set(stored)
    assert set(info["settings"]) >= set(stored["settings"])
    assert (info["label"], info["seed"], info["settings"]["timeout_s"]) == ("mine", 3, 99)

    gate = """--min-speedup 0.0001 --against out --max-slowdown 50 --allow-unrun
        --known-failures known.yaml --junit junit.xml --summary summary.md"""
    assert "The gate holds: 1 passed, 0 excused." in call(folder, f"gate {RUN_FLAGS} {gate}")
    (case,) = ElementTree.parse(folder / "junit.xml").iter("testcase")
    assert (case.get("classname"), case.get("name")) == ("double[size=8]", "right")
    assert "The gate holds" in (folder / "summary.md").read_text()


def test_leaderboard(folder):
    call(folder, "leaderboard a=first --by entrant --k 2 --csv b.csv --markdown b.md --json b.json")
    assert starts_with(header(folder / "b.csv"), ENTRANT_COLUMNS.split())
    (row,) = json.loads((folder / "b.json").read_text())
    expected = {"rank": 1, "entrant": "a", "problems": 4, "samples": 3, "k": 2, "correct": 0.25}
    assert {name: row[name] for name in expected} == expected
    assert (row["fast_1"], row["pass_at_k"]) == pytest.approx((3 / 12, (1 + 2 / 3) / 4))
    assert row["method"] == "cpu_clock, cold L2"
    assert "| 1 | a | 4 |" in (folder / "b.md").read_text()
    call(folder, "leaderboard first --by problem --csv p.csv")
    assert starts_with(header(folder / "p.csv"), PROBLEM_COLUMNS.split())


def test_report_and_compare(folder):
    assert "at 95%" in call(folder, "report first --detail")
    call(folder, "report first --only fixed --html r.html --csv r.csv --kernelbench e.json")
    assert "unparsable" in (folder / "r.html").read_text()
    assert starts_with(header(folder / "r.csv"), RESULT_COLUMNS)
    samples = json.loads((folder / "e.json").read_text())["fixed"]
    assert [(one["sample_id"], one["compiled"]) for one in samples] == [
        (0, True),
        (1, True),
        (2, False),
    ]
    assert set(samples[0]) >= {"correctness", "metadata", "runtime", "runtime_stats"}
    assert "7 unclear" in call(folder, "compare first first --force")


def test_the_small_commands(folder):
    assert "right" in call(folder, "list problems --solutions solutions --only double")
    call(folder, "new fresh.py --language cuda")
    assert "class ModelNew" in (folder / "fresh.py").read_text()
    assert "0 builds" in call(folder, "cache --cache spare --config strict --clear")
    assert "--cache" in call(folder, "doctor -h")


@pytest.mark.parametrize(
    "line",
    [
        "run nowhere --ray local --config kernelbench",
        "audit nowhere --only x --device cpu --config default --cache c --seed 1 --timeout 9",
    ],
)
def test_the_flags_of_slow_commands_are_taken(folder, line):
    """A path is looked for only after the flags have been accepted."""
    assert "nowhere: no such file" in call(folder, line, status=2)


def test_the_closed_sets_and_the_errors():
    assert all(harness.Status[name.upper()] == name for name in STATUSES.split())
    assert all(harness.Finding[name.upper()] == name for name in FINDINGS.split())
    assert harness.Finding("fragile").remedy
    assert issubclass(harness.MachineFault, Exception)
    with pytest.raises(harness.UserError):
        harness.evaluate(PROBLEM, RIGHT, config="no such profile")


def test_evaluate(folder):
    result = harness.evaluate(
        problem=folder / "problems/double.py", solution=RIGHT, device="cpu", config="ci", seed=1
    )
    assert isinstance(result, harness.Result)
    assert all(hasattr(result, name) for name in RESULT_FIELDS.split())
    assert (result.status, result.passed) == (harness.Status.PASS, True)
    assert result.speedup_low <= result.speedup == result.ref_ms / result.new_ms
    assert result.limit_share == result.limit.least_ms / result.new_ms
    assert isinstance(result.timing.new_ms, list)
    assert result.profile.kernels[0].name
    assert result.feedback.startswith("pass")


def test_evaluator(folder):
    settings = {name: value for name, value in PROFILES["ci"].items() if name != "overrides"}
    options = {"device": "cpu", "config": folder / "all.yaml", "cache": folder / "cache", "jobs": 1}
    with harness.Evaluator(**options, **settings) as evaluator:
        assert not evaluator.evaluate(problem=PROBLEM, solution=WRONG, trials=2).passed
        results = dict(evaluator.stream(pairs=[(PROBLEM, WRONG), (PROBLEM, None)], trials=2))
    assert (results[0].status, results[1].status) == ("wrong", "build_error")
    evaluator.close()


def test_load_run():
    frame = harness.load_run(path=STORED / "run")
    assert starts_with(frame.columns, RESULT_COLUMNS)
    assert frame.speedup.count() == 3


def test_kernelbenchs_function(folder):
    result = eval_kernel_against_ref(
        original_model_src=PROBLEM,
        custom_model_src=RIGHT,
        seed_num=1,
        num_correct_trials=5,
        num_perf_trials=7,
        measure_performance=True,
        timing_method="cuda_event",
        verbose=False,
        build_dir=folder,
        device="cpu",
        backend="cuda",
        precision="fp32",
        check_for_excessive_speedup=True,
        excessive_speedup_threshold=0,
        config="ci",
    )
    assert isinstance(result, KernelExecResult)
    assert (result.compiled, result.correctness) == (True, True)
    assert result.runtime == result.runtime_stats["mean"] > 0
    assert result.ref_runtime == result.ref_runtime_stats["mean"] > 0
    assert result.runtime_stats["num_trials"] >= 7
    assert result.metadata["correctness_trials"] == "(5 / 5)"
    assert result.metadata["excessive_speedup"]
