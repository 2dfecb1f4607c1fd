"""A job is all that judging one solution takes, so it runs anywhere with no shared disk."""

import hashlib
import json
import re
from typing import Any

from harness.core.findings import Finding
from harness.core.hardware import DeviceKind
from harness.core.records import Key, Record
from harness.core.settings.fields import Settings


def digest(*parts: object) -> str:
    """A hash of JSON values that is the same on every machine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def file_stem(key: Key) -> str:
    """A name for a file about one result, which is safe and no other's."""
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', str(key))[:100]}.{digest(key)[:8]}"


class Origin(Record):
    """Where a file lies, as absolute paths. Another machine may not have them."""

    folder: str
    project: str
    imports: list[str] = []
    """The import path that it needs, if it has its code in modules that lie there."""


class Source(Record):
    """A Python file, with the files beside it that it uses."""

    path: str
    text: str
    companions: dict[str, str] = {}
    origin: Origin | None = None

    @property
    def digest(self) -> str:
        return digest(self.text, self.companions)


class Job(Record):
    key: Key
    reference: Source
    """The problem, without the solution half if it is a paired file."""
    solution: Source
    paired: bool = False
    """Whether `solution` is the problem's own file, and so brings the problem's names itself."""
    is_check: bool = False
    """Whether it comes from `harness.check`, and so has its code in modules that it imports."""
    needs_gpu: bool = False
    """Whether its reader has seen GPU kernels that its text does not show."""
    settings: Settings
    contract: dict[str, Any] = {}
    """What the problem's `harness_settings` have changed in `settings`."""
    findings: dict[Finding, str] = {}
    workload: dict[str, Any] | None = None
    """For the result. The sources and the settings have been changed to suit it already."""
    workload_count: int = 0
    family: str = ""
    """The same for all workloads of one problem, which a judge can serve one after another."""
    kind: DeviceKind = DeviceKind.CPU
    """What it runs on. The queue sets this."""

    @property
    def digest(self) -> str:
        sources = self.reference.digest, self.solution.digest
        return digest(*sources, self.contract) if self.contract else digest(*sources)

    @property
    def sources(self) -> tuple[Source, Source]:
        return self.reference, self.solution

    @property
    def may_be_probed(self) -> bool:
        """Whether CUDA kernels that a card finds right are then emulated, to look for races."""
        return self.kind is DeviceKind.CUDA and "races" not in self.settings.leave_out

    @property
    def is_timed(self) -> bool:
        return self.settings.timing and self.kind.can_time

    @property
    def reference_digest(self) -> str:
        """Blank lines do not count: they are what a paired file's solution half leaves behind."""
        lines = [line for line in self.reference.text.split("\n") if line.strip()]
        return digest(lines, self.reference.companions)
