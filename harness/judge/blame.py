"""Reads a solution's builds for what they say about its verdict."""

import ast
from collections.abc import Collection

from harness.build.spec import Build
from harness.candidate.protocol import Returned
from harness.findings import Finding
from harness.problem.split import parse
from harness.records import Status, Verdict


def gpu_parts(text: str) -> set[str]:
    """What the source has that only a GPU runs: `Triton`, `CUDA`, both or neither.

    This decides between `skipped` and a verdict on the CPU, and accuses no one.
    """
    parts = set()
    for node in ast.walk(parse(text)):
        decorators = map(ast.unparse, getattr(node, "decorator_list", []))
        if any(decorator.startswith("triton.") for decorator in decorators):
            parts.add("Triton")
        if isinstance(node, ast.keyword) and node.arg == "cuda_sources":
            is_empty = ast.unparse(node.value) in ("None", "[]", "''")
            parts |= set() if is_empty else {"CUDA"}
    return parts


def unrunnable(builds: Collection[Build], gpu: bool) -> Verdict | None:
    """The verdict if this machine cannot run what the solution wanted built.

    It holds even where the solution catches the error and lets PyTorch do the work.
    """
    for build in builds:
        if build.status is Status.SKIPPED:
            return build.verdict()
    if gpu or not any(build.with_cuda for build in builds):
        return None
    failed = (build.verdict() for build in builds if build.status)
    return next(failed, Verdict(Status.BUILT, "it compiles; running it needs a GPU"))


def root_cause(verdict: Verdict, builds: Collection[Build], gpu: bool) -> Verdict:
    """An exception that follows a failed build is that build's failure."""
    failed = [build for build in builds if build.status]
    if verdict.status is Status.SKIPPED or (failed and verdict.status is Status.RUNTIME_ERROR):
        return unrunnable(builds, gpu) or (failed[0].verdict() if failed else verdict)
    return verdict


def what_ran(profiled: Returned, builds: Collection[Build]) -> dict[Finding, str]:
    found = {}
    built = [build for build in builds if not build.status]
    if unused := [build.name for build in built if build.key not in profiled.called]:
        found[Finding.EXTENSION_UNUSED] = f"{', '.join(unused)} is never called"
    kernels = profiled.profile.kernels if profiled.profile else []
    # An empty profile may only mean that the profiler is not allowed on this machine.
    own = any(kernel.own for kernel in kernels) if kernels else bool(profiled.called)
    # C++ that fetches its inputs from the GPU works where no profile of the GPU shows it.
    fetches = any("DtoH" in kernel.name for kernel in kernels)
    if not own and not (
        fetches and any(b.key in profiled.called and not b.with_cuda for b in built)
    ):
        found[Finding.NO_CUSTOM_KERNEL] = "every kernel that ran is PyTorch's"
    return found
