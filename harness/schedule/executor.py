"""What the local pool and a cluster have in common."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from harness.core.hardware import Hardware
from harness.core.jobs import Job
from harness.core.records import Outcome


class Executor(Protocol):
    @property
    def hardware(self) -> list[Hardware]: ...

    @property
    def versions(self) -> dict[str, str]: ...

    def run(self, jobs: Iterable[Job | Outcome]) -> Iterator[Outcome]:
        """One outcome for each job, as it ends. An outcome among the jobs is passed on."""

    def close(self) -> None:
        """Ends all work at once."""
