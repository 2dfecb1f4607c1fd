"""How much of the device's time a slow solution gets."""

from collections.abc import Callable

from harness.core.records import Failure, Status
from harness.core.settings.fields import Settings
from harness.judge.context import Context
from harness.judge.outcome import Doubtful
from harness.judge.solution.client import Candidate

_USUAL_CALLS = 30
_FAR_SLOWER = 5
# A call that takes this share of the timeout leaves too little for an examination.
_SHARES_OF_TIMEOUT = 12
_LEAST_LIMIT_S = 10
_LEAST_TIMES_REFERENCE = 100


def is_too_slow(ref_ms: float, new_ms: float, settings: Settings) -> bool:
    """Whether it is far slower than the reference, and the usual calls would pass the budget."""
    budget_s = settings.slow_budget_s
    far_slower = new_ms > _FAR_SLOWER * ref_ms
    return budget_s is not None and far_slower and _USUAL_CALLS * new_ms > budget_s * 1e3


def slack(ref_ms: float, new_ms: float, settings: Settings) -> float:
    """How many times less precise its speedup may be, for being far slower than the reference."""
    return 1 if settings.slow_budget_s is None else max(new_ms / ref_ms / _FAR_SLOWER, 1)


class Watchdog:
    """Stops a call that is bound to end in a timeout, so that it does not hold up the card.

    It counts only seconds in which the GPU is busy, so a compiler on the host is not stopped.
    """

    def __init__(self, context: Context, candidate: Candidate) -> None:
        self._context, self._candidate = context, candidate
        # With another program on the card, a busy card says nothing about the solution.
        self._armed = not (context.request.alone and context.device.is_shared())

    def for_call(self, ref_ms: float) -> Callable[[], None] | None:
        """What to call after each second of waiting for one call."""
        context = self._context
        share_s = context.settings.timeout_s / _SHARES_OF_TIMEOUT
        limit_s = max(share_s, _LEAST_LIMIT_S, _LEAST_TIMES_REFERENCE * ref_ms / 1e3)
        alone_s = beside_others_s = 0

        def look() -> None:
            nonlocal alone_s, beside_others_s
            if not context.device.is_shared():
                return
            has_company = context.link.has_company()
            alone_s, beside_others_s = alone_s + (not has_company), beside_others_s + has_company
            if alone_s + beside_others_s / 2 >= limit_s:
                self._candidate.stop()
                was_ours = alone_s and (has_company or not context.device.is_shared())
                reason = f"one call kept the GPU busy for over {limit_s:.0f} s (--timeout)"
                raise (Failure if was_ours else Doubtful)(Status.TIMEOUT, reason)

        return look if self._armed and not context.job.kind.is_host else None
