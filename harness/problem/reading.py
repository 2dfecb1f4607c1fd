"""Reads problems and solutions into the sources that a job carries."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from harness.core.jobs import Source
from harness.core.settings.fields import MIB
from harness.core.text import decode, printable
from harness.problem import completion

_NATIVE = ("c", "cc", "cpp", "cxx", "cu", "cuh", "h", "hh", "hpp", "inl")
_NAMES_NATIVE_FILE = re.compile(rf"""\.({"|".join(_NATIVE)})["']|extra_include_paths""")
_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t]+(\w+)", re.MULTILINE)
_FENCE = re.compile(r"\s*(```|~~~)[\w+]*\s*")


class Unreadable(Exception):
    """A file cannot be read. The message names it."""


class TooLarge(Unreadable):
    pass


class Unsupported(Unreadable):
    """A file is sound, and needs what the harness or this machine lacks."""


def read_text(path: Path, limit_mib: float) -> str:
    return read_source(path, limit_mib, alone=True).text


def read_source(origin: Path | Source, limit_mib: float, *, alone: bool = False) -> Source:
    """A file with its companions, or text that the caller already holds, within the limit."""
    name = origin.path if isinstance(origin, Source) else printable(str(origin))
    left = int(limit_mib * MIB)

    def admit(data: bytes) -> str:
        nonlocal left
        left -= len(data)
        if left < 0:
            limit = f"the limit of {limit_mib:g} MiB (source_limit_mib)"
            raise TooLarge(f"the source is past {limit}: {name}")
        return decode(data)

    def read(path: Path) -> str:
        try:
            with path.open("rb") as file:
                return admit(file.read(left + 1))
        except OSError as error:
            raise Unreadable(f"{error.strerror}: {path}") from error

    if isinstance(origin, Source):
        return origin.replace(text=admit(origin.text.encode()))
    text = read(origin)
    companions: dict[str, str] = {}
    pending = [] if alone else [text]
    while pending:
        for path in _mentioned(pending.pop(), origin.parent):
            below = printable(path.relative_to(origin.parent).as_posix())
            if path != origin and below not in companions:
                companions[below] = read(path)
                pending.append(companions[below])
    return Source(path=name, text=text, companions=companions)


def _mentioned(text: str, folder: Path) -> Iterator[Path]:
    """The modules in `folder` that `text` imports, and the native files that it may compile."""
    for module in dict.fromkeys(_IMPORT.findall(text)):
        if (folder / f"{module}.py").is_file():
            yield folder / f"{module}.py"
        elif (folder / module / "__init__.py").is_file():
            yield from sorted((folder / module).rglob("*.py"))
    if _NAMES_NATIVE_FILE.search(text):
        for parent, folders, files in os.walk(folder):
            # Below the folder itself, look only where the text leads.
            folders[:] = sorted(name for name in folders if re.search(_part(name), text))
            native = (Path(parent, name) for name in sorted(files))
            yield from (p for p in native if p.suffix[1:] in _NATIVE and _may_use(text, p))


def _part(name: str) -> str:
    """A pattern for `name` as a whole part of a quoted path."""
    return rf"""["'/<]{re.escape(name)}["'/>]"""


def _may_use(text: str, path: Path) -> bool:
    """Headers come along unasked. Sources must be named, if only by a stem or a glob."""
    if path.suffix not in (".c", ".cc", ".cpp", ".cxx", ".cu"):
        return path.is_file()
    computed = re.search(rf"""[*}}"']{re.escape(path.suffix)}["']""", text)
    return path.is_file() and bool(computed or re.search(_part(path.name), text))


def without_fences(text: str) -> str | None:
    """The code between Markdown fences, on its own line numbers. None if it is not fenced."""
    lines = text.split("\n")
    fences = [number for number, line in enumerate(lines) if _FENCE.fullmatch(line)]
    if not fences or completion.parses(text):
        return None
    # Models also write only the opening fence, or only the closing one.
    spans = itertools.pairwise([-1, *fences, len(lines)])
    blocks = ["\n" * (start + 1) + "\n".join(lines[start + 1 : stop]) for start, stop in spans]
    models = [block for block in blocks if re.search(r"^class Model", block, re.MULTILINE)]
    solutions = [block for block in models if "class ModelNew" in block] or models
    return solutions[-1] + "\n" if solutions else None


def solution_code(source: Source) -> str | None:
    """The code in a raw answer, or in a file that is one. None where the text is all there is."""
    text = source.text
    if source.path == completion.PATH:
        if code := completion.final_code(text):
            return code
        raise Unreadable(completion.why_none(text))
    if completion.parses(text):
        return None
    code = completion.final_code(text) or without_fences(text)
    return code if code and code.split() != text.split() else None
