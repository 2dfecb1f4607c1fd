"""What an owner asks of a candidate, and what it may answer."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from harness.build.spec import BuildSpec
from harness.core.jobs import Source
from harness.core.records import Excerpt, Line, Milliseconds, Profile, Record
from harness.core.settings import Precision
from harness.runtime.layout import Layout


class Shared(Record):
    """Values at the start of shared memory."""

    handle: str
    size: int
    layout: Layout


class Start(Record):
    gpu: bool


class Started(Record):
    """The device is open. Nothing of the solution's has run, so no failure so far is its fault."""


class Load(Record):
    reference: Source
    solution: Source
    paired: bool
    precision: Precision | None


class Loaded(Record):
    class_name: Literal["ModelNew", "Model"]


class Construct(Record):
    seed: int = 0
    training: bool = True
    perturbed: list[tuple[int, float]] = []
    weights: Shared | None = None
    """The reference's, to be copied in. The rest are as for `weights.adopt`."""
    seedless_buffers: list[str] = []
    as_made: bool = False


class Constructed(Record):
    parameters: list[str]
    copied: int
    unpaired: Line = ""
    """Some of the reference's weights that had nowhere to go."""


class Forward(Record):
    inputs: Shared
    seed: int
    """For the model's own random draws. It says nothing about any input."""
    cold: bool
    watch: Literal["guards", "profile"] | None


class Returned(Record):
    """The outputs follow the inputs in shared memory, if they fit. Changed inputs are in place."""

    layout: Layout
    changed: list[int]
    ms: Milliseconds
    host_ms: Milliseconds
    breach: Line | None = None
    profile: Profile | None = None
    peak_bytes: Annotated[int, Field(ge=0, le=1 << 60)] | None = None
    flags: Annotated[dict[Line, Line], Field(max_length=20)] = {}
    called: list[Line] = []
    """The builds whose functions have been called so far, by key."""


class Failed(Record):
    status: Annotated[
        str, Field(pattern="^(build_error|runtime_error|out_of_memory|rejected|wrong|skipped)$")
    ]
    reason: Line
    detail: Excerpt = ""


class BuildRequest(Record):
    spec: BuildSpec


class BuildReply(Record):
    key: str
    folder: Path
    light: bool
    error: str | None
