"""Starts a run folder or goes on with one, and adds results to it."""

import contextlib
import itertools
import os
from datetime import datetime, timezone
from pathlib import Path

from filelock import FileLock, Timeout
from typing_extensions import Self

from harness.core.errors import UserError
from harness.core.files import write_whole, writing
from harness.core.jobs import file_stem
from harness.core.records import Key, Outcome, Result, Status
from harness.core.runs import Difference, RunInfo, differences
from harness.store.reading import read_info, read_lines
from harness.store.results import Results, unpack
from harness.store.run import INFO, LOGS, RESULTS, TABLE

DAMAGED = "damaged.txt"

# These say nothing about a solution, so a resumed run tries again.
_NO_VERDICT = (Status.HARNESS_ERROR, Status.SKIPPED)


def new_folder(parent: Path) -> Path:
    stamp = datetime.now(timezone.utc).strftime("%Y%m%d-%H%M%S")
    with writing(parent):
        parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            folder = parent / (f"{stamp}-{number}" if number > 1 else stamp)
            with contextlib.suppress(FileExistsError):
                folder.mkdir()
                break
    return folder


class RunWriter:
    """Holds a run folder for one run. A result is on disk when `append` returns."""

    def __init__(self, folder: Path, *, resume: bool) -> None:
        self.folder = folder
        self.set_aside = 0
        """How many damaged lines were moved out of `results.jsonl`."""
        self._lock = FileLock(folder / ".lock")
        self._kept = Results({})
        self._keys: set[Key] = set()
        self._rejected: list[str] = []
        self._superseded = False
        self._upgrade: RunInfo | None = None
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(blocking=False)
            except Timeout:
                raise UserError(f"{folder}: another run is writing here") from None
        try:
            taken = any((folder / name).exists() for name in (INFO, RESULTS, TABLE))
            if taken and not resume:
                remedy = "add --resume or choose another --out"
                raise UserError(f"{folder}: holds a run already; {remedy}")
            self.earlier = read_info(folder) if taken else None
        except UserError:
            self._lock.release()
            raise

    def begin(self, info: RunInfo) -> None:
        self._rejected = info.settings.get("reject", [])
        if earlier := self.earlier:
            _require_alike(earlier, info, self.folder)
            info = _continued(earlier, info)
            if earlier.format_version < info.format_version:
                # Older releases can read the folder until it gains a result.
                self._upgrade = info
                info = info.replace(
                    format_version=earlier.format_version, settings=earlier.settings
                )
        self._write(info)
        self._kept = self._compact()
        self._keys = set(self._kept.keys())

    def reusable(self, key: Key, source_digest: str) -> Result | None:
        """The verdict on this very source, if the folder held one when the run began."""
        result = self._kept.get(key)
        if not result or result.digest != source_digest or result.status in _NO_VERDICT:
            return None
        # A profile can have come to reject more since a format 1 run.
        outdated = result.correct and any(code in self._rejected for code in result.findings)
        return None if outdated else result

    def append(self, outcome: Outcome) -> Result:
        if self._upgrade:
            self._write(self._upgrade)
            self._upgrade = None
        result = outcome.result
        if text := "\n".join(filter(None, [result.detail, outcome.log])):
            result = result.replace(log=f"{LOGS}/{file_stem(result.key)}.log")
            with writing(self.folder / result.log):
                (self.folder / LOGS).mkdir(exist_ok=True)
                (self.folder / result.log).write_text(text + "\n", encoding="utf-8")
        with writing(self.folder / RESULTS), (self.folder / RESULTS).open("ab") as file:
            file.write(result.model_dump_json().encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self._superseded |= result.key in self._keys
        self._keys.add(result.key)
        return result

    def _write(self, info: RunInfo) -> None:
        write_whole(self.folder / INFO, [info.model_dump_json(indent=2), "\n"])

    def _compact(self) -> Results:
        """Leave one whole line for each key."""
        lines = read_lines(self.folder)
        if lines.damaged:
            path = self.folder / DAMAGED
            with writing(path), path.open("a", encoding="utf-8") as file:
                file.writelines(lines.damaged.values())
            self.set_aside += len(lines.damaged)
        write_whole(self.folder / RESULTS, (unpack(one) + "\n" for one in lines.latest.values()))
        return Results(lines.latest)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._superseded:
                self._compact()
        finally:
            self._lock.release()


def _require_alike(earlier: RunInfo, now: RunInfo, folder: Path) -> None:
    found = differences(earlier, now)
    if earlier.seed != now.seed:
        found.insert(0, Difference("seed", earlier.seed, now.seed))
    if found:
        changes = "; ".join(f"{name} was {was} and is now {value}" for name, was, value in found)
        raise UserError(f"{folder}: cannot be resumed: {changes}")


def _continued(earlier: RunInfo, now: RunInfo) -> RunInfo:
    """What was planned before is still owed, unless its file is gone."""
    owed = [one for one in earlier.planned if Path(one.path).exists()]
    return earlier.replace(
        format_version=now.format_version,
        settings=now.settings,
        label=now.label or earlier.label,
        unsolved=now.unsolved,
        arguments=now.arguments,
        shards=sorted({*earlier.shards, *now.shards}),
        levels=earlier.levels | now.levels,
        planned=list({one.key: one for one in (*owed, *now.planned)}.values()),
    )
