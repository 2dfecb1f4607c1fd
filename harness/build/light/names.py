"""The names that PyTorch's headers bring into a source and the stand-ins do not.

They are read from the preprocessor's output, once for each toolchain.
"""

import functools
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness.build.light import HEADERS, tokens
from harness.build.toolchain import Toolchain, compiler_command, python_include
from harness.core.records import Record

_FILE = "names.json"


class Names(Record):
    macros: frozenset[str]
    globals: frozenset[str]
    operators: frozenset[str]
    """Functions that an unqualified call finds through a tensor argument's namespace."""
    words: frozenset[str]
    """Every identifier in the headers. A macro with such a name would rewrite them."""


@functools.cache
def stand_ins() -> list[str]:
    return sorted(str(path.relative_to(HEADERS)) for path in HEADERS.rglob("*.h"))


def read_names(folder: Path) -> Names:
    return _parsed((folder / _FILE).read_bytes())


@functools.lru_cache(maxsize=1)
def _parsed(data: bytes) -> Names:
    return Names.model_validate_json(data)


def write_names(toolchain: Toolchain, torch_folders: Sequence[str], folder: Path) -> Path:
    includes = [f"-I{path}" for path in (*torch_folders, python_include())]
    stock = _preprocess(toolchain, includes, folder)
    light = _preprocess(toolchain, [f"-I{HEADERS}", *includes], folder)
    declared = list(tokens.declarations(stock))
    shared = {one.name for one in tokens.declarations(light) if not one.namespace}
    functions = (one for one in declared if one.parameters is not None)
    names = Names(
        macros=frozenset(tokens.DEFINE.findall(stock)) - frozenset(tokens.DEFINE.findall(light)),
        globals=frozenset(one.name for one in declared if not one.namespace) - shared,
        operators=frozenset(one.name for one in functions if one.namespace in (("at",), ("c10",))),
        words=frozenset(tokens.WORD.findall(stock)),
    )
    (folder / _FILE).write_text(names.model_dump_json())
    return folder / _FILE


def _preprocess(toolchain: Toolchain, includes: list[str], folder: Path) -> str:
    if toolchain.toolkit and not toolchain.lacks(cuda=True):
        command = [str(toolchain.toolkit.home / "bin" / "nvcc"), "-x", "cu", "-Xcompiler", "-dD"]
        headers = stand_ins()
    else:
        command = [*compiler_command(), "-dD"]
        headers = [header for header in stand_ins() if "cuda" not in header]
    probe = folder / "probe.cpp"
    probe.write_text("".join(f"#include <{header}>\n" for header in headers))
    command += ["-E", "-std=c++20", *includes, str(probe)]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return tokens.code_only(output.decode(errors="replace"))
