"""One reader for each format of problem. All give the judge a `Model` and a `ModelNew`."""

from pathlib import Path

from harness.core.jobs import Source
from harness.problem.formats.module import ModuleReader
from harness.problem.formats.reader import Reader


def open_problem(origin: Path | Source, limit_mib: float) -> Reader:
    """Raises `Unreadable`."""
    return ModuleReader(origin, limit_mib)
