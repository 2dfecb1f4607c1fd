"""Runs a solution under compute-sanitizer."""

import re

from harness.build.toolchain import Toolchain
from harness.core.records import Failure, Status
from harness.judge.correctness.checker import Checker
from harness.judge.pair import Pair, WeightMatching
from harness.judge.reference import trials

# With PyTorch's pool, an access just outside one tensor would land inside the pool's own memory.
ENVIRONMENT = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
SLOWDOWN = 10

# Kernels that are not the solution's. Vendors' libraries synchronise in ways that look like races.
_NOT_CHECKED = {
    "memcheck": ["2at6native"],
    "racecheck": ["2at6native", "cudnn", "cublas", "cutlass", "xmma", "nvjet"],
}
_REPORT = re.compile(r"^========= ((?:Invalid |Error: |Warning: Race|Malloc/Free|Out-of).*)", re.M)


def launchers(toolchain: Toolchain) -> dict[str, list[str]]:
    return {
        tool: [
            str(toolchain.sanitizer),
            f"--tool={tool}",
            "--report-api-errors=no",
            "--show-backtrace=no",
            "--print-limit=3",
            *(f"--kernel-name-exclude=kns={name}" for name in names),
        ]
        for tool, names in _NOT_CHECKED.items()
    }


def run_under(tool: str, pair: Pair, matching: WeightMatching) -> str | None:
    """Raises `Failure` on a report. Returns why the check could not be made, if it could not."""
    reference, obstacle = pair.reference, None
    try:
        pair.candidate.load()
        pair.construct(matching)
        checker = Checker(reference.settings)
        pair.check(reference.answer(pair.model, trials.FIRST), checker)
        pair.check_varied(3, checker, guarded=False)
    except Failure as failure:
        obstacle = f"{tool}: {failure.reason}"
    pair.candidate.finish(limit_s=30)
    read_report(tool, pair.candidate.log())
    return obstacle


def read_report(tool: str, log: str) -> None:
    if report := _REPORT.search(log):
        lines = [line.strip("= ") for line in log[report.start() :].splitlines()[:12]]
        raise Failure(Status.WRONG, f"{tool}: {' '.join(lines[:2])}", "\n".join(lines))
