"""The harness's own format, and KernelBench's: a Python file with `Model` and `get_inputs`."""

import functools
from pathlib import Path

from harness.core.findings import Finding
from harness.core.jobs import Source
from harness.problem import completion
from harness.problem.reading import read_source, solution_code, without_fences
from harness.problem.sizes import sweep
from harness.problem.sizes.workloads import Workload, in_file
from harness.problem.split import reference_half


class ModuleReader:
    def __init__(self, origin: Path | Source, limit_mib: float) -> None:
        self._source, self._limit_mib = read_source(origin, limit_mib), limit_mib
        has_own = "workloads" in self._source.text
        self.workloads = in_file(self.reference(Workload())) if has_own else []

    @functools.cached_property
    def names(self) -> set[str]:
        return sweep.sizes(_reference_text(self._source.text))

    def reference(self, workload: Workload) -> Source:
        text = _reference_text(self._source.text)
        return self._source.replace(text=sweep.apply(workload.values, text))

    def solution(
        self, origin: Path | Source, workload: Workload
    ) -> tuple[Source, dict[Finding, str]]:
        solution = read_source(origin, self._limit_mib)
        code = solution_code(solution)
        markdown = code and solution.path != completion.PATH
        return (
            solution.replace(text=sweep.apply(workload.values, code or solution.text)),
            {Finding.MARKDOWN_FENCES: "the file is Markdown"} if markdown else {},
        )


@functools.lru_cache(maxsize=4)  # A problem's solutions come one after the other.
def _reference_text(text: str) -> str:
    return reference_half(without_fences(text) or text)
