"""Reads a solution's builds for what they say about its verdict."""

from collections.abc import Collection

from harness.build.spec import Build
from harness.candidate.protocol import Returned
from harness.core.findings import Finding
from harness.core.records import Failure, Status


def unrunnable(builds: Collection[Build], gpu: bool) -> Failure | None:
    """The verdict if this machine cannot run what the solution wanted built.

    It holds even where the solution catches the error and lets PyTorch do the work.
    """
    for build in builds:
        if build.status is Status.SKIPPED:
            return build.failure()
    if gpu or not any(build.with_cuda for build in builds):
        return None
    failed = (build.failure() for build in builds if build.status)
    return next(failed, Failure(Status.BUILT, "it compiles; running it needs a GPU"))


def root_cause(failure: Failure, builds: Collection[Build], gpu: bool) -> Failure:
    """An exception that follows a failed build is that build's failure."""
    failed = [build for build in builds if build.status]
    if failure.status is Status.SKIPPED or (failed and failure.status is Status.RUNTIME_ERROR):
        return unrunnable(builds, gpu) or (failed[0].failure() if failed else failure)
    return failure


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
