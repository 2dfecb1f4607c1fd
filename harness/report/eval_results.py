"""Results in the terms of KernelBench's `eval_results.json`."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, pstdev
from typing import Any

from harness.core.errors import UserError
from harness.core.records import Result, Status

ABSENT = -1.0
_NOT_COMPILED = (Status.BUILD_ERROR, Status.SKIPPED, Status.PROBLEM_ERROR, Status.HARNESS_ERROR)
_ISSUE_KEYS = {Status.BUILD_ERROR: "compilation_error", Status.WRONG: "correctness_issue"}


def runtime_stats(result: Result, times_ms: Sequence[float]) -> dict[str, Any]:
    return {
        "mean": fmean(times_ms),
        "std": pstdev(times_ms),
        "min": min(times_ms),
        "max": max(times_ms),
        "num_trials": len(times_ms),
        "hardware": result.hardware,
        "device": result.device,
    }


def record(result: Result) -> dict[str, Any]:
    stats = runtime_stats(result, result.timing.new_ms) if result.timing else {}
    metadata = {
        "hardware": result.hardware,
        "device": result.device,
        "status": result.status.value,
        "findings": list(map(str, result.findings)),
    }
    if not result.passed:
        metadata[_ISSUE_KEYS.get(result.status, "runtime_error")] = result.reason
    return {
        "compiled": result.status not in _NOT_COMPILED,
        "correctness": result.passed,
        "metadata": metadata,
        "runtime": stats.get("mean", ABSENT),
        "runtime_stats": stats,
    }


def eval_results(results: Sequence[Result]) -> dict[str, list[dict[str, Any]]]:
    """Keyed by a problem's number, or by its name where it has none."""
    by_id: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        numbered = re.fullmatch(r"(?:.*/)?(\d+)_[^/]*", result.problem)
        found = by_id[numbered[1] if numbered and not result.sweep else result.key.case]
        if found and found[0].problem != result.problem:
            both = f"{found[0].problem} and {result.problem}"
            raise UserError(f"{both} have the same number; export one level at a time with --only")
        found.append(result)
    return {name: _samples(found) for name, found in by_id.items()}


def _samples(results: list[Result]) -> list[dict[str, Any]]:
    """Solutions that are not numbered samples take the numbers that are free."""
    numbers = [re.fullmatch(r"sample_(\d+)", result.solution) for result in results]
    taken = {int(number[1]) for number in numbers if number}
    free = (number for number in itertools.count() if number not in taken)
    return [
        {"sample_id": int(number[1]) if number else next(free), **record(result)}
        for number, result in zip(numbers, results, strict=True)
    ]
