"""How long a stream is held before a timed call, so that the host's launches stay out of its time.

A hold that waited for a release instead would deadlock with a solution that synchronises.
"""

from collections import deque

# A process that has just woken takes 0.1 ms to launch one kernel, and 0.5 ms for a dozen.
_LONGEST_MS = 1.0
_SPARE_TIMES, _SPARE_MS = 1.5, 0.15
# More than the models that take turns in one process: the reference and its baselines.
_REMEMBERED_CALLS = 5


class Hold:
    """Holds are much of a short kernel's sample, so they last only as long as recent calls need."""

    def __init__(self) -> None:
        self._queueing_ms = deque([_LONGEST_MS], maxlen=_REMEMBERED_CALLS)

    @property
    def ms(self) -> float:
        return min(_SPARE_TIMES * max(self._queueing_ms) + _SPARE_MS, _LONGEST_MS)

    def note(self, queueing_ms: float) -> None:
        """The host took this long to queue a call, from its hold to its stop event."""
        self._queueing_ms.append(queueing_ms)
