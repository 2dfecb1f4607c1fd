"""Reads a build's output: what is worth keeping, the first real error, and whose fault it is."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from harness.build.spec import Build
from harness.core.records import Failure, Status

_STEP = r"\[\d+/\d+\] "  # How ninja announces a command.
_LOCATED = re.compile(
    r"^(?P<file>[^\s:(][^:(\n]*)(?:\((?P<nvcc_line>\d+)\)|:(?P<line>\d+)(?::\d+)?): "
    r"(?:fatal |catastrophic )?error[^:\n]*: (?P<message>.*)",
    re.MULTILINE,
)
_UNLOCATED = re.compile(
    r"^.*(?:undefined (?:reference|symbol)|multiple definition|cannot find -l|"
    r"(?:ptxas|nvcc|nvlink)\b.*\b(?:fatal|error) +:|error: |Error: ).*",
    re.MULTILINE,
)
# Headers and libraries that come with a complete toolkit. Others are the solution's invention.
_SYSTEM_FILE = (
    r"(?:cuda|cuda_runtime|cuda_fp16|cuda_bf16|cublas|cublas_v2|cublasLt|cusparse|cusolverDn|cudnn"
    r"|cufft|curand|curand_kernel|nvrtc|omp|Python|crt/\w+)\.h|cub/cub\.cuh|nv/target"
)
_MISSING = re.compile(
    rf"(?:error: |source file \")({_SYSTEM_FILE})(?:: No such file|\")"
    r"|cannot find (-l(?:cuda|cudart|cublas|cublasLt|cusparse|cusolver|cudnn|cufft|curand))\b"
)
_MISMATCH = re.compile(r"unsupported (?:GNU|clang) version|Unsupported gpu architecture.*")
_MACHINE = re.compile(r"No space left on device|Disk quota exceeded|Killed signal terminated")


def worth_keeping(build: Build) -> str:
    """The whole log of a failure. Of a success, the warnings without the commands."""
    return build.log if build.status else re.sub(rf"(?m)^{_STEP}.*\n?", "", build.log).strip()


def diagnose(log: str, files: Mapping[str, str]) -> Failure:
    # Commands and quoted source lines may hold any words at all.
    said = "\n".join(line for line in log.splitlines() if not re.match(rf"\s|{_STEP}", line))
    located = _LOCATED.search(log)
    quoted = located and PurePosixPath(located["file"]).name in files and "#error" in located[0]
    if not quoted:
        if trouble := _MACHINE.search(said):
            return Failure(Status.HARNESS_ERROR, f"the compiler stopped: {trouble[0]}")
        if missing := _MISSING.search(said):
            name = missing[1] or missing[2]
            return Failure(Status.SKIPPED, f"this machine lacks {name}; run doctor")
        if mismatch := _MISMATCH.search(said):
            return Failure(Status.SKIPPED, f"this machine's nvcc says: {mismatch[0]}")
    if located:
        number = int(located["line"] or located["nvcc_line"])
        lines = files.get(located["file"], "").split("\n")
        source = lines[number - 1].strip() if 0 < number <= len(lines) else ""
        reason = f"{located['file']}:{number}: {located['message']}"
        return _error(f"{reason} | {source}" if source else reason, log[located.start() :])
    if other := _UNLOCATED.search(said):
        return _error(other[0], said[other.start() :])
    return _error(said.strip().rpartition("\n")[2] or "the compiler failed", log[-1000:])


def _error(reason: str, output: str) -> Failure:
    lines = re.split(rf"^(?:ninja: |{_STEP})", output, flags=re.MULTILINE)[0].splitlines()
    return Failure(Status.BUILD_ERROR, reason, "\n".join(lines[:16]))
