"""When a result may be due to the job's neighbours on the device, and cannot be left to stand."""

from harness.core.findings import Finding
from harness.core.jobs import Job
from harness.core.records import Result, Status
from harness.judge.protocol import Judged
from harness.schedule.sharing import Seat

# A failure is in doubt if neighbours ran beside the job for this share of its time limit.
_DOUBTFUL_SHARE = 0.1
# So is a speedup whose upper bound is this many times its lower: a neighbour's start can stall it.
_DOUBTFUL_SPREAD = 1.5
# Without stalls, a slow solution's median call takes at most this many times its quickest.
_STEADY = 1.1
# About what it costs the other jobs to empty a card for one, and to fill it again.
_EMPTYING_S = 8


class Doubts:
    """Of one device."""

    def __init__(self) -> None:
        # Whether another program is known to use the card. Judging alone cannot cure that.
        self._has_outsider = False

    def is_in_doubt(self, judged: Judged, seat: Seat, job: Job) -> bool:
        """Call it once for each result: it also learns whether another program uses the card."""
        result = judged.outcome.result
        is_shared = Finding.GPU_SHARED in result.findings
        if seat.alone:
            self._has_outsider = is_shared
            return False
        self._has_outsider &= is_shared or not result.passed
        # These are the results that running out of time can give.
        failed = (
            result.status in (Status.TIMEOUT, Status.PROBLEM_ERROR)
            or Finding.FRAGILE in result.findings
        )
        is_disturbed = (
            _is_vague(result)
            or Finding.GPU_FULL in result.findings
            or (is_shared and not self._has_outsider)
        )
        return (
            judged.doubtful
            or (judged.short_of_memory and not seat.has_all_memory)
            or (is_disturbed and seat.had_company)
            or (failed and seat.beside_others_s > _DOUBTFUL_SHARE * job.settings.timeout_s)
        )


def _is_vague(result: Result) -> bool:
    """A far slower solution needs no narrow interval, but its few calls must not be stalls.

    A call that allocates waits for the driver, which a neighbour's start holds for a random time.
    """
    if Finding.FEW_CALLS in result.findings and result.timing:
        usual_ms, least_ms = result.new_ms or 0, min(result.timing.new_ms)
        kernels_ms = result.profile.busy_ms if result.profile else 0
        return usual_ms > 2 * kernels_ms and usual_ms > _STEADY * least_ms
    return (result.speedup_high or 0) > _DOUBTFUL_SPREAD * (result.speedup_low or 0)


def is_worth_repeating(seat: Seat) -> bool:
    """Whether to try beside others once more. What a neighbour did has usually passed by then."""
    return seat.had_company and seat.seconds["shared"] + seat.seconds["exclusive"] < _EMPTYING_S
