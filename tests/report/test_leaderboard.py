"""`leaderboard`, and the exports of `report`."""

import json

import pytest
from support import cli, made_result, made_run, read_csv, refusal

from harness.report.results import results_table


def board(folder, *arguments):
    cli(folder, "leaderboard", *arguments, "--json", "b.json")
    return json.loads((folder / "b.json").read_text())


def test_fast_p_and_the_geometric_mean_on_a_worked_example(tmp_path):
    """Of six problems, four are right, one is wrong and one has no solution."""
    speedups = {"a": 0.5, "b": 1.0, "c": 2.0, "d": 16.0, "e": None}
    results = [made_result(problem, "=cmd|x", speedup) for problem, speedup in speedups.items()]
    made_run(tmp_path / "r", [*results, made_result("a", "other", 9.0)], unsolved=["f"])
    first, second = board(tmp_path, "r", "--csv", "b.csv", "--markdown", "b.md")
    fast = [first[f"fast_{p}"] for p in (0, 0.5, 0.8, 1, 1.5, 2)]
    assert fast == pytest.approx([4 / 6, 3 / 6, 3 / 6, 2 / 6, 2 / 6, 1 / 6])
    assert first["geomean_speedup"] == pytest.approx(2)
    assert (second["rank"], second["entrant"], second["correct"]) == (2, "other", 1 / 6)
    assert [row["entrant"] for row in read_csv(tmp_path / "b.csv")] == ["'=cmd|x", "other"]
    assert "| 1 | =cmd\\|x | 6 | 0.667 |" in (tmp_path / "b.md").read_text()


def test_samples_give_pass_at_k_and_best_of_k(tmp_path):
    speedups = {"a": [4.0, 0.5, None], "b": [None, None]}
    results = [
        made_result(problem, f"sample_{n}", speedup, path=f"runs/model/{problem}{n}.py")
        for problem, found in speedups.items()
        for n, speedup in enumerate(found)
    ]
    made_run(tmp_path / "r", results)
    (whole,), (two,) = board(tmp_path, "r"), board(tmp_path, "r", "--k", 2)
    assert (whole["entrant"], whole["correct"], whole["pass_at_k"]) == ("model", 2 / 6, 0.5)
    assert whole["best_of_k_speedup"] == pytest.approx(4)
    # Of the three pairs of a's samples, two have 4 as their best and one has 0.5.
    assert (two["best_of_k_speedup"], two["best_of_k_fast_1"]) == pytest.approx((2, 1 / 3))


def test_runs_can_be_labelled_and_unlike_hardware_is_ranked_apart(tmp_path):
    for name, speedup, hardware in [("a", 2.0, "Card"), ("b", 3.0, "Card"), ("c", 9.0, "Other")]:
        made_run(tmp_path / name, [made_result("p", "s", speedup, hardware)], label=name.upper())
    ranked = [
        (row["hardware"], row["rank"], row["entrant"])
        for row in board(tmp_path, "mine=a", "b", "c")
    ]
    assert ranked == [("Card", 1, "B"), ("Card", 2, "mine"), ("Other", 1, "C")]


def test_by_problem_ties_where_intervals_overlap(tmp_path):
    speedups = {"a": 2.0, "b": 1.99, "c": 1.5, "d": None}
    made_run(
        tmp_path / "r", [made_result("p", name, speedup) for name, speedup in speedups.items()]
    )
    assert [row["rank"] for row in board(tmp_path, "r", "--by", "problem")] == [1, 1, 3, None]


def test_a_run_exports_to_eval_results(tmp_path):
    results = [
        made_result("level1/19_ReLU", "sample_2", 2.0),
        made_result("level1/19_ReLU", "sample_0", None, status="build_error", reason="no"),
        made_result("level2/19_Other", "sample_0", None),
    ]
    made_run(tmp_path / "r", results)
    assert "same number" in refusal(tmp_path, "report", "r", "--kernelbench", "e.json")
    cli(tmp_path, "report", "r", "--kernelbench", "e.json", "--only", "level1/*")
    broken, right = json.loads((tmp_path / "e.json").read_text())["19"]
    assert [broken[key] for key in ("sample_id", "compiled", "runtime")] == [0, False, -1.0]
    assert [right[key] for key in ("sample_id", "correctness", "runtime")] == [2, True, 1.0]
    assert set(right["runtime_stats"]) == {
        "mean",
        "std",
        "min",
        "max",
        "num_trials",
        "hardware",
        "device",
    }


def test_a_damaged_or_newer_run_is_named(tmp_path):
    folder = made_run(tmp_path / "r", [made_result("p", "s", 2.0)])
    with (folder / "results.jsonl").open("a") as file:
        file.write("{}\n")
    assert "results.jsonl, line 2" in refusal(tmp_path, "leaderboard", "r")
    (folder / "run.json").write_text('{"format_version": 99}')
    assert "needs a newer" in refusal(tmp_path, "leaderboard", "r")


def test_a_narrow_terminal_loses_columns_before_it_folds_names():
    table = results_table([made_result("p" * 30, "s" * 15, 2.0, device="cuda:0")], notes=False)
    assert "device" in table.fitted(200).headers
    assert table.fitted(80).headers == ["problem", "solution", "status", ">time", ">speedup"]
