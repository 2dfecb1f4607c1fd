"""What the scheduler and a judge say to each other. No torch here."""

from pathlib import Path
from typing import Literal

from harness.build.spec import Build
from harness.build.toolchain import Toolchain
from harness.core.hardware import Hardware
from harness.core.jobs import Job, Source
from harness.core.records import Line, Record
from harness.core.settings import Settings


class Machine(Record):
    toolchain: Toolchain
    cpu: Hardware
    gpus: list[Hardware]
    versions: dict[str, str]


class OpenProblem(Record):
    reference: Source
    settings: Settings
    hardware: Hardware
    toolchain: Toolchain
    cache: Path
    environment: dict[str, str]
    """The caller's whole environment: a reference may need it, and candidates do not inherit it."""


class Ready(Record):
    """The device answers."""


class Task(Record):
    job: Job
    builds: list[Build] = []
    """Those made ahead of the judging."""


class JudgeRequest(Record):
    task: Task | None
    """None asks for an audit of the problem."""
    avoid: list[str]
    """The optional steps that have cost an earlier judge its life."""


class Step(Record):
    """Sent before anything that could hang or crash, so that the scheduler knows what did."""

    name: str
    limit_s: float | None
    by_reference: bool = False
    optional: str | None = None
    """What to avoid next time, if the verdict can do without this step."""


class JudgeLost(Record):
    """The judge cannot go on."""

    reason: Line
    by_reference: bool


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
