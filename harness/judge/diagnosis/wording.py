"""Rewrites what compilers, Python and other tools say in terms of the user's own files.

It all comes from the solution's process, and can mislead only the solution's own author.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from harness.build.spec import Build
from harness.core.records import Failure, Status
from harness.core.text import one_line
from harness.judge.diagnosis.places import MODULE_FILE, Place, Places, bound_function

_REASON_CHARACTERS = 490
_PRINTED_LINES, _PRINTED_CHARACTERS = 10, 600
_MOST_PLACES, _MOST_FRAMES = 20, 8

_FILE = r"[\w.+-]{1,100}\.(?:cu|cuh|cpp|cc|c|h|hpp|inl|py)"
_MENTION = re.compile(
    rf"(?<![\w./+-])(?P<file>(?:[\w.+-]{{0,100}}/){{0,30}}(?P<name>{_FILE}))"
    r"(?::(?P<line>\d{1,9})(?::\d+)?|\((?P<nvcc_line>\d{1,9})\))"
)
_INCLUDE_CHAIN = re.compile(r"(?m)^(?:In file included|\s+) from .*\n?")
# What faulthandler prints as the process dies.
_DUMP = re.compile(r"Fatal Python error: .*", re.DOTALL)
_FRAME = re.compile(r'File "(.{1,300})", line (\d{1,9}) in (.+)')
# Triton quotes the kernel up to the line at fault, and puts a caret below that.
_EXCERPT = re.compile(r"\bat \d+:\d+:\n(.*?)\n *\^\n", re.DOTALL)


class Worded(NamedTuple):
    reason: str
    detail: str
    diagnosis: list[str]


def reword(
    failure: Failure, path: str, places: Places, failed: Build | None, output: str
) -> Worded:
    """`path` is the solution's, `failed` the build that failed so, and `output` what it printed."""
    reason, detail, notes = failure.reason, failure.detail, []
    if failure.status is Status.RUNTIME_ERROR and not detail and (frames := _crash(output, places)):
        listed = (
            f'  File "{at.path}", line {at.line}, in {name}\n    {at.text}' for at, name in frames
        )
        return Worded(_joined(reason, frames[-1][0]), "\n".join(listed), [])
    if failed and (found := _leading_place(reason, path)):
        file, line, said = found
        message, _, quoted = said.partition(" | ")
        place = places.find(file, line, reason) or _cause(failed.log, message, places)
        where = place or f"{file.rpartition('/')[2]}:{line}"
        reason = _joined(f"compiler error: {message}", where, quoted)
        if (name := bound_function(quoted)) and "declared" in message:
            notes.append(f"`functions` lists {name}, so `cpp_sources` must declare it.")
    else:
        reason = message_first(reason, path, places, _quoted_by_triton(detail, places))
    if failure.status is not Status.PROBLEM_ERROR and not detail.startswith('  File "'):
        detail = re.sub(r"(?m)^ *\d* \|", "    |", _INCLUDE_CHAIN.sub("", detail))
        detail = with_own_lines(detail, places)
    return Worded(reason, detail, notes)


def message_first(text: str, path: str, places: Places, known: Place | None = None) -> str:
    """`file:line: message` becomes `message (file:line)`, with the user's file and line."""
    if not (found := _leading_place(text, path)):
        return with_own_lines(re.sub(r"^/\S*/", "", text), places)
    file, line, said = found
    if file == one_line(path) or (file.endswith((".py", ">")) and file != MODULE_FILE):
        return _joined(said, known or f"{file}:{line}")
    message, _, quoted = said.partition(" | ")
    where = places.find(file, line, text) or f"{file.rpartition('/')[2]}:{line}"
    return _joined(message, where, quoted)


def with_own_lines(text: str, places: Places) -> str:
    """Places in generated sources become the user's, and headers lose their folders."""

    def replaced(mention: re.Match[str]) -> str:
        if place := _place(mention, text, places):
            return str(place)
        is_header = mention["file"].startswith("/") and not mention["name"].endswith(".py")
        return mention[0][mention.start("name") - mention.start() :] if is_header else mention[0]

    return _MENTION.sub(replaced, text, count=_MOST_PLACES)


def last_printed(output: str) -> str:
    text = "\n".join(_DUMP.sub("", output).strip().splitlines()[-_PRINTED_LINES:])
    return text if len(text) <= _PRINTED_CHARACTERS else f"…{text[-_PRINTED_CHARACTERS:]}"


def _leading_place(text: str, path: str) -> tuple[str, int, str] | None:
    file = rf"{re.escape(one_line(path))}|/[^:]*|[^\s:]+"
    found = re.match(rf"({file}):(\d{{1,9}}): (.*)", text, re.DOTALL)
    return (found[1], int(found[2]), found[3]) if found else None


def _place(mention: re.Match[str], text: str, places: Places) -> Place | None:
    line = int(mention["line"] or mention["nvcc_line"])
    # A tool may give the whole path of a file in a build's folder, which is gone by now.
    is_built = mention["name"] in ("cuda.cu", "main.cpp")
    return places.find(mention["name" if is_built else "file"], line, text)


def _joined(message: str, where: Place | str, quoted: str = "") -> str:
    """A long message must not push the place out of the reason."""
    place = f" ({where})"
    message = one_line(message, max(_REASON_CHARACTERS - len(place), 100))
    return f"{message}{place} | {quoted}" if quoted else f"{message}{place}"


def _cause(log: str, message: str, places: Places) -> Place | None:
    """For an error inside a header, the user's line that expanded or instantiated it."""
    before, _, after = log.partition(message)
    after = re.split(r"\berror\b[^:\n]*: ", after)[0]
    after = re.sub(r"at line (\d+) of (\S+)", r"\2:\1", after)
    leads: Sequence[str] = [
        *re.findall(r"(?m)^.*(?:in expansion of macro|instantiation of).*", after)[:_MOST_PLACES],
        *re.findall(r"(?m)^.*required from here", before)[-1:],
    ]
    mentions = (mention for lead in leads for mention in _MENTION.finditer(lead))
    return next(filter(None, (_place(mention, log, places) for mention in mentions)), None)


def _crash(output: str, places: Places) -> list[tuple[Place, str]]:
    """The user's frames in the thread that crashed, the innermost last, each with its function."""
    dump = _DUMP.search(output)
    thread = dump[0].rpartition("Current thread")[2].strip().partition("\n\n")[0] if dump else ""
    frames = [(places.own(file, int(line)), name) for file, line, name in _FRAME.findall(thread)]
    return [(place, name) for place, name in frames if place][:_MOST_FRAMES][::-1]


def _quoted_by_triton(detail: str, places: Places) -> Place | None:
    lines = excerpts[-1].split("\n") if (excerpts := _EXCERPT.findall(detail)) else []
    return places.origin(lines, len(lines) - 1) if lines else None
