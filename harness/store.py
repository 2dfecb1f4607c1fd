"""Run folders: `run.json`, `results.jsonl` and `logs/`."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError
from typing_extensions import Self

from harness.core.errors import UserError
from harness.core.files import write_whole, writing
from harness.core.jobs import digest
from harness.core.records import Key, Outcome, Result, Status
from harness.core.runs import FORMAT_VERSION, RunInfo
from harness.core.text import decode, natural

INFO, RESULTS, TABLE, LOGS = "run.json", "results.jsonl", "results.csv", "logs"

# These say nothing about a solution, so a resumed run tries again.
_NO_VERDICT = (Status.HARNESS_ERROR, Status.SKIPPED)
# These bear on no result, so a resumed run may change them.
_FREE_SETTINGS = ("cache_limit_gib", "known_failures")


@dataclass(frozen=True)
class Run:
    folder: Path
    info: RunInfo
    results: list[Result]

    @property
    def name(self) -> str:
        return self.info.label or self.folder.resolve().name

    def log(self, result: Result) -> str:
        """A run folder may come from anywhere, so a path that leads out of it is not followed."""
        path = (self.folder / result.log).resolve()
        inside = path.is_relative_to(self.folder.resolve() / LOGS)
        return decode(path.read_bytes()) if inside and path.is_file() else ""


def open_run(folder: Path) -> Run:
    if folder.name in (INFO, RESULTS, TABLE):
        folder = folder.parent
    info = read_info(folder)
    latest = {result.key: result for result in _read_results(folder)}
    order = sorted(latest, key=lambda key: [natural(part) for part in (key[0], key[2], key[1])])
    return Run(folder, info, [latest[key] for key in order])


def read_info(folder: Path) -> RunInfo:
    path = folder / INFO
    if not path.is_file():
        raise UserError(f"{folder}: not a run folder; it has no {INFO}")
    try:
        data = json.loads(decode(path.read_bytes()))
        if data["format_version"] > FORMAT_VERSION:
            raise UserError(
                f"{path}: format version {data['format_version']} needs a newer kernel-harness"
            )
        return RunInfo.model_validate(data)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path}: cannot be read: {_cause(error)}") from error


def _read_results(folder: Path) -> Iterator[Result]:
    path = folder / RESULTS
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, 1):
                try:
                    if line.strip():
                        yield Result.model_validate_json(line)
                except ValidationError as error:
                    if line.endswith("\n"):  # Otherwise the run was killed as it wrote this line.
                        raise UserError(f"{path}, line {number}: {_cause(error)}") from error
    except FileNotFoundError:
        return
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)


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
        self._lock = FileLock(folder / ".lock")
        self._stored: dict[Key, str | None] = {}
        self._superseded = False
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(blocking=False)
            except Timeout:
                raise UserError(f"{folder}: another run is writing here") from None
        taken = any((folder / name).exists() for name in (INFO, RESULTS, TABLE))
        if taken and not resume:
            raise UserError(f"{folder}: holds a run already; add --resume or choose another --out")
        self.earlier = read_info(folder) if taken else None

    def begin(self, info: RunInfo) -> None:
        if self.earlier:
            _require_alike(self.earlier, info, self.folder)
            info = self.earlier.replace(
                unsolved=info.unsolved, label=info.label or self.earlier.label
            )
        write_whole(self.folder / INFO, [info.model_dump_json(indent=2), "\n"])
        self._compact()

    def has(self, key: Key, source_digest: str) -> bool:
        """Whether a verdict on this very source is stored."""
        return self._stored.get(key) == source_digest

    def append(self, outcome: Outcome) -> Result:
        result = outcome.result
        if text := "\n".join(filter(None, [result.detail, outcome.log])):
            readable = re.sub(r"[^A-Za-z0-9_-]+", "_", str(result.key))[:100]
            result = result.replace(log=f"{LOGS}/{readable}.{digest(result.key)[:8]}.log")
            with writing(self.folder / result.log):
                (self.folder / LOGS).mkdir(exist_ok=True)
                (self.folder / result.log).write_text(text + "\n", encoding="utf-8")
        with writing(self.folder / RESULTS), (self.folder / RESULTS).open("ab") as file:
            file.write(result.model_dump_json().encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self._superseded |= result.key in self._stored
        self._remember(result)
        return result

    def _remember(self, result: Result) -> None:
        self._stored[result.key] = None if result.status in _NO_VERDICT else result.digest

    def _compact(self) -> None:
        """Leave one line for each key, and no torn one."""
        last = {}
        for number, result in enumerate(_read_results(self.folder)):
            last[result.key] = number
            self._remember(result)
        numbered = enumerate(_read_results(self.folder))
        kept = (result for number, result in numbered if last[result.key] == number)
        write_whole(self.folder / RESULTS, (result.model_dump_json() + "\n" for result in kept))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._superseded:
                self._compact()
        finally:
            self._lock.release()


def _require_alike(earlier: RunInfo, now: RunInfo, folder: Path) -> None:
    def facts(info: RunInfo) -> dict[str, object]:
        settings = {name: v for name, v in info.settings.items() if name not in _FREE_SETTINGS}
        return settings | {"hardware": info.hardware_names, "torch": info.versions.get("torch")}

    before, after = facts(earlier), facts(now)
    changes = [
        f"{n} was {before[n]} and is now {after.get(n)}"
        for n in before
        if before[n] != after.get(n)
    ]
    if changes:
        raise UserError(f"{folder}: cannot be resumed: {'; '.join(changes)}")
