"""Why a solution failed, in terms that many failures share."""

import re

from harness.core.records import Result, Status

UNJUDGED = (Status.BUILT, Status.SKIPPED, Status.PROBLEM_ERROR, Status.HARNESS_ERROR)
"""These leave it open whether the solution is right."""

_NOT_COMPILED = (Status.BUILD_ERROR, Status.SKIPPED, Status.PROBLEM_ERROR, Status.HARNESS_ERROR)
_ON_IMPORT = re.compile(r'\s*File ".*", line \d+, in <module>')
_EXCEPTION = re.compile(r"(?:^|:\d+: )(\w*(?:Error|Exception|Exit|Interrupt))(?:: |$)")
# The first that is found in a reason names its cause. They only sort failures, and judge nothing.
_KNOWN = {
    Status.BUILD_ERROR: {
        r"^(?:.*?:\d+: )?(?:Syntax|Indentation|Tab)Error": "Python syntax error",
        r"defines no ModelNew": "no ModelNew",
        r"^compiler error|\.(?:cu|cuh|cpp|cc|c|h|hpp):\d+: ": "compiler error",
        r"undefined (?:reference|symbol)|multiple definition": "linker error",
    },
    Status.RUNTIME_ERROR: {
        r"illegal memory access|illegal address|misaligned address": "illegal memory access",
        r"CUDA error|CUDA_ERROR|launch failed|CUBLAS_STATUS|CUDNN_STATUS": "CUDA error",
    },
    Status.WRONG: {
        r"never written": "NaN or unwritten output",
        r"differs in \d+ of": "wrong values",
        r"output\S* is .*, expected |and the reference returns": "wrong shape or type",
    },
}


def exception_name(result: Result) -> str:
    """Of the exception that ended it, if one did."""
    found = _EXCEPTION.search(result.reason)
    return found[1] if found else ""


def compiled(result: Result) -> bool:
    """As KernelBench means it: the file could be imported, and its builds succeeded."""
    on_import = result.status is Status.RUNTIME_ERROR and _ON_IMPORT.match(result.detail)
    in_build = result.status is Status.TIMEOUT and "build_timeout_s" in result.reason
    return result.status not in _NOT_COMPILED and not (on_import or in_build)


def cause(result: Result) -> str:
    """Empty for a solution that is correct."""
    if result.correct:
        return ""
    for pattern, name in _KNOWN.get(result.status, {}).items():
        if re.search(pattern, result.reason):
            return name
    raised = result.status in (Status.BUILD_ERROR, Status.RUNTIME_ERROR) and exception_name(result)
    if raised:
        return raised
    words = "built, not run" if result.status is Status.BUILT else result.status.replace("_", " ")
    return f"{words}, other" if result.status in _KNOWN else words
