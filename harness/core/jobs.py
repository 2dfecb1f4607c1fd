"""A job is all that judging one solution takes, so it runs anywhere with no shared disk."""

import hashlib
import json
import re
from typing import Any

from harness.core.findings import Finding
from harness.core.hardware import DeviceKind, Hardware
from harness.core.records import Failure, Key, Outcome, Record, Result, Status
from harness.core.settings.fields import Settings


def digest(*parts: object) -> str:
    """A hash of JSON values that is the same on every machine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def file_stem(key: Key) -> str:
    """A name for a file about one result, which is safe and no other's."""
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', str(key))[:100]}.{digest(key)[:8]}"


class Source(Record):
    """A Python file, with the files beside it that it uses."""

    path: str
    text: str
    companions: dict[str, str] = {}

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
    settings: Settings
    findings: dict[Finding, str] = {}
    workload: dict[str, Any] | None = None
    """For the result. The sources and the settings have been changed to suit it already."""
    family: str = ""
    """The same for all workloads of one problem, which a judge can serve one after another."""
    kind: DeviceKind = DeviceKind.CPU
    """What it runs on. The queue sets this."""
    reverse_threads: bool = False
    """Whether the emulated device runs a block's threads from the last to the first."""

    @property
    def digest(self) -> str:
        return digest(self.reference.digest, self.solution.digest)

    @property
    def is_timed(self) -> bool:
        return self.settings.timing and self.kind.can_time

    @property
    def reference_digest(self) -> str:
        """Blank lines do not count: they are what a paired file's solution half leaves behind."""
        lines = [line for line in self.reference.text.split("\n") if line.strip()]
        return digest(lines, self.reference.companions)

    def failed(self, failure: Failure, hardware: Hardware | None = None) -> Outcome:
        where = {"device": hardware.device, "hardware": hardware.name} if hardware else {}
        result = self.result(failure.status, reason=failure.reason, detail=failure.detail, **where)
        return Outcome(result=result)

    def result(self, status: Status, **fields: Any) -> Result:
        return Result(
            **self.key._asdict(),
            workload=self.workload,
            status=status,
            path=self.solution.path,
            digest=self.digest,
            reference_digest=self.reference_digest,
            **fields,
        )
