"""Whether time for each solution and the parent's memory stay level through a long run.

python benchmarks/scale.py [--count N] [--device DEVICE]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

PROBLEM = """
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return 2 * x
def get_inputs():
    return [torch.randn(1024)]
"""
SOLUTION = """
class ModelNew(torch.nn.Module):
    def forward(self, x):
        return x + x  # Number {}.
"""
STRETCH = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in ("problems", "solutions/double"):
            Path(folder, name).mkdir(parents=True)
        Path(folder, "problems/double.py").write_text(PROBLEM)
        for number in range(options.count):
            Path(folder, f"solutions/double/{number}.py").write_text(SOLUTION.format(number))
        run = ["harness", f"{folder}/problems", "--out", f"{folder}/out", "--config", "ci"]
        command = [sys.executable, "-m", *run, "--device", options.device]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as parent:
            assert parent.stdout
            ended, began = 0, time.perf_counter()
            for line in parent.stdout:
                if line.startswith("Judging"):
                    began = time.perf_counter()
                elif line[0].isdigit():
                    print(line, end="")
                elif line.startswith("[") and (ended := ended + 1) % STRETCH == 0:
                    each_s = (time.perf_counter() - began) / STRETCH
                    mib = psutil.Process(parent.pid).memory_info().rss / 2**20
                    print(f"to {ended:5}: {each_s:.3f} s each, parent at {mib:.1f} MiB", flush=True)
                    began = time.perf_counter()


if __name__ == "__main__":
    main()
