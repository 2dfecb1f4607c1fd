"""Emulated builds: a CUDA extension, compiled by g++ to run on the CPU.

    rewrite.py   turns the few things in CUDA that are not C++ into C++, line for line
    include/     stand-ins for the toolkit's headers
    runtime/     runs a launch's threads as fibers, and checks each access that they make

`device/emulated` is the other half: it makes PyTorch's CPU tensors pass for a GPU's.
"""

import functools
from pathlib import Path

from harness.core.jobs import digest

_ROOT = Path(__file__).parent
HEADERS = _ROOT / "include"
RUNTIME_NAME = "harness_emulation"
RUNTIME = f"{RUNTIME_NAME}.so"


def own_files(*patterns: str) -> dict[str, str]:
    paths = sorted(path for pattern in patterns for path in _ROOT.glob(pattern))
    return {str(path.relative_to(_ROOT)): path.read_text(encoding="utf-8") for path in paths}


@functools.cache
def identity() -> str:
    return digest(own_files("**/*.h", "**/*.cpp", "*.py"))
