"""The Python API."""

import os
import re
import weakref
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typing_extensions import Self

from harness.core.config import load_config, new_seed
from harness.core.errors import UserError
from harness.core.jobs import Job, Source
from harness.core.records import Key, Outcome, Result
from harness.core.text import one_line
from harness.problem.discovery import INLINE
from harness.problem.planning import JobPlan
from harness.report.rows import frame
from harness.schedule.local import LocalPool
from harness.store import open_run

if TYPE_CHECKING:
    import pandas

Code = str | PathLike[str]
"""A path, or source text. A string is a path if it ends in `.py` and exists, or is one word."""


class Evaluator:
    """Judges solutions with processes that stay warm between calls. Close it when done.

    `config` is a profile's name or a YAML file, and `settings` are laid over it. `jobs` is the
    most builds to run at once. Threads may share one.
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
        self._config = load_config(profile, settings).seeded()
        self._pool = LocalPool(device, None if cache is None else Path(cache), jobs)
        self._finalizer = weakref.finalize(self, self._pool.close)

    def evaluate(self, problem: Code, solution: Code | None = None, **settings: Any) -> Result:
        """With no `solution`, judges the problem's own. `settings` hold for this call alone."""
        ((_, result),) = self.stream([(problem, solution)], **settings)
        return result

    def stream(
        self, pairs: Iterable[tuple[Code, Code | None]], **settings: Any
    ) -> Iterator[tuple[int, Result]]:
        """Yields each result as it ends, with its pair's position. Pairs are read as needed."""
        if not self._finalizer.alive:
            raise UserError("this Evaluator is closed")
        if settings.get("seed", 0) is None:
            settings["seed"] = new_seed()
        names: dict[str, str] = {}  # Solutions may share a name, so they travel by position.

        def jobs() -> Iterator[Job | Outcome]:
            for index, (problem, solution) in enumerate(pairs):
                problem_name, reference = _origin(problem, "problem")
                own = (INLINE, reference) if solution is None else _origin(solution, "solution")
                names[str(index)], origin = own
                entry = JobPlan(Key(problem_name, str(index)), reference, origin)
                yield entry.read(self._config.for_problem(problem_name).changed(settings))

        for outcome in self._pool.run(jobs()):
            index = outcome.result.solution
            yield int(index), outcome.result.replace(solution=names.pop(index))

    def close(self) -> None:
        self._finalizer()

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
    return frame(open_run(Path(path)).results)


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
