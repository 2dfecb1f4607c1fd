"""One number for a result."""

from harness.core.findings import Finding
from harness.core.records import Result, Status
from harness.core.settings.config import load_config

# A weak problem is the problem's fault, so it is told apart from the other rejections.
REJECTED = [code for code in load_config("strict").base.reject if code is not Finding.WEAK_PROBLEM]
FAULTS = (Status.PROBLEM_ERROR, Status.HARNESS_ERROR)


def score(
    result: Result,
    *,
    failure: float = -1.0,
    correct: float = 1.0,
    speed: float = 1.0,
    cap: float = 4.0,
) -> float | None:
    """`failure`, or else `correct` plus up to `speed`. None where the model is not to blame.

    The share of `speed` is the lower bound of the speedup, over `cap`, so noise earns nothing.
    """
    if result.status in FAULTS or result.status.unrun:
        return None
    if any(code in result.findings for code in REJECTED):
        return failure
    if Finding.WEAK_PROBLEM in result.findings and (
        result.correct or (result.status is Status.REJECTED and "weak_problem" in result.reason)
    ):
        return None
    if not result.correct:
        return failure
    return correct + speed * min(result.speedup_low or 0, cap) / cap
