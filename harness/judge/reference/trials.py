"""Which inputs a solution is tried on."""

from dataclasses import dataclass
from typing import Literal

from harness.core.jobs import digest
from harness.problem.draws import Shapes

Change = Literal["negated", "rescaled", "mixed signs", "uneven", "small", "shuffled"]
"""How drawn inputs are altered. `changes.py` has each."""

_CORNERS: dict[int, Shapes] = {3: "awkward", 5: "largest"}


@dataclass(frozen=True)
class Trial:
    name: str
    shapes: Shapes = "nominal"
    changes: tuple[Change, ...] = ()

    def seed(self, job_seed: int | None, purpose: str) -> int:
        """A one-way hash: the seeds that a candidate is given lead to no other."""
        return int(digest(job_seed, self.name, purpose)[:15], 16)


FIRST = Trial("trial 1")


def later_trials(count: int) -> list[Trial]:
    """Those after the first, up to `count` in all."""
    return [Trial(f"trial {n}", _CORNERS.get(n, "drawn")) for n in range(2, count + 1)]
