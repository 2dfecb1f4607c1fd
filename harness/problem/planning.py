"""Turns a suite into jobs. Files are read one job at a time, so a large run stays small."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from harness.core.config import Config
from harness.core.errors import UserError, suggest
from harness.core.findings import Finding
from harness.core.jobs import Job, Source
from harness.core.records import Key, Outcome, Result, Status
from harness.core.settings import Settings
from harness.core.text import printable
from harness.problem import completion, sweep
from harness.problem.discovery import Suite
from harness.problem.reading import TooLarge, Unreadable, read_source, solution_code, without_fences
from harness.problem.split import reference_half


@dataclass(frozen=True)
class JobPlan:
    """A solution that is to be judged."""

    key: Key
    problem: Path | Source
    solution: Path | Source
    point: sweep.Point = field(default_factory=dict)

    def read(self, settings: Settings) -> Job | Outcome:
        """The job, or the outcome already if a file cannot be read."""
        limit_mib = settings.source_limit_mib
        try:
            reference = read_reference(self.problem, limit_mib)
        except Unreadable as error:
            return self._refused(Status.PROBLEM_ERROR, error)
        try:
            solution = read_source(self.solution, limit_mib)
            code = solution_code(solution)
        except Unreadable as error:
            status = Status.REJECTED if isinstance(error, TooLarge) else Status.BUILD_ERROR
            return self._refused(status, error)
        markdown = code and solution.path != completion.PATH
        return Job(
            key=self.key,
            reference=reference.replace(text=sweep.apply(self.point, reference.text)),
            solution=solution.replace(text=sweep.apply(self.point, code or solution.text)),
            paired=self.solution == self.problem,
            settings=settings,
            findings={Finding.MARKDOWN_FENCES: "the file is Markdown"} if markdown else {},
        )

    def _refused(self, status: Status, error: Unreadable) -> Outcome:
        path = self.solution.path if isinstance(self.solution, Source) else str(self.solution)
        reason = printable(str(error))
        fields = {"status": status, "reason": reason, "path": printable(path)}
        return Outcome(result=Result.model_validate(self.key._asdict() | fields))


def read_reference(problem: Path | Source, limit_mib: float) -> Source:
    source = read_source(problem, limit_mib)
    return source.replace(text=_reference_text(source.text))


@functools.lru_cache(maxsize=4)  # A problem's solutions come one after the other.
def _reference_text(text: str) -> str:
    return reference_half(without_fences(text) or text)


def plan(suite: Suite, config: Config, swept: sweep.Sweep) -> list[JobPlan]:
    texts = dict(_texts(suite, config)) if swept else {}
    known = {size for text in texts.values() for size in sweep.sizes(text)}
    if unknown := [name for name in swept if name not in known]:
        hint = suggest(unknown[0], known)
        raise UserError(f"--sweep: no problem has a module-level size '{unknown[0]}'{hint}")
    entries = []
    for problem in suite.problems:
        for point in sweep.points(swept, texts.get(problem.name, "")):
            for name, path in problem.solutions.items():
                key = Key(problem.name, name, sweep.label(point))
                entries.append(JobPlan(key, problem.path, path, point))
    return entries


def _texts(suite: Suite, config: Config) -> Iterator[tuple[str, str]]:
    for problem in suite.problems:
        limit_mib = config.for_problem(problem.name).source_limit_mib
        with contextlib.suppress(Unreadable):
            yield problem.name, read_reference(problem.path, limit_mib).text
