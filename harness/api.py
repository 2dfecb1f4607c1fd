"""The Python API."""

import contextlib
import threading
import warnings
from concurrent.futures import CancelledError, Future, InvalidStateError
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.calls import Calls, Code, Solution, origins
from harness.core.settings.config import load_config
from harness.problem.planning import JobPlan
from harness.process.sandbox import means
from harness.report.overall import overall
from harness.report.rows import frame
from harness.results import Outcome, Result
from harness.schedule.opening import KeptQueue
from harness.store import open_run

if TYPE_CHECKING:
    import pandas


class Evaluator(Calls):
    """Judges solutions with processes that stay warm between calls. Close it when done.

    `config` is a profile's name or a YAML file, and `settings` are laid over it. `jobs` is the
    most builds to run at once. Threads may share one, and then take turns on all its devices.
    In every method, `settings` hold for that call alone.
    """

    def __init__(
        self,
        *,
        device: str = "auto",
        config: str | PathLike[str] | None = None,
        cache: str | PathLike[str] | None = None,
        jobs: int | None = None,
        **settings: Any,
    ) -> None:
        self._config = load_config(config, settings)
        means.require(self._config.base)
        self._queue = KeptQueue(device, cache, jobs)

    def submit(self, problem: Code, solution: Solution = None, **settings: Any) -> Future[Result]:
        """Returns at once. Cancelling the future stops the job, even while it runs."""
        key, reference, origin = origins(problem, solution)
        plan = JobPlan(key, reference, origin, self._config.chosen_for(key).union(settings))
        chosen = self._config.for_solution(key).changed(settings)
        means.require(chosen)
        queue, caller = self._queue.get(), threading.get_ident()
        return _result_of([queue.submit(job, caller) for job in plan.read_all(chosen)], self)

    def close(self) -> None:
        """Cancels what has not ended."""
        self._queue.close()

    def _ahead(self) -> int:
        return self._queue.get().window


def evaluate(problem: Code, solution: Solution = None, **options: Any) -> Result:
    """Judge one solution. `options` are those of `Evaluator`, which is quicker for many."""
    with Evaluator(**options) as evaluator:
        return evaluator.evaluate(problem, solution)


def load_run(path: str | PathLike[str]) -> "pandas.DataFrame":
    """A run folder's results, in the columns of `results.csv`."""
    run = open_run(Path(path))
    for gap in run.gaps:
        warnings.warn(gap, stacklevel=2)
    return frame(run.results)


def _result_of(jobs: list[Future[Outcome]], evaluator: Evaluator) -> Future[Result]:
    """Cancelling any of the futures cancels the others."""
    result: Future[Result] = Future()

    def pass_on(job: Future[Outcome], kept_alive: Evaluator = evaluator) -> None:
        with contextlib.suppress(InvalidStateError, CancelledError):
            if job.cancelled():
                result.cancel()
            elif all(one.done() for one in jobs):
                result.set_result(overall([one.result().result for one in jobs]))

    def pass_back(_: object) -> None:
        if result.cancelled():
            result.set_running_or_notify_cancel()  # Or `wait` would not see that it is done.
            for job in jobs:
                job.cancel()

    result.add_done_callback(pass_back)
    for job in jobs:
        job.add_done_callback(pass_on)
    return result
