"""What planning needs from a problem, in whichever format it is written."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Protocol

from harness.core.findings import Finding
from harness.core.jobs import Source
from harness.problem.sizes.workloads import Workload


class Reader(Protocol):
    """One problem. Making it, and each of its methods, may raise `Unreadable`."""

    @property
    def names(self) -> Collection[str]:
        """What a workload or a sweep can set."""

    @property
    def workloads(self) -> Sequence[Workload]:
        """The problem's own."""

    def reference(self, workload: Workload) -> Source:
        """A module with `Model` and `get_inputs`."""

    def solution(
        self, origin: Path | Source, workload: Workload
    ) -> tuple[Source, dict[Finding, str]]:
        """A module with `ModelNew`, and what was noticed in reading it."""
