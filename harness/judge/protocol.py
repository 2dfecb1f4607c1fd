"""What a device worker and a judge say to each other. No torch here."""

from pathlib import Path
from typing import Literal

from harness.build.spec import BuildSpec
from harness.build.toolchain import Toolchain
from harness.core.hardware import Hardware
from harness.core.jobs import Job
from harness.core.records import Line, Outcome, Record

Access = Literal["none", "shared", "exclusive"]
"""How a job uses its device: not at all, beside other jobs, or with no other running."""
Blame = Literal["device", "reference", "solution", "harness"]
Task = Literal["examine", "audit", "calibrate"]
"""An audit leaves the job's solution aside. Calibrating runs nothing of the job's at all."""


class Machine(Record):
    toolchain: Toolchain
    cpu: Hardware
    gpus: list[Hardware]
    versions: dict[str, str]
    single_process_gpus: list[str] = []
    """The devices whose compute mode allows only one process. Judging takes two."""


class JudgeSetup(Record):
    """A judge's first message."""

    hardware: Hardware
    toolchain: Toolchain
    cache: Path
    environment: dict[str, str]
    """The caller's whole environment: a reference may need it, and candidates do not inherit it."""


class JudgeRequest(Record):
    job: Job
    task: Task = "examine"
    candidate_environment: dict[str, str]
    input_bytes: int
    """A guess, from which to reserve memory for the reference's first call."""
    avoid: list[str]
    """The optional steps in which an earlier judge of this problem crashed."""
    alone: bool
    """Whether the job has the device and its memory to itself throughout."""


class Step(Record):
    """Sent before anything that could hang or crash, so that the worker knows what did."""

    name: str
    limit_s: float | None
    blame: Blame = "harness"
    optional: str | None = None
    """What to avoid next time, if the verdict can do without this step."""


class AccessRequest(Record):
    access: Access


class MemoryRequest(Record):
    """It replaces the job's earlier reservation."""

    size_bytes: int
    lasting: bool = False
    """Whether it stays until the job ends, with later ones on top of it."""


class Granted(Record):
    has_company: bool
    """Whether another job is using the device too."""
    has_neighbours: bool
    """Whether another job is there at all, and may be kept waiting."""


class BuildOrder(Record):
    spec: BuildSpec
    root: Path
    """The folder below which to put its files."""


class Judged(Record):
    outcome: Outcome
    doubtful: bool = False
    """Whether a neighbour's memory or work could have caused it."""
    short_of_memory: bool = False
    """Whether an optional step was left out because it did not fit."""


class Calibrated(Record):
    """The device's peak rates are in the cache, if they could be measured."""


class JudgeLost(Record):
    """The judge cannot go on."""

    reason: Line
    in_step: bool
    """Whether the last `Step` caused it, and not the machine or a bug."""


Flaw = Literal[
    "fails",
    "constant_output",
    "ignored_input",
    "random",
    "zeros_match",
    "not_finite",
    "fixed_inputs",
    "tied_draws",
    "trial_left_out",
]


class Audit(Record):
    flaws: dict[Flaw, Line]
    sizes: dict[str, int] = {}
    """Those that were reduced for it."""
