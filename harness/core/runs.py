"""What a run records about itself: its settings, and the devices that it ran on."""

from typing import Any

from harness.core.hardware import Hardware
from harness.core.records import Record

FORMAT_VERSION = 2


class RunInfo(Record):
    """The contents of `run.json`."""

    format_version: int = FORMAT_VERSION
    started: str
    seed: int
    settings: dict[str, Any]
    hardware: list[Hardware]
    versions: dict[str, str]
    label: str = ""
    unsolved: list[str] = []
    """Problems that had no solution. They count against every entrant of a leaderboard."""

    @property
    def hardware_names(self) -> str:
        return " and ".join(sorted({one.name for one in self.hardware}))
