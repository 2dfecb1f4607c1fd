"""Checks the timing method on a GPU.

python benchmarks/timing.py copies     references against themselves, 5 µs to 5 ms, in one batch
python benchmarks/timing.py busy       the bundled CUDA solutions in one batch, and then each alone
python benchmarks/timing.py slowdown   whether `compare` sees a kernel made 3% slower
python benchmarks/timing.py repeats [PROBLEM]   ten separate runs of one paired file
python benchmarks/timing.py fill       the tuned pairwise distance against a plain fill
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import harness
from harness.core import bundled
from harness.core.text import duration
from harness.problem.discovery import discover
from harness.problem.sizes import sweep
from harness.report.comparison import Comparison

PAIRWISE = bundled.PROBLEMS / "pairwise_distance.py"

PROBLEM = """
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return {forward}
def get_inputs():
    return [torch.randn({shape})]
ModelNew = Model
"""
COPIES = [
    ("x + 1", "1 << 19"),
    ("x.relu()", "1 << 21"),
    ("x.softmax(1)", "2048, 2048"),
    ("x.cumsum(1)", "1024, 4096"),
    ("x.sum(1)", "8192, 8192"),
    ("x @ x", "2048, 2048"),
    ("x.tanh() * x", "1 << 27"),
    ("(x - x.mean()) * (x.square().mean(1, True) + 1).rsqrt().half().float() + x", "256, 2048"),
    ("x.sort()[0]", "1 << 23"),
    ("x @ x", "5000, 5000"),
]
# Its time is in proportion to `steps`, and its result does not depend on them.
CHAIN = '''
from torch.utils.cpp_extension import load_inline
extension = load_inline("chain", "torch::Tensor chain(torch::Tensor, int, float);", """
__global__ void kernel(const float* x, float* out, int steps, float one) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = x[i];
  for (int step = 0; step < steps; ++step) value *= one;
  out[i] = value + 1;
}
torch::Tensor chain(torch::Tensor x, int steps, float one) {
  auto out = torch::empty_like(x);
  kernel<<<x.numel() / 256, 256>>>(x.data_ptr<float>(), out.data_ptr<float>(), steps, one);
  return out;
}""", functions="chain")
class ModelNew(torch.nn.Module):
    def forward(self, x):
        return extension.chain(x, %d, 1.0)
'''


def passing(result: harness.Result) -> harness.Result:
    if not result.passed:
        sys.exit(result.feedback)
    return result


def copies(evaluator: harness.Evaluator) -> None:
    problems = [PROBLEM.format(forward=forward, shape=shape) for forward, shape in COPIES]
    futures = [[evaluator.submit(problem) for _ in range(4)] for problem in problems]
    speedups = []
    for (forward, _), four in zip(COPIES, futures, strict=True):
        results = [passing(future.result()) for future in four]
        found = [result.timing.speedup for result in results if result.timing]
        listed = "  ".join(f"{one.value:.4f} ±{one.log_margin:.1%}" for one in found)
        print(f"{forward:14.14} {duration(results[0].ref_ms):>9}  {listed}", flush=True)
        speedups += found
    print(
        f"{sum(one.low <= 1 <= one.high for one in speedups)} of {len(speedups)} intervals hold 1"
    )
    print(f"the farthest speedup is {max(abs(one.value - 1) for one in speedups):.2%} from it")


def busy(evaluator: harness.Evaluator) -> None:
    pairs = [
        (problem.path, path)
        for problem in discover([bundled.PROBLEMS]).only(["*/inline", "*/tuned"]).problems
        for path in problem.solutions.values()
    ]
    overlapping = 0
    for pair, crowded in zip(pairs, evaluator.map(pairs), strict=True):
        both = passing(crowded), passing(evaluator.evaluate(*pair))
        one, other = (result.timing.speedup for result in both if result.timing)
        overlapping += one.low <= other.high and other.low <= one.high
        times = " and ".join(duration(result.new_ms) for result in both)
        print(f"{crowded.key!s:36} {times:22} speedups {one.value / other.value - 1:+.1%} apart")
    print(f"{overlapping} of {len(pairs)} pairs of intervals overlap")


def slowdown(evaluator: harness.Evaluator) -> None:
    problem = PROBLEM.format(forward="x + 1", shape="1 << 22")
    answers: dict[str, Counter[str]] = {"unchanged": Counter(), "3% more work": Counter()}
    for _ in range(10):
        before, *later = (
            passing(evaluator.evaluate(problem, CHAIN % steps)) for steps in (1600, 1600, 1648)
        )
        for counts, after in zip(answers.values(), later, strict=True):
            counts[Comparison(before.key, before, after).change.value] += 1
        print(*(f"{one.new_ms:.5f} ms" for one in (before, *later)), flush=True)
    for name, counts in answers.items():
        print(f"{name}: {dict(counts)}")


def repeats(problem: Path) -> None:
    rows = []
    for _ in range(10):
        with tempfile.TemporaryDirectory() as out:
            run = [
                sys.executable,
                "-m",
                "harness",
                str(problem),
                "--only",
                "*/inline",
                "--out",
                out,
            ]
            subprocess.run(run, check=True, stdout=subprocess.DEVNULL)
            rows.append(harness.load_run(out).iloc[0])
    for column in ("ref_ms", "new_ms", "speedup"):
        low, high = min(row[column] for row in rows), max(row[column] for row in rows)
        print(f"{column}: {low:.5g} to {high:.5g}, {high / low - 1:.2%} apart")


def fill(evaluator: harness.Evaluator) -> None:
    tuned = (bundled.PROBLEMS.parent / "solutions/pairwise_distance/tuned.py").read_text()
    for n in (512, 4096):
        ones = PROBLEM.format(forward=f"x.new_ones(8, {n}, {n})", shape="1")
        problem = sweep.apply({"num_atoms": n}, PAIRWISE.read_text())
        floor, result = (passing(evaluator.evaluate(*pair)) for pair in [(ones,), (problem, tuned)])
        assert result.new_ms and floor.ref_ms
        print(
            f"8 x {n}: {duration(result.new_ms)} against a fill's {duration(floor.ref_ms)}, "
            f"{result.new_ms / floor.ref_ms:.3f} times; {result.limit_share:.0%} of the limit"
        )


def main() -> None:
    checks = {"copies": copies, "busy": busy, "slowdown": slowdown, "fill": fill}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=[*checks, "repeats"])
    parser.add_argument("problem", nargs="?", type=Path, default=PAIRWISE)
    options = parser.parse_args()
    if options.check == "repeats":
        repeats(options.problem)
    else:
        with harness.Evaluator(device="cuda:0") as evaluator:
            checks[options.check](evaluator)


if __name__ == "__main__":
    main()
