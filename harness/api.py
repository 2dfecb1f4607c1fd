"""The Python API."""

import contextlib
import functools
import os
import re
import threading
import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, InvalidStateError
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typing_extensions import Self

from harness.core.config import load_config
from harness.core.errors import UserError
from harness.core.jobs import Job, Source
from harness.core.records import Key, Outcome, Result
from harness.core.text import one_line
from harness.problem.discovery import INLINE
from harness.problem.planning import JobPlan
from harness.process.sandbox import policy
from harness.report.rows import frame
from harness.schedule.opening import open_queue
from harness.schedule.queue import Queue
from harness.store import open_run

if TYPE_CHECKING:
    import pandas

Code = str | PathLike[str]
"""A path, or source text. A string is a path if it ends in `.py` and exists, or is one word."""


class Evaluator:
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

    def evaluate(self, problem: Code, solution: Code | None = None, **settings: Any) -> Result:
        """With no `solution`, judges the problem's own."""
        future = self.submit(problem, solution, **settings)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C, the job must not run on.

    def submit(
        self, problem: Code, solution: Code | None = None, **settings: Any
    ) -> Future[Result]:
        """Returns at once. Cancelling the future stops the job, even while it runs."""
        _, job = self._read(problem, solution, "", settings)
        return _result_of(self._queue().submit(job, threading.get_ident()), self)

    def stream(
        self, pairs: Iterable[tuple[Code, Code | None]], **settings: Any
    ) -> Iterator[tuple[int, Result]]:
        """Yields each result as it ends, with its pair's position. Pairs are read as needed."""
        names: dict[str, str] = {}  # Solutions may share a name, so they travel by position.

        def jobs() -> Iterator[Job | Outcome]:
            for index, pair in enumerate(pairs):
                names[str(index)], job = self._read(*pair, str(index), settings)
                yield job

        for outcome in self._queue().run(jobs()):
            index = outcome.result.solution
            yield int(index), outcome.result.replace(solution=names.pop(index))

    def map(self, pairs: Iterable[tuple[Code, Code | None]], **settings: Any) -> list[Result]:
        """The results, in the order of the pairs."""
        found = dict(self.stream(pairs, **settings))
        return [found[index] for index in range(len(found))]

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
        self, problem: Code, solution: Code | None, label: str, settings: Mapping[str, Any]
    ) -> tuple[str, Job | Outcome]:
        """The solution's name, and a job that goes by `label` or else by that name."""
        problem_name, reference = _origin(problem, "problem")
        name, origin = (INLINE, reference) if solution is None else _origin(solution, "solution")
        plan = JobPlan(Key(problem_name, label or name), reference, origin)
        chosen = self._config.for_solution(Key(problem_name, name)).changed(settings)
        policy.require(chosen)
        return name, plan.read(chosen)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def evaluate(problem: Code, solution: Code | None = None, **options: Any) -> Result:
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


def _result_of(job: Future[Outcome], evaluator: Evaluator) -> Future[Result]:
    """Cancelling either future cancels the other."""
    result: Future[Result] = Future()

    def pass_on(_: object, kept_alive: Evaluator = evaluator) -> None:
        with contextlib.suppress(InvalidStateError):
            result.cancel() if job.cancelled() else result.set_result(job.result().result)

    def pass_back(_: object) -> None:
        if result.cancelled():
            result.set_running_or_notify_cancel()  # Or `wait` would not see that it is done.
            job.cancel()

    result.add_done_callback(pass_back)
    job.add_done_callback(pass_on)
    return result


def _origin(code: Code, unnamed: str) -> tuple[str, Path | Source]:
    if isinstance(code, str) and not _is_path(code):
        text = code.encode(errors="replace").decode()
        return unnamed, Source(path=f"<{unnamed}>", text=text)
    path = Path(code)
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    return one_line(path.stem), path


def _is_path(code: str) -> bool:
    if not code.endswith(".py"):
        return False
    # Unlike Path's, this test never raises on a name that is too long.
    return os.path.isfile(code) or re.fullmatch(r"\S{1,255}", code) is not None  # noqa: PTH113
