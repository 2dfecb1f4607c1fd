"""Light builds: stand-ins for PyTorch's headers, and the library that they forward to.

    include/   the stand-ins, under PyTorch's own file names
    api/       the declarations that they expose
    library/   the definitions, built once for each toolchain against the real headers

`operators` writes the part of both that covers ATen's operators.

Whatever the stand-ins lack fails to compile or load, and is then built the stock way. That leaves
two dangers. They might accept a source that PyTorch's headers would not, which `screen` guards
against. And an error might be put down to the source when it is theirs, which `refusal` does.
"""

import ctypes
import functools
import re
from pathlib import Path

from harness.build.spec import BuildSpec
from harness.core.bundled import texts
from harness.core.jobs import digest

_ROOT = Path(__file__).parent
HEADERS = _ROOT / "include"
_LIBRARY_NAME = "harness_light"
LIBRARY = f"{_LIBRARY_NAME}.so"
# Headers that are slow to parse are included only for sources with one of these words.
_ON_DEMAND = {
    "HARNESS_LIGHT_TEXT": re.compile(
        r"\b(\w*string\w*|[a-z]+_error|invalid_argument|out_of_range|exception|cout|cerr|endl)\b"
    ),
    "HARNESS_LIGHT_UTILITIES": re.compile(
        r"\bstd::(iota|accumulate|multiplies|function|(unordered_)?map|\w+_ptr|make_(unique|shared)"
        r"|mutex|call_once|chrono)\b"
    ),
    "HARNESS_LIGHT_HALF": re.compile(
        r"\bhalf2?\b|__\w*half|bfloat16|Half|BFloat16|AT_DISPATCH_\w*(AND|REDUCED)"
    ),
}


@functools.cache
def identity() -> str:
    return digest(texts(_ROOT, "**/*.h", "**/*.cpp", "*.py"))


def library_spec(generated: dict[str, str], with_cuda: bool) -> BuildSpec:
    sources = ["bind", "tensor", *(["cuda"] if with_cuda else [])]
    return BuildSpec(
        name=_LIBRARY_NAME,
        files=texts(_ROOT, "api/*", "library/*") | generated,
        own_include_paths=["."],
        sources=[f"library/{name}.cpp" for name in sources],
        cflags=["-O1", "-w"],
        ldflags=[f"-Wl,-soname,{LIBRARY}", "-s"],
        with_cuda=with_cuda,
        python_module=False,
    )


def include_paths(library: Path) -> list[str]:
    """The stand-ins, and the library's folder, which holds the generated ones."""
    return [str(HEADERS), str(library)]


def defines(spec: BuildSpec) -> list[str]:
    """Flags that tell the stand-ins which slow headers the sources lean on."""
    sources = spec.texts().values()
    return [f"-D{name}" for name, words in _ON_DEMAND.items() if any(map(words.search, sources))]


def load_library(folder: Path) -> None:
    """Light extensions ask for the library by name, and find it once it is loaded."""
    ctypes.CDLL(str(folder / LIBRARY))
