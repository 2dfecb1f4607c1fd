"""Light builds: stand-ins for PyTorch's headers, and the library that they forward to.

    include/   the stand-ins, under PyTorch's own file names
    api/       the declarations that they expose
    library/   the definitions, built once for each toolchain against the real headers

Whatever the stand-ins lack fails to compile or load, and is then built the stock way. That leaves
one danger, a source that they accept and PyTorch's headers would not, which `screen` guards.
"""

import ctypes
import functools
import re
from pathlib import Path

from harness.build.spec import BuildSpec
from harness.core.jobs import digest

_ROOT = Path(__file__).parent
HEADERS = _ROOT / "include"
_LIBRARY_NAME = "harness_light"
LIBRARY = f"{_LIBRARY_NAME}.so"
_NAMES_TEXT = re.compile(
    r"\b(\w*string\w*|[a-z]+_error|invalid_argument|out_of_range|exception|cout|cerr|endl)\b"
)


def _files(*patterns: str) -> dict[str, str]:
    paths = sorted(path for pattern in patterns for path in _ROOT.glob(pattern))
    return {str(path.relative_to(_ROOT)): path.read_text(encoding="utf-8") for path in paths}


@functools.cache
def identity() -> str:
    return digest(_files("**/*.h", "**/*.cpp", "*.py"))


def library_spec(with_cuda: bool) -> BuildSpec:
    sources = ["bind", "tensor", *(["cuda"] if with_cuda else [])]
    return BuildSpec(
        name=_LIBRARY_NAME,
        files=_files("api/*", "library/*"),
        sources=[f"library/{name}.cpp" for name in sources],
        cflags=["-O1", "-w"],
        ldflags=[f"-Wl,-soname,{LIBRARY}", "-s"],
        with_cuda=with_cuda,
        python_module=False,
    )


def defines(spec: BuildSpec) -> list[str]:
    """Flags that tell the stand-ins which slow standard headers the sources lean on."""
    return ["-DHARNESS_LIGHT_TEXT"] if any(map(_NAMES_TEXT.search, spec.files.values())) else []


def load_library(folder: Path) -> None:
    """Light extensions ask for the library by name, and find it once it is loaded."""
    ctypes.CDLL(str(folder / LIBRARY))
