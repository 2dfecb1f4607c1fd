"""Runs a solution under compute-sanitizer."""

import re
from collections.abc import Sequence
from dataclasses import replace

from harness.core.errors import MachineFault
from harness.core.findings import Finding
from harness.core.jobs import Source
from harness.core.records import Failure, Kernel, Status
from harness.judge.comparison.checker import Checker
from harness.judge.context import Context, start_candidate
from harness.judge.correctness.trials import later_trials
from harness.judge.outcome import Evidence
from harness.judge.pair import Pair
from harness.judge.reference import trials
from harness.judge.solution.loading import load_problem, load_solution
from harness.runtime.protocol import WeightMatching

# With PyTorch's pool, an access just outside one tensor would land inside the pool's own memory.
_ENVIRONMENT = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
_SLOWDOWN = 10
_PYTORCH = "2at6native"
# Vendors' libraries synchronise in ways that look like races.
_VENDORS = ("cudnn", "cublas", "cutlass", "xmma", "nvjet")
_REPORT = re.compile(
    r"^========= (?:Invalid __|Malloc/Free|Out-of"
    r"|(?:Error|Warning): (?:Potential .* hazard|Race )).*",
    re.M,
)
_TOOL_ERROR = re.compile(r"^========= ((?:Internal Sanitizer )?Error: .*)", re.M)


def sanitize(context: Context, matching: WeightMatching, kernels: Sequence[Kernel]) -> Evidence:
    """Raises `Failure` if a tool reports a fault. `kernels` are those of the solution's profile."""
    program = context.setup.toolchain.sanitizer
    if context.job.kind.is_host or not program:
        missing = "GPU" if context.job.kind.is_host else "compute-sanitizer"
        return Evidence({Finding.NOT_SANITIZED: f"there is no {missing}"})
    evidence = Evidence()
    excluded = {"memcheck": [], "racecheck": vendor_names(kernels, context.job.solution)}
    for tool, names in excluded.items():
        launcher = [str(program), f"--tool={tool}", "--report-api-errors=no"]
        launcher += ["--show-backtrace=no", "--print-limit=3"]
        launcher += [f"--kernel-name-exclude=kns={name}" for name in (_PYTORCH, *names)]
        if obstacle := _run_under(tool, launcher, context, matching):
            evidence |= Evidence({Finding.NOT_SANITIZED: f"{tool}: {obstacle}"})
    return evidence


def vendor_names(kernels: Sequence[Kernel], solution: Source) -> list[str]:
    """Parts of names by which to skip the vendors' kernels, and none of the solution's."""
    written = set(re.findall(r"\w+", "\n".join([solution.text, *solution.companions.values()])))
    words = {
        kernel.name: set(re.findall(r"\w+", kernel.name.partition("(")[0])) for kernel in kernels
    }
    own = {word for k in kernels if k.own for word in words[k.name] & written}
    taken = [vendor for vendor in _VENDORS if any(vendor in word for word in own)]
    others = {word for k in kernels for word in words[k.name] - written}
    exact = [word for word in sorted(others) if any(v in word and v != word for v in taken)]
    return [vendor for vendor in _VENDORS if vendor not in taken] + exact


def read_report(tool: str, log: str) -> str | None:
    """Raises `Failure` on a fault in a kernel. Returns the tool's own error, if it had one."""
    if report := _REPORT.search(log):
        lines = [line.strip("= ") for line in log[report.start() :].splitlines()[:12]]
        raise Failure(Status.WRONG, f"{tool}: {' '.join(lines[:2])}", "\n".join(lines))
    return error[1] if (error := _TOOL_ERROR.search(log)) else None


def _run_under(
    tool: str, launcher: list[str], context: Context, matching: WeightMatching
) -> str | None:
    """Returns why the check could not be made, if it could not."""
    job, obstacle = context.job, None
    job = job.replace(
        settings=job.settings.replace(timeout_s=min(job.settings.timeout_s * _SLOWDOWN, 1e6))
    )
    environment = context.request.candidate_environment | _ENVIRONMENT
    request = context.request.replace(job=job, candidate_environment=environment)
    with start_candidate(context.spawner, context.link, request, launcher) as candidate:
        pair, checker = Pair(replace(context, request=request), candidate), Checker(job.settings)
        try:
            load_problem(candidate, job)
            load_solution(candidate, job)
            pair.construct(matching)
            with context.link.using("shared"):
                pair.check(context.reference.expect(pair.model, trials.FIRST), checker)
                later_trials(pair, checker, trials.later_trials(3), may_postpone=False, watch=None)
        except Failure as failure:
            obstacle = failure.reason
        except MachineFault as fault:  # The tool itself would not start.
            obstacle = str(fault)
        candidate.finish(limit_s=30)
        pair.transport.release()
        return read_report(tool, candidate.log()) or obstacle
