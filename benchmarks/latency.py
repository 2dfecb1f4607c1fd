"""Seconds from source to verdict for one more solution, with its build in the cache.

    python benchmarks/latency.py [PROBLEMS] [--solutions DIR] [--only GLOB]

Each solution is judged once to fill the cache and warm a judge, and is then timed.
"""

import argparse
import time
from pathlib import Path

import harness
from harness.core import bundled
from harness.problem.discovery import discover


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="?", type=Path, default=bundled.PROBLEMS)
    parser.add_argument("--solutions", type=Path)
    parser.add_argument("--only", default="*")
    options = parser.parse_args()
    with harness.Evaluator() as evaluator:
        for problem in (
            discover([options.problems], options.solutions).only([options.only]).problems
        ):
            for name, path in problem.solutions.items():
                evaluator.evaluate(problem.path, path)
                began = time.perf_counter()
                result = evaluator.evaluate(problem.path, path)
                seconds = time.perf_counter() - began
                print(
                    f"{problem.name + '/' + name:36} {result.status:8} {seconds:5.2f} s", flush=True
                )


if __name__ == "__main__":
    main()
