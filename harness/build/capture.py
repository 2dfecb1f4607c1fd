"""Turns the files and flags of a `cpp_extension.load` call into a self-contained spec."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.build.spec import BuildSpec
from harness.core.jobs import digest
from harness.core.text import decode

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)[>"]', re.MULTILINE)
# Builds see no card. Without this flag they get the architecture in use, which is what it means.
_ASK_THE_CARD = "-arch=native"


def capture(arguments: Mapping[str, Any], scratch: Path) -> BuildSpec:
    """`arguments` are `load`'s, by name. Anything under `scratch` is the solution's own."""

    def flags(name: str) -> list[str]:
        return [flag.strip() for flag in arguments.get(name) or [] if flag.strip()]

    sources = _resolved(arguments["sources"])
    flagged = [f for f in flags("extra_cflags") + flags("extra_cuda_cflags") if f.startswith("-I")]
    by_flag = dict(zip(flagged, _resolved(flag[2:].strip() for flag in flagged), strict=True))
    moved = {flag: path for flag, path in by_flag.items() if path.is_relative_to(scratch)}
    listed = _resolved(path for path in arguments.get("extra_include_paths") or [] if path)
    own = [path for path in (*listed, *moved.values()) if path.is_relative_to(scratch)]
    other = [path for path in listed if path not in own]
    foreign = other + [path for flag, path in by_flag.items() if flag not in moved]

    texts = _follow_includes(sources, own + foreign)
    carried = {
        path: text
        for path, text in texts.items()
        if path in sources
        or path.is_relative_to(scratch)
        or not any(map(path.is_relative_to, foreign))
    }
    own = [folder for folder in own if any(path.is_relative_to(folder) for path in carried)]
    root = Path(os.path.commonpath([*(path.parent for path in carried), *own]))
    if (with_cuda := arguments.get("with_cuda")) is None:
        with_cuda = any(path.suffix in (".cu", ".cuh") for path in sources)
    return BuildSpec(
        name=arguments["name"],
        files={str(path.relative_to(root)): text for path, text in carried.items()},
        sources=[str(path.relative_to(root)) for path in sources],
        own_include_paths=[str(path.relative_to(root)) for path in own],
        other_include_paths=list(map(str, other)),
        other_headers_digest=digest([text for path, text in texts.items() if path not in carried]),
        cflags=[flag for flag in flags("extra_cflags") if flag not in moved],
        cuda_cflags=[
            flag for flag in flags("extra_cuda_cflags") if flag not in (*moved, _ASK_THE_CARD)
        ],
        ldflags=flags("extra_ldflags"),
        with_cuda=with_cuda,
        python_module=arguments.get("is_python_module", True),
    )


def _resolved(paths: Iterable[str | Path]) -> list[Path]:
    return [Path(path).resolve() for path in paths]


def _follow_includes(sources: Sequence[Path], folders: Sequence[Path]) -> dict[Path, str]:
    texts: dict[Path, str] = {}
    pending = list(sources)
    while pending:
        path = pending.pop()
        if path not in texts:
            texts[path] = decode(path.read_bytes())
            for name in INCLUDE.findall(texts[path]):
                places = (folder / name for folder in (path.parent, *folders))
                pending += _resolved(place for place in places if place.is_file())[:1]
    return texts
