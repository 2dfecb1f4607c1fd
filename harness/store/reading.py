"""Opens run folders, of any format up to the present one."""

import json
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from harness.core.errors import UserError
from harness.core.records import Key, Result
from harness.core.runs import FORMAT_VERSION, RunInfo
from harness.core.text import decode
from harness.store.results import Results, pack
from harness.store.run import INFO, RESULTS, TABLE, Run


class Lines(NamedTuple):
    """The contents of `results.jsonl`."""

    latest: dict[Key, bytes]
    """The last line for each key, packed, in the file's order."""
    damaged: dict[int, str]
    """By line number."""


def open_run(folder: Path) -> Run:
    if folder.name in (INFO, RESULTS, TABLE):
        folder = folder.parent
    info, lines = read_info(folder), read_lines(folder)
    return Run(folder, info, Results(lines.latest), list(lines.damaged))


def read_info(folder: Path) -> RunInfo:
    path = folder / INFO
    try:
        data = json.loads(decode(path.read_bytes()))
        if data["format_version"] > FORMAT_VERSION:
            raise UserError(
                f"{path}: format version {data['format_version']} needs a newer kernel-harness"
            )
        return RunInfo.model_validate(data)
    except (FileNotFoundError, NotADirectoryError):
        raise UserError(f"{folder}: not a run folder; it has no {INFO}") from None
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(f"{path}: cannot be read: {_cause(error)}") from error


def read_lines(folder: Path) -> Lines:
    path, lines = folder / RESULTS, Lines({}, {})
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, 1):
                try:
                    key = Result.model_validate_json(line).key
                except ValidationError:
                    # A last line with no end is one that is being written, or was when a run died.
                    if line.strip() and line.endswith("\n"):
                        lines.damaged[number] = line
                else:
                    lines.latest.pop(key, None)
                    lines.latest[key] = pack(line)
    except FileNotFoundError:
        pass
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    return lines


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
    return f"it lacks {error}" if isinstance(error, KeyError) else str(error)
