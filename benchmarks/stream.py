"""Solutions a second through a warm evaluator, with their builds in the cache.

    python benchmarks/stream.py [PROBLEMS] [--solutions DIR] [--only GLOB]

By default it takes the bundled CUDA solutions. A first pass fills the cache and warms the judges.
Each workload counts as a solution, since it is a job of its own.
"""

import argparse
import time
from collections import Counter
from pathlib import Path
from typing import Any

import harness
from harness.core import bundled
from harness.problem.discovery import discover

COPIES = 3
PASSES: list[dict[str, Any]] = [{}, {"timing_precision": 0.02}, {"timing": False}]


def stream(evaluator: harness.Evaluator, pairs: list[tuple[Path, Path]], **settings: Any) -> None:
    began = time.perf_counter()
    judged = evaluator.map([pair for pair in pairs for _ in range(COPIES)], **settings)
    seconds = time.perf_counter() - began
    results = [row for one in judged for row in one.workloads or [one]]
    statuses = dict(Counter(str(result.status) for result in results))
    print(f"{settings or 'default'}: {statuses} in {seconds:.1f} s")
    print(f"  {len(results) / seconds:.2f} a second", flush=True)
    if timings := [result.timing for result in results if result.timing]:
        samples = sum(len(timing.new_ms) for timing in timings) / len(timings)
        alone_s = sum(result.stages_s["time"] for result in results) / len(timings)
        print(f"  on average, {samples:.0f} samples and {alone_s:.2f} s alone on the device")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="?", type=Path, default=bundled.PROBLEMS)
    parser.add_argument("--solutions", type=Path)
    parser.add_argument("--only", action="append", metavar="GLOB")
    options = parser.parse_args()
    usual = ["*/inline", "*/tuned"] if options.problems == bundled.PROBLEMS else ["*"]
    suite = discover([options.problems], options.solutions).only(options.only or usual)
    pairs = [(one.path, path) for one in suite.problems for path in one.solutions.values()]
    with harness.Evaluator() as evaluator:
        evaluator.map(pairs)
        for settings in PASSES:
            stream(evaluator, pairs, **settings)


if __name__ == "__main__":
    main()
