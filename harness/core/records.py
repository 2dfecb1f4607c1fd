"""Data that travels, and the measurements that a result holds."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from typing_extensions import Self

from harness.core import stats
from harness.core.text import abridged, one_line

Line = Annotated[str, AfterValidator(one_line)]
Excerpt = Annotated[str, AfterValidator(lambda text: abridged(text, 3000))]
Milliseconds = Annotated[float, Field(ge=1e-9, le=1e9)]
Samples = Annotated[list[Milliseconds], Field(min_length=1)]
RepeatedSamples = Annotated[list[Milliseconds], Field(min_length=2)]
Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[int, Field(ge=0, le=1 << 40)]


class Record(BaseModel):
    """Immutable data that travels as JSON, to a file or to another process."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")

    def replace(self, **changes: object) -> Self:
        return type(self)(
            **({name: getattr(self, name) for name in self.model_fields_set} | changes)
        )


class Key(NamedTuple):
    """What a result is about. A run holds one result for each key."""

    problem: str
    solution: str
    sweep: str = ""

    @property
    def case(self) -> str:
        """The problem, at its workload or its point in a sweep."""
        return f"{self.problem}[{self.sweep}]" if self.sweep else self.problem

    def matches(self, globs: Iterable[str]) -> bool:
        """Whether a glob names the problem, or `problem/solution`."""
        names = (self.problem, f"{self.problem}/{self.solution}", str(self))
        return any(name == glob or fnmatchcase(name, glob) for glob in globs for name in names)

    def __str__(self) -> str:
        return f"{self.case}/{self.solution}"


class Clock(Record):
    """How times were taken. Times from different clocks are never compared."""

    timer: str
    l2: Literal["cold", "warm"]
    resolution_ms: float
    bias: float
    """The relative difference that two processes can show on identical work."""

    @property
    def method(self) -> str:
        return f"{self.timer}, {self.l2} L2"


class Timing(Record):
    """Raw samples. Those at one index were taken one after the other, on the same inputs.

    A slow solution has only the first.
    """

    clock: Clock
    ref_ms: RepeatedSamples
    new_ms: Samples
    ref_host_ms: RepeatedSamples
    new_host_ms: Samples
    baselines_ms: dict[str, RepeatedSamples] = {}

    def over(self, baseline_ms: list[float]) -> stats.Interval:
        return stats.speedup(baseline_ms, self.new_ms, self.clock.resolution_ms, self.clock.bias)

    @cached_property
    def speedup(self) -> stats.Interval:
        return self.over(self.ref_ms)

    @cached_property
    def baseline_speedups(self) -> dict[str, stats.Interval]:
        return {name: self.over(times_ms) for name, times_ms in self.baselines_ms.items()}


class Launch(Record):
    """How a kernel's longest launch was laid out on the card."""

    grid: tuple[Amount, Amount, Amount]
    block: tuple[Amount, Amount, Amount]
    registers: Amount
    shared_bytes: Amount
    spill_bytes: Amount | None = None
    """For each thread. None if its compiler did not say."""
    occupancy: Share
    """The most of the card's warps that this grid, and each block's needs, let it fill."""
    multiprocessors: Amount


class Counters(Record):
    """From Nsight Compute. Throughputs are shares of the card's peak."""

    memory_throughput: Share | None = None
    dram_throughput: Share | None = None
    compute_throughput: Share | None = None
    l1_hits: Share | None = None
    l2_hits: Share | None = None
    load_efficiency: Share | None = None
    """The share of the sectors that its global loads touch that coalesced ones would need."""
    store_efficiency: Share | None = None
    bank_conflicts: Share | None = None
    """The share of its shared-memory traffic that conflicts cause."""
    stalls: Annotated[dict[Line, Share], Field(max_length=3)] = {}
    """The main causes, each with its share of the warps' time."""


class Kernel(Record):
    name: Line
    launches: int = Field(ge=1, le=1 << 40)
    total_ms: float = Field(ge=0, le=1e9)
    own: bool
    operator: Line = ""
    """The one of PyTorch's that launched it."""
    launch: Launch | None = None
    counters: Counters | None = None


class Profile(Record):
    """Where one call of the solution spends its time, from a pass of its own."""

    timer: Line
    kernels: list[Kernel] = Field(max_length=1000)
    busy_ms: float = Field(ge=0, le=1e9)
    """How long at least one kernel was running."""
    at: Line = ""
    """The reduced batch, if the solution was too slow for a call at the declared one."""

    @property
    def own_share(self) -> float | None:
        total = sum(kernel.total_ms for kernel in self.kernels)
        return sum(k.total_ms for k in self.kernels if k.own) / total if total else None


class Roofline(Record):
    """The least time in which the device could do the problem's work."""

    moved_bytes: int
    flops: int
    memory_ms: float
    compute_ms: float
    launch_ms: float

    @property
    def work_ms(self) -> float:
        """Memory traffic and arithmetic overlap."""
        return max(self.memory_ms, self.compute_ms)

    @property
    def least_ms(self) -> float:
        return self.launch_ms + self.work_ms

    @property
    def bound(self) -> str:
        parts = {"memory": self.memory_ms, "compute": self.compute_ms, "launch": self.launch_ms}
        return max(parts, key=parts.__getitem__)
