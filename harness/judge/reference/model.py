"""A problem's reference on the judge's device. All its solutions share this."""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from time import perf_counter

from torch import nn

from harness.core.findings import Finding
from harness.core.jobs import Source
from harness.core.records import Failure, Status
from harness.core.settings import Settings
from harness.device import Device, is_out_of_memory
from harness.judge.protocol import Step
from harness.judge.reference.inputs import Inputs
from harness.judge.reference.trials import FIRST, Trial
from harness.problem.loading import explain, load_module
from harness.problem.popcorn import Popcorn
from harness.runtime import flags
from harness.runtime.call import Call, call, seed_everything
from harness.runtime.construct import construct, copy_of
from harness.runtime.perturbing import Constant
from harness.runtime.values import Values, same_bits
from harness.runtime.weights import weights

# On top of the timeout: a first call loads cuDNN and the like, which is no fault of the problem.
_GRACE_S = 10
_FREE_DRAWS = "free draws"


class DeviceLost(Exception):
    """An error has spoiled the CUDA context, and only a new process can go on."""


class ReferenceFails(Failure):
    pass


@dataclass(frozen=True)
class Expected:
    """What the reference made of one trial."""

    trial: Trial
    model: nn.Module
    """As the call left it."""
    inputs: Values
    seed: int
    call: Call
    wall_ms: float
    peak_bytes: int | None


class Reference:
    def __init__(
        self,
        source: Source,
        settings: Settings,
        device: Device,
        announce: Callable[[Step], None],
        avoid: Collection[str],
    ) -> None:
        self.settings, self.device, self.announce = settings, device, announce
        self._avoid = avoid
        self.findings: dict[Finding, str] = {}
        self.weights_seed = FIRST.seed(settings.seed, "weights")
        self._source = source
        self._popcorn = Popcorn()
        with self.step("loading"):
            seed_everything(device, 0)
            self._problem = load_module(source, "problem", {"popcorn_pri": self._popcorn})
            flags.reset()
        self._pristine = self.construct()

    @contextlib.contextmanager
    def step(
        self, name: str, optional: str | None = None, limit_s: float | None = None
    ) -> Iterator[None]:
        """Run the problem's code. Whatever goes wrong in here is never the solution's fault."""
        if optional in self._avoid:
            raise ReferenceFails(Status.PROBLEM_ERROR, f"the reference crashes in {name}")
        limit_s = (limit_s or self.settings.timeout_s) + _GRACE_S
        self.announce(Step(name=name, limit_s=limit_s, by_reference=True, optional=optional))
        try:
            yield
        except Failure:
            raise
        except (Exception, SystemExit) as error:
            if is_out_of_memory(error) and not optional:
                raise MemoryError(name) from error
            reason, detail = explain(error, {"problem": self._source})
            try:
                self.device.synchronize()
            except RuntimeError:
                raise DeviceLost(reason) from error
            if self.device.lacks_gpu_for(error) and not optional:
                raise Failure(Status.SKIPPED, f"the reference needs a GPU: {reason}") from None
            reason = f"the reference fails in {name}: {reason}"
            raise ReferenceFails(Status.PROBLEM_ERROR, reason, detail) from None

    def construct(self, perturbed: Sequence[Constant] = (), *, reseeded: bool = False) -> nn.Module:
        seed = FIRST.seed(self.settings.seed, "other weights") if reseeded else self.weights_seed
        with self.step("its constructor", optional="perturbing" if perturbed else None):
            model_class, precision = self._problem.Model, self.settings.precision
            model = construct(model_class, self._problem, seed, self.device, precision, perturbed)
            flags.reset()
            return model

    def fresh(self) -> nn.Module:
        """A model that has not been called. Calls may change a model's state."""
        return copy_of(self._pristine, otherwise=self.construct)

    @functools.cached_property
    def seedless_buffers(self) -> list[str]:
        """Buffers that no seed changes. A copy of these would mend a wrong mask or table."""
        ours = weights(self._pristine)
        buffers = ours.keys() & dict(self._pristine.named_buffers())
        other = weights(self.construct(reseeded=True)) if buffers else {}
        return [name for name in buffers & other.keys() if same_bits(ours[name], other[name])]

    @functools.cached_property
    def inputs(self) -> Inputs:
        with self.step("get_inputs"):
            inputs = Inputs(self._problem, self._popcorn, self.device, self.settings)
        if inputs.fixed:
            self.findings[Finding.FIXED_INPUTS] = "two draws gave the same inputs"
        return inputs

    def answer(self, model: nn.Module, trial: Trial, *, cold: bool = False) -> Expected:
        """For a trial that the verdict cannot do without."""
        return self._answer(model, trial, cold=cold)

    def attempt(self, model: nn.Module, trial: Trial) -> Expected:
        """For any other. It runs on a copy, so a trial that is left out leaves no trace."""

        def on_copy(optional: str, *, tied: bool = False) -> Expected:
            twin = copy_of(model, otherwise=lambda: model)
            return self._answer(twin, trial, optional=optional, tied=tied)

        if trial.shapes == "nominal":
            return on_copy(trial.name)
        try:
            return on_copy(_FREE_DRAWS)
        except ReferenceFails as failure:
            untied = failure.reason
        answer = on_copy(trial.name, tied=True)
        self.findings[Finding.TIED_DRAWS] = untied
        return answer

    def varied(self, model: nn.Module, trial: Trial) -> Expected | None:
        """None, with a finding, if the problem draws a shape that its own model refuses."""
        try:
            return self.attempt(model, trial)
        except ReferenceFails as failure:
            self.findings[Finding.TRIAL_LEFT_OUT] = failure.reason
            return None

    def _answer(
        self,
        model: nn.Module,
        trial: Trial,
        *,
        cold: bool = False,
        optional: str | None = None,
        tied: bool = False,
    ) -> Expected:
        source, seed = self.inputs, trial.seed(self.settings.seed, "forward")
        with self.step(trial.name, optional):
            inputs = source.draw(trial, tied=tied)
            self.device.synchronize()
            self.device.reset_peak()
            began = perf_counter()
            done = call(model, inputs, seed, self.device, cold=cold)
            wall_ms = (perf_counter() - began) * 1e3
            flags.reset()
        return Expected(trial, model, inputs, seed, done, wall_ms, self.device.peak_bytes())
