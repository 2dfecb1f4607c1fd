"""The emulated device: the CPU, with what it takes to run a solution that was written for a GPU."""

import functools
import importlib.util
import os
import re
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from time import perf_counter_ns
from typing import Any, NoReturn

from torch import UntypedStorage

from harness.core.findings import Finding
from harness.core.hardware import DeviceKind
from harness.core.jobs import Source
from harness.core.records import Failure, Status
from harness.device.cpu import Cpu
from harness.device.emulated import pretence
from harness.device.emulated.calls import Call
from harness.device.emulated.placement import storage_of, tensors_in
from harness.device.emulated.runtime import Kind, Runtime
from harness.device.needs_gpu import raised_in_torch_cuda
from harness.languages import LANGUAGES

_STATUSES = {
    Kind.ERROR: Status.RUNTIME_ERROR,
    Kind.OUT_OF_BOUNDS: Status.WRONG,
    Kind.UNSUPPORTED: Status.SKIPPED,
}
_ONLY_ON_THE_CPU = re.compile(
    r"NVIDIA driver|CUDA driver|No CUDA GPUs|not (compiled|linked) with|Cannot initialize CUDA"
    r"|from the '(CPU|CUDA)' backend|not implemented for '(Half|BFloat16|Float8\w+)'"
)
_FINDINGS = {Kind.RACE: Finding.RACE, Kind.REMARK: Finding.EMULATED}


class Emulated(Cpu):
    """Making one takes over `torch.cuda` for the rest of the process."""

    kind = DeviceKind.EMULATED

    def __init__(self, reverse_threads: bool = False) -> None:
        super().__init__()
        self.reports: dict[Kind, str] = {}
        """The first of each kind. As on a card, a fault stays, even if the solution catches it."""
        self._reverse_threads = reverse_threads
        self._installed: set[str] = set()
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

    def lacks_gpu_for(self, error: BaseException) -> bool:
        """A solution's own complaint about a GPU would come on a card too. PyTorch's would not."""
        return raised_in_torch_cuda(error) or bool(_ONLY_ON_THE_CPU.search(str(error)))

    def fail(self, kind: Kind, what: str) -> NoReturn:
        self.reports.setdefault(kind, what)
        first = min(self.reports)
        raise Failure(_STATUSES[first], self.reports[first])

    def prepare_for(self, source: Source) -> None:
        """A language's emulator imports the language, which is slow, so only on demand."""
        text = "".join([source.text, *source.companions.values()])
        for language in LANGUAGES:
            emulator, package = language.emulator, language.package or ""
            wanted = package in text and emulator not in self._installed
            if emulator and wanted and importlib.util.find_spec(package):
                self._installed.add(emulator)
                importlib.import_module(emulator).install(self.fail)

    def findings(self) -> dict[Finding, str]:
        return {
            code: self.reports[kind] for kind, code in _FINDINGS.items() if kind in self.reports
        }

    def add_extension(self, extension: Path, runtime: Path, files: Mapping[str, str]) -> None:
        """Call this before an emulated extension is loaded."""
        self._runtime = self._runtime or Runtime(runtime)
        self._runtime.reverse_threads(self._reverse_threads)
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
