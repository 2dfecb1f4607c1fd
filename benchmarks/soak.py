"""Does the server lose a result, or leak, under many clients and one `kill -9`?

    python benchmarks/soak.py [--submissions 2000] [--clients 64] [--device cpu]

It starts its own server on loopback. Every submission is different, and has a known right status.
A quarter of the way through, the server is killed and started again on the same folder. Its memory,
descriptors and processes are then counted at rest, at the half and at the end.
"""

import argparse
import contextlib
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import psutil

import harness

PROBLEM = """
import torch
class Model(torch.nn.Module):
    def forward(self, x): return 2 * x
def get_inputs(): return [torch.randn(64)]
def get_init_inputs(): return []
"""
SOLUTION = """```python
import os, time, torch
class ModelNew(torch.nn.Module):
    def forward(self, x): return {}
```"""
SETTINGS: dict[str, Any] = {"timing": False, "trials": 2, "extra_trials": False, "log_limit_mib": 1}
# Python's allocator keeps some of what it has used, and the run folder's index grows by design.
MOST_GROWTH_MIB = 16


class Kind(NamedTuple):
    share: int
    answer: str
    status: str


KINDS = {
    "no code": Kind(40, "<think>Let me see", "build_error"),
    "syntax error": Kind(32, SOLUTION.format("x +"), "build_error"),
    "right": Kind(8, SOLUTION.format("x + x"), "correct"),
    "wrong": Kind(6, SOLUTION.format("x"), "wrong"),
    "raises": Kind(4, SOLUTION.format("x.nothing"), "runtime_error"),
    "crashes": Kind(4, SOLUTION.format("os.abort()"), "runtime_error"),
    "leaves a child": Kind(2, SOLUTION.format("x if os.fork() else time.sleep(600)"), "wrong"),
    "hangs": Kind(2, SOLUTION.format("time.sleep(600)"), "timeout"),
    "floods": Kind(2, SOLUTION.format("[print('x' * 9999) for _ in range(9999)]"), "rejected"),
}


class Held(NamedTuple):
    memory_mib: int
    descriptors: int
    processes: int


class Server:
    def __init__(self, folder: Path, device: str, port: int = 0) -> None:
        options = ["--device", device, "--out", str(folder), "--port", str(port), "--queue", "48"]
        command = [sys.executable, "-m", "harness", "serve", *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        found = re.search(r"http://\S+:(\d+)", self.process.stdout.readline())
        assert found, "the server did not start"
        self.url, self.port = found[0], int(found[1])

    def family(self) -> list[psutil.Process]:
        root = psutil.Process(self.process.pid)
        return [root, *root.children(recursive=True)]

    def at_rest(self) -> Held:
        time.sleep(3)
        root, *others = self.family()
        return Held(root.memory_info().rss >> 20, root.num_fds(), len(others))


def send(url: str, numbers: range) -> list[tuple[str, harness.Result]]:
    """One client's submissions, one after the other."""
    results = []
    with harness.Client(url, wait_s=1800, **SETTINGS) as client:
        for number in numbers:
            shares = [kind.share for kind in KINDS.values()]
            (name,) = random.Random(number).choices(list(KINDS), shares)
            answer = harness.Completion(f"Answer {number}.\n{KINDS[name].answer}")
            limit_s = 1 if name == "hangs" else 120
            results.append((name, client.evaluate(PROBLEM, answer, timeout_s=limit_s)))
    return results


def stored(folder: Path) -> list[dict[str, str]]:
    lines = (folder / "results.jsonl").read_text().split("\n")[:-1]
    return [json.loads(line) for line in lines]


def survivors(processes: list[psutil.Process]) -> int:
    return sum(one.status() != psutil.STATUS_ZOMBIE for one in psutil.wait_procs(processes, 30)[1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--submissions", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    total, clients, began = options.submissions, options.clients, time.monotonic()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "run"
        threads = stack.enter_context(ThreadPoolExecutor(clients))
        server = Server(folder, options.device)
        stack.callback(lambda: server.process.kill())

        def start(first: int, end: int) -> list[Future[list[tuple[str, harness.Result]]]]:
            shares = (range(first + client, end, clients) for client in range(clients))
            return [threads.submit(send, server.url, share) for share in shares]

        first_half = start(0, total // 2)
        while len(stored(folder)) < total // 4 and wait(first_half, timeout=0.2).not_done:
            pass
        killed = server.family()
        server.process.kill()
        before = {one["solution"]: one["status"] for one in stored(folder)}
        server.process.wait()
        left = survivors(killed[1:])
        server = Server(folder, options.device, server.port)
        results = [result for client in first_half for result in client.result()]
        halfway = server.at_rest()
        results += [result for client in start(total // 2, total) for result in client.result()]
        end = server.at_rest()

        with httpx.Client(base_url=server.url, trust_env=False) as http:
            served = {key: http.get(f"/v1/jobs/{key}").json().get("result") for key in before}
        family = server.family()
        server.process.terminate()
        status = server.process.wait(60)
        left += survivors(family[1:])
        kept = len({one["solution"] for one in stored(folder)})

    mistaken = [(name, result) for name, result in results if result.status != KINDS[name].status]
    for name, result in mistaken[:10]:
        print(f"{name}: {result.status}: {result.reason}")
    print(f"{len(results)} results in {time.monotonic() - began:.0f} s from {clients} clients")
    print(
        dict(Counter(name for name, _ in results)),
        f"halfway: {halfway}",
        f"at the end: {end}",
        sep="\n",
    )
    faults = {
        "wrong statuses": len(mistaken),
        "missing from the run folder": total - kept,
        f"lost of the {len(before)} before the kill": sum(
            not result or result["status"] != before[key] for key, result in served.items()
        ),
        "processes that outlived a server": left,
        "more processes": max(end.processes - halfway.processes, 0),
        "more descriptors": max(end.descriptors - halfway.descriptors, 0),
        "MiB past the allowed growth": max(
            end.memory_mib - halfway.memory_mib - MOST_GROWTH_MIB, 0
        ),
        "exit status": status,
    }
    for name, count in faults.items():
        print(f"{name}: {count}")
    return int(any(faults.values()))


if __name__ == "__main__":
    sys.exit(main())
