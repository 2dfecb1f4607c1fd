"""The Python API."""

import contextlib
import functools
import os
import threading
import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, Future, InvalidStateError
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.calls import Calls, Code, Solution, origins
from harness.core.errors import UserError
from harness.core.jobs import Job
from harness.core.records import Key, Outcome, Result
from harness.core.settings.config import load_config
from harness.problem.planning import JobPlan
from harness.process.sandbox import policy
from harness.report.overall import overall
from harness.report.rows import frame
from harness.schedule.opening import open_queue
from harness.schedule.queue import Queue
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
        profile = config if config is None or isinstance(config, str) else Path(config)
        self._config = load_config(profile, settings)
        folder = None if cache is None else Path(cache)
        self._open_queue = functools.partial(open_queue, device, folder, jobs)
        policy.require(self._config.base)
        self._start()

    def submit(self, problem: Code, solution: Solution = None, **settings: Any) -> Future[Result]:
        """Returns at once. Cancelling the future stops the job, even while it runs."""
        _, jobs = self._read(problem, solution, "", settings)
        return _result_of([self._queue().submit(job, threading.get_ident()) for job in jobs], self)

    def stream(
        self, pairs: Iterable[tuple[Code, Solution]], **settings: Any
    ) -> Iterator[tuple[int, Result]]:
        """Yields each result as it ends, with its pair's position. Pairs are read as needed."""
        names: dict[str, str] = {}  # Solutions may share a name, so they travel by position.
        rows: dict[str, dict[Key, Result | None]] = {}

        def jobs() -> Iterator[Job | Outcome]:
            for index, pair in enumerate(pairs):
                names[str(index)], read = self._read(*pair, str(index), settings)
                keys = (one.key if isinstance(one, Job) else one.result.key for one in read)
                rows[str(index)] = dict.fromkeys(keys)
                yield from read

        for outcome in self._queue().run(jobs()):
            index = outcome.result.solution
            rows[index][outcome.result.key] = outcome.result.replace(solution=names[index])
            if all(rows[index].values()):
                del names[index]
                yield int(index), overall(list(filter(None, rows.pop(index).values())))

    def close(self) -> None:
        """Cancels what has not ended."""
        self._finalizer()

    def _start(self) -> None:
        self._pid, self._opened = os.getpid(), self._open_queue()
        self._finalizer = weakref.finalize(self, _close, self._opened, self._pid)

    def _queue(self) -> Queue:
        if not self._finalizer.alive:
            raise UserError("this Evaluator is closed")
        if self._pid != os.getpid():  # A forked child has none of its parent's threads.
            self._start()
        return self._opened

    def _read(
        self, problem: Code, solution: Solution, label: str, settings: Mapping[str, Any]
    ) -> tuple[str, list[Job | Outcome]]:
        """The solution's name, and jobs that go by `label` or else by that name."""
        key, reference, origin = origins(problem, solution)
        plan = JobPlan(key._replace(solution=label or key.solution), reference, origin)
        chosen = self._config.for_solution(key).changed(settings)
        policy.require(chosen)
        return key.solution, plan.read_all(chosen)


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


def _close(queue: Queue, owner: int) -> None:
    if os.getpid() == owner:
        queue.close()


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
