"""The names that PyTorch's headers bring into a source and the stand-ins do not.

They are read from the preprocessor's output, once for each toolchain.
"""

import functools
import re
import subprocess
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from harness.build.light import HEADERS, include_paths, tokens
from harness.build.toolchain import Toolchain, compiler_command, python_include
from harness.core.records import Record

_FILE = "names.json"
_MAIN_HEADER = "torch/extension.h"
_CONDITION = re.compile(r"#[ \t]*(?:el)?if(?:n?def)?\b((?:\\\n|[^\n/])*)")
HOST, CUDA = "host", "cuda"
TORCH_NAMESPACES = frozenset({"torch", "at", "c10", "caffe2", "py", "pybind11"})


class Vocabulary(Record):
    """What one of PyTorch's headers, with all that it includes, could possibly declare."""

    words: frozenset[str]
    members: dict[str, frozenset[str]]
    """See `tokens.words_by_namespace`. Macros count as members of the global namespace."""

    def __sub__(self, other: "Vocabulary") -> "Vocabulary":
        members = {key: own - other.members.get(key, set()) for key, own in self.members.items()}
        return Vocabulary(words=self.words - other.words, members=members)


class Names(Record):
    macros: frozenset[str]
    globals: frozenset[str]
    overloaded: frozenset[str]
    """Global and standard names that have more declarations with PyTorch's headers."""
    operators: frozenset[str]
    """Functions that an unqualified call finds through a tensor argument's namespace."""
    headers: frozenset[str]
    """The file names of PyTorch's and Python's headers, without their folders."""
    switches: frozenset[str]
    """The macros that those headers test."""
    vocabularies: dict[str, Vocabulary]
    """Of the main header as each compiler sees it, `HOST` and `CUDA`, and of each CUDA header.

    The others leave out what `HOST` has.
    """

    def may_declare(self, name: str, namespace: str | None, seen: Collection[str]) -> bool:
        """Whether any of the `seen` vocabularies could declare it.

        `namespace` is the outermost one in which the name is looked for, or None for any.
        """
        chosen = [one for key, one in self.vocabularies.items() if key == HOST or key in seen]
        if namespace is not None and namespace not in (*TORCH_NAMESPACES, "std"):
            members = [one.members.get(namespace, frozenset()) for one in chosen]
            if not any(tokens.ANY_WORD in words for words in members):
                return any(name in words for words in members)
        return any(name in one.words for one in chosen)

    @functools.cached_property
    def words(self) -> frozenset[str]:
        """Every identifier in the headers. A macro with such a name would rewrite them."""
        return frozenset().union(*(one.words for one in self.vocabularies.values()))


@functools.cache
def stand_ins() -> list[str]:
    return sorted(str(path.relative_to(HEADERS)) for path in HEADERS.rglob("*.h"))


def read_names(folder: Path) -> Names:
    return _parsed((folder / _FILE).read_bytes())


@functools.lru_cache(maxsize=1)
def _parsed(data: bytes) -> Names:
    return Names.model_validate_json(data)


def write_names(toolchain: Toolchain, torch_folders: Sequence[str], folder: Path) -> Path:
    """`torch_folders` starts with PyTorch's own. `folder` holds the generated stand-ins."""
    probes = {HOST: ([*compiler_command(), "-dD"], _MAIN_HEADER)}
    if toolchain.toolkit and not toolchain.lacks(cuda=True):
        nvcc = [str(toolchain.toolkit.home / "bin" / "nvcc"), "-x", "cu", "-Xcompiler", "-dD"]
        probes[CUDA] = nvcc, _MAIN_HEADER
        probes |= {header: (nvcc, header) for header in stand_ins() if "cuda" in header}
    real = [*torch_folders, str(python_include())]
    macros: set[str] = set()
    stock_code, light_code = {}, {}
    for key, (command, header) in probes.items():
        stock_code[key] = _preprocess(command, [header], real, folder)
        both = [_MAIN_HEADER, header]
        light_code[key] = _preprocess(command, both, [*include_paths(folder), *real], folder)
        macros |= _macros(stock_code[key]) - _macros(light_code[key])

    added: set[tuple[str, str]] = set()
    extended: set[tuple[str, str]] = set()
    operators: set[str] = set()
    for key in probes:
        declared = list(tokens.declarations(stock_code[key]))
        stock, light = _counted(declared), _counted(list(tokens.declarations(light_code[key])))
        added |= stock.keys() - light.keys()
        extended |= (stock - light).keys()
        functions = (one for one in declared if one.parameters is not None)
        operators |= {one.name for one in functions if one.namespace in (("at",), ("c10",))}
    host = _vocabulary(stock_code.pop(HOST))
    others = {key: _vocabulary(code) - host for key, code in stock_code.items()}
    headers = {path for top in (real[0], real[-1]) for path in Path(top).rglob("*.*h")}
    names = Names(
        macros=frozenset(macros),
        globals=frozenset(name for namespace, name in added if not namespace),
        overloaded=frozenset(name for namespace, name in extended if namespace in ("", "std")),
        operators=frozenset(operators),
        headers=frozenset(path.name for path in headers),
        switches=frozenset(word for path in headers for word in _tested(path)),
        vocabularies={HOST: host, **others},
    )
    (folder / _FILE).write_text(names.model_dump_json())
    return folder / _FILE


def _macros(code: str) -> set[str]:
    return set(tokens.DEFINE.findall(code))


def _tested(header: Path) -> list[str]:
    conditions = _CONDITION.findall(header.read_text(encoding="utf-8", errors="replace"))
    return tokens.WORD.findall(" ".join(conditions))


def _counted(declared: list[tokens.Declaration]) -> Counter[tuple[str, str]]:
    """By namespace and name. An inner namespace that starts with an underscore may be inline."""
    return Counter((re.sub(r"::_\w*", "", "::".join(one.namespace)), one.name) for one in declared)


def _vocabulary(code: str) -> Vocabulary:
    members = tokens.words_by_namespace(code)
    members[""] |= _macros(code)
    others = members.keys() - TORCH_NAMESPACES - {"std"}
    return Vocabulary(
        words=frozenset(tokens.WORD.findall(code)),
        members={namespace: frozenset(members[namespace]) for namespace in others},
    )


def _preprocess(command: list[str], headers: list[str], includes: list[str], folder: Path) -> str:
    probe = folder / "probe.cpp"
    probe.write_text("".join(f"#include <{header}>\n" for header in headers))
    command = [*command, "-E", "-std=c++20", *(f"-I{path}" for path in includes), str(probe)]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return tokens.code_only(output.decode(errors="replace"))
