"""The loaded solution, and its answer to each request."""

from torch import nn

from harness.candidate.extensions import Extensions
from harness.candidate.profiler import Profiler
from harness.candidate.protocol import (
    Construct,
    Constructed,
    Forward,
    Load,
    Loaded,
    Returned,
    Shared,
)
from harness.core.records import Failure, Status
from harness.device import Device, SharedMemory
from harness.problem.loading import load_module
from harness.problem.popcorn import Popcorn
from harness.runtime import flags
from harness.runtime.call import call, seed_everything
from harness.runtime.construct import construct
from harness.runtime.guards import Guards
from harness.runtime.values import Values, packed_bytes
from harness.runtime.weights import adopt


class Solution:
    def __init__(self, request: Load, device: Device, extensions: Extensions) -> None:
        self._request, self._device, self._extensions = request, device, extensions
        self._guards = Guards(device)
        self._memory: SharedMemory | None = None
        self._model: nn.Module | None = None

    def load(self) -> Loaded:
        """The solution sees the problem's names, as under KernelBench, in a module of its own."""
        request, names = self._request, {"popcorn_pri": Popcorn()}
        seed_everything(self._device, 0)
        self._problem = load_module(request.reference, "problem", names)
        flags.reset()
        seed_everything(self._device, 0)
        module = load_module(
            request.solution, "solution", names if request.paired else vars(self._problem)
        )
        named_model = getattr(module, "Model", None)
        self._class = getattr(module, "ModelNew", None)
        if self._class is None and not request.paired and named_model is not self._problem.Model:
            self._class = named_model
        if not (isinstance(self._class, type) and issubclass(self._class, nn.Module)):
            reason = f"{request.solution.path} defines no ModelNew that is an nn.Module"
            raise Failure(Status.BUILD_ERROR, reason)
        return Loaded(class_name="ModelNew" if hasattr(module, "ModelNew") else "Model")

    def construct(self, request: Construct) -> Constructed:
        assert self._class
        self._model = None
        self._model = construct(
            self._class,
            self._problem,
            request.seed,
            self._device,
            self._request.precision,
            request.perturbed,
        )
        if self._model.training != request.training:
            self._model.train(request.training)
        theirs = self._open(request.weights).rebuild() if request.weights else {}
        copied, unpaired = adopt(
            self._model, theirs, request.seedless_buffers, as_made=request.as_made
        )
        self._device.synchronize()
        return Constructed(
            parameters=list(dict(self._model.named_parameters())),
            copied=copied,
            unpaired=", ".join(unpaired[:3]),
        )

    def forward(self, request: Forward) -> Returned:
        assert self._model is not None
        inputs, device = self._open(request.inputs), self._device
        guards = self._guards if request.watch == "guards" else None
        profiler = Profiler(device, self._extensions) if request.watch == "profile" else None

        def export(outputs: Values) -> None:
            assert self._memory
            start = packed_bytes(inputs.layout)
            if start + packed_bytes(outputs.layout) <= request.inputs.size:
                outputs.copy_to(Values.at(self._memory.data, start, outputs.layout))

        if profiler:
            device.reset_peak()
        done = call(
            self._model,
            inputs,
            request.seed,
            device,
            cold=request.cold,
            around=guards or profiler,
            allocate=guards.allocate_input if guards else None,
            export=export,
        )
        for index, after in done.changed.items():
            if after.shape == inputs.tensors[index].shape:
                inputs.tensors[index].copy_(after)
        reply = Returned(
            layout=done.outputs.layout,
            changed=list(done.changed),
            ms=done.ms,
            host_ms=done.host_ms,
            breach=guards.breach() if guards else None,
            profile=profiler.profile() if profiler else None,
            peak_bytes=device.peak_bytes() if profiler else None,
            flags=flags.current() if profiler else {},
            called=sorted(self._extensions.called) if profiler else [],
        )
        del done
        if guards:
            guards.breach()  # Lets go of the blocks of this call.
        device.synchronize()
        device.trim()
        return reply

    def _open(self, shared: Shared) -> Values:
        if not self._memory or self._memory.handle != shared.handle:
            if self._memory:
                self._memory.release()
            self._memory = self._device.open_shared(shared.handle, shared.size)
        return Values.at(self._memory.data, 0, shared.layout)
