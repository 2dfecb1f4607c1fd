"""The emulated device: the CPU, with what it takes to run a solution that was written for a GPU."""

import functools
import importlib
import os
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from time import perf_counter_ns
from typing import Any, NoReturn

from torch import UntypedStorage

from harness.core.hardware import DeviceKind
from harness.core.records import Failure, Status
from harness.device.cpu import Cpu
from harness.device.emulated import pretence
from harness.device.emulated.calls import Call
from harness.device.emulated.placement import storage_of, tensors_in
from harness.device.emulated.runtime import Kind, Runtime

_STATUSES = {
    Kind.ERROR: Status.RUNTIME_ERROR,
    Kind.OUT_OF_BOUNDS: Status.WRONG,
    Kind.UNSUPPORTED: Status.SKIPPED,
}


class Emulated(Cpu):
    """Making one takes over `torch.cuda` for the rest of the process."""

    kind = DeviceKind.EMULATED

    def __init__(self) -> None:
        super().__init__()
        self.reports: dict[Kind, str] = {}
        """The first of each kind. As on a card, a fault stays, even if the solution catches it."""
        self.reversed = False
        """Whether a block's threads take their turns from the last to the first."""
        self._runtime: Runtime | None = None
        self._exposed: weakref.WeakSet[UntypedStorage] = weakref.WeakSet()
        """Storages that an extension has seen, or whose address has been taken."""
        os.environ["TORCHDYNAMO_DISABLE"] = "1"  # What torch.compile makes is not the solution's.
        pretence.replace_torch_cuda(functools.partial(self.fail, Kind.UNSUPPORTED))
        pretence.Pretence(lambda tensor: self._exposed.add(storage_of(tensor))).__enter__()

    def start(self, cold: bool) -> None:
        """No time from here is reported, so there is no cache to flush and no heap to prepare."""
        self._started_ns = perf_counter_ns()

    def synchronize(self) -> None:
        self._raise_faults()
        if self._runtime and (error := self._runtime.take_last_error()):
            self.fail(Kind.ERROR, f"CUDA error: {error}")

    def fail(self, kind: Kind, what: str) -> NoReturn:
        self.reports.setdefault(kind, what)
        first = min(self.reports)
        raise Failure(_STATUSES[first], self.reports[first])

    def interpret(self, module: str) -> None:
        """Have the named module's `install` take over a language's launches."""
        importlib.import_module(module).install(self.fail)

    def prepare_for(self, extension: Path, runtime: Path, files: Mapping[str, str]) -> None:
        """Call this before an emulated extension is loaded."""
        self._runtime = self._runtime or Runtime(runtime)
        self._runtime.reverse_threads(self.reversed)
        self._runtime.sources[str(extension)] = files

    def watch(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function` is one of an emulated extension's."""

        @functools.wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            assert self._runtime
            call, given = Call(self._runtime), map(storage_of, tensors_in((args, kwargs)))
            try:
                with call.running([*self._exposed, *given]):
                    return function(*args, **kwargs)
            finally:
                self._exposed.update(call.storages)
                self._raise_faults()

        return watched

    def _raise_faults(self) -> None:
        if self._runtime:
            self.reports |= self._runtime.take_reports(self.reports)
        if faults := self.reports.keys() & _STATUSES:
            self.fail(min(faults), "")
