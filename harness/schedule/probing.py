"""Makes a job's probes. Somebody waits for a `harness.check`, so its first one begins at once."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from harness.core.jobs import Job
from harness.judge.history import Attempt, Form
from harness.schedule.attempts import Sizer, first_probe
from harness.schedule.spare_work import SpareWork
from harness.schedule.work import Cancellation


@contextlib.contextmanager
def probing(
    job: Job,
    sizer: Sizer,
    attempt: Callable[[Form, Cancellation], Attempt],
    places: threading.Semaphore,
    cancellation: Cancellation,
) -> Iterator[Callable[[Form], Attempt]]:
    """Gives what makes a probe. An early one takes one of `places`, and ends with the block."""
    early: list[Attempt] = []

    def begin(stop: Cancellation) -> None:
        early.append(attempt(first_probe(job, sizer), stop))

    def finish(form: Form) -> Attempt:
        spare.finish()
        return early.pop() if early and early[0].form == form else attempt(form, cancellation)

    if job.is_check and job.may_be_probed and not job.needs_gpu:  # Triton gets no probe.
        with SpareWork(places, begin) as spare, cancellation.stopping(spare.cancel):
            yield finish
    else:
        yield lambda form: attempt(form, cancellation)
