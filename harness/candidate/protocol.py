"""What a candidate is asked, and what it may answer. No torch here."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from harness.core.facts import WeightMatching
from harness.core.failure import Cause, Failure, Status
from harness.core.hardware import DeviceKind
from harness.core.jobs import Source
from harness.core.records import Line, Milliseconds, Profile, Record
from harness.core.settings.fields import L2, Precision
from harness.runtime.protocol import Blank, Constant, Fence, Travel
from harness.runtime.tensors.layout import Layout, TensorLayout, View

Bytes = Annotated[int, Field(ge=0, le=1 << 60)]
MOST_SURVEYED = 256
Watch = Literal["guards", "profile", "counters"] | Fence
# Only the trusted side may blame the problem or the machine, or speak of a time.
_NOT_ITS_TO_SAY = (Status.PROBLEM_ERROR, Status.HARNESS_ERROR, Status.TIMEOUT, Status.BUILT)


def _as_reported(failure: Failure) -> Failure:
    if failure.status in _NOT_ITS_TO_SAY or failure.cause is Cause.WEAK_PROBLEM:
        raise ValueError("no cause that a solution's process can know")
    return failure.replace(trial="", seed=None, sizes={}, remarks=failure.remarks[:3], diagnosis=[])


Reported = Annotated[Failure, AfterValidator(_as_reported)]


class Shared(Record):
    """Values at the start of shared memory."""

    handle: str
    size: int
    layout: Layout


class Done(Record):
    """The answer to a message that needs no other."""


class Start(Record):
    kind: DeviceKind
    pretended_arch: str | None = None
    """Claim to have a GPU of this architecture, so that builds which ask for one are met."""
    spares_cores: bool = False
    """Leave half of the cores to the processes that use the card, which others wait for."""


class LoadProblem(Record):
    reference: Source
    weigh_inputs: bool = False


class ProblemLoaded(Record):
    """Nothing of the solution's has run yet, so this can be believed."""

    numbers: dict[str, str]
    """The problem's module-level numbers, as this process sees them."""
    input_bytes: Bytes = 0


class LoadSolution(Record):
    solution: Source
    paired: bool
    precision: Precision | None


class Loaded(Record):
    class_name: Literal["ModelNew", "Model"]


class Construct(Record):
    """Runs the constructor. The earlier model stays in use until `Install`."""

    seed: int = 0
    sizes: dict[str, int] = {}
    """Module-level sizes that are to be other than they are written."""
    perturbed: list[Constant] = []


class Install(Record):
    """Moves the new model to the device, and gives it what only the reference's can tell."""

    training: bool | None = True
    """None leaves the model in its own mode."""
    weights: Shared | None = None
    """The reference's. With `kept` and `matching`, they are for `pairing.copy_weights`."""
    trained: list[str] = []
    """Those of them whose gradients will be asked for."""
    kept: list[str] = []
    matching: WeightMatching = "seed"


class Constructed(Record):
    parameters: list[str]
    blank: dict[str, Blank] = {}
    copied: list[str] = []
    unpaired: list[Line] = []


class DryRun(Record):
    """Construct the model and call it, with no data. See device/emulated/dry_run.py."""


class StartProfiler(Record):
    """Its first start is slow, and should be no part of a call."""


class Forward(Record):
    storages: Shared
    layout: Layout
    views: list[View]
    seed: int = 0
    """For the model's own random draws. It says nothing about any input."""
    l2: L2 | None = None
    watch: Watch | None = None
    travel: Travel | None = None
    launches: bool = False
    """Whether a profile is to have each kernel's grid, registers and so on."""
    parts: list[str] = []
    """What a backward pass is to give: the output, and gradients under the reference's names."""
    demands_backward: bool = False
    """If not, a solution with no backward pass of its own says so, and has not failed."""


class Traffic(Record):
    """The bytes of the tensors that one call handed to its own kernels, and to PyTorch's."""

    own_bytes: Bytes
    pytorch_bytes: Bytes


class Returned(Record):
    """The outputs follow the inputs in shared memory, if they fit. Changed inputs are in place."""

    layout: Layout
    changed: list[int]
    changed_storages: list[int] = []
    ms: Milliseconds
    host_ms: Milliseconds
    waited_for_memory: bool = False
    on_host: list[str] = []
    """The paths of the outputs that are not on the GPU."""
    has_launched: bool | None = None
    breach: Line | None = None
    traffic: Traffic | None = None
    profile: Profile | None = None
    peak_bytes: Bytes | None = None
    flags: Annotated[dict[Line, Line], Field(max_length=20)] = {}
    remark: Reported | None = None
    called: list[Line] = []
    """What has been called so far: extensions by their builds' keys, and languages by name."""


class Survey(Record):
    """Asks what its calls so far have shown of how it works."""


class Surveyed(Record):
    numbers: Annotated[list[Bytes], Field(max_length=MOST_SURVEYED)]
    """The whole numbers that it has handed to its own kernels."""
    configurations: Annotated[int, Field(ge=0, le=MOST_SURVEYED)]
    has_operators: bool


class ReadBuffers(Record):
    memory: Shared
    like: list[TensorLayout]
    """Only buffers with as many elements as one of these are wanted, in its shape and dtype."""


class Buffers(Record):
    found: dict[Line, Annotated[int, Field(ge=0)]]
    """In their order in shared memory, each with its place in `ReadBuffers.like`."""


class Compiling(Record):
    """A language's own compiler has begun or ended. Meanwhile the device is not needed."""

    active: bool


class Failed(Record):
    failure: Reported
    remark: Reported | None = None
