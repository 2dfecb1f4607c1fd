"""Finds the compilers and the CUDA toolkit."""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from harness.core.jobs import digest
from harness.core.records import Record

# With no card to ask: the H100. The "a" admits its own instructions, such as wgmma.
DEFAULT_ARCH = "9.0a"


class Toolkit(Record):
    home: Path
    version: str


class Toolchain(Record):
    python: str
    torch: str
    torch_cuda: str | None
    compiler: str | None
    """The C++ compiler's own version line."""
    processor: str
    ninja: bool
    python_headers: bool
    toolkit: Toolkit | None
    sanitizer: Path | None
    ncu: Path | None = None
    pip_folders: list[Path]
    """NVIDIA's pip packages, which hold headers and libraries that a toolkit may lack."""

    @property
    def identity(self) -> str:
        """Versions and no paths, so that builds move between machines that are set up alike."""
        nvcc = self.toolkit and self.toolkit.version
        system = platform.machine(), platform.libc_ver()
        return digest(sysconfig.get_config_var("SOABI"), self.torch, self.compiler, nvcc, system)

    def lacks(self, *, cuda: bool) -> list[str]:
        """What is missing for a build, each with the way to get it."""
        needs = [
            (self.compiler, "no C++ compiler: install g++, or set CXX"),
            (self.ninja, "no ninja: pip install ninja"),
            (self.python_headers, "no Python.h: install your system's python3-dev package"),
            (
                self.torch_cuda or not cuda,
                f"torch {self.torch} has no CUDA support: install a CUDA build of torch",
            ),
            (self.toolkit or not cuda, f"no nvcc: {self._nvcc_remedy()}"),
        ]
        return [remedy for present, remedy in needs if not present]

    def _nvcc_remedy(self) -> str:
        version = self.torch_cuda or "13.0"
        if version.startswith("12."):  # NVIDIA's pip packages for CUDA 12 hold ptxas and no nvcc.
            return (
                f"install the CUDA {version} toolkit, from NVIDIA or with "
                f"conda install -c conda-forge cuda-toolkit={version}, and set CUDA_HOME to it"
            )
        packages = f"cuda-toolkit[nvcc,cccl,cudart]=={version}.*"
        return f"set CUDA_HOME to a CUDA toolkit, or pip install '{packages}'"


def find_toolchain(torch_version: str, torch_cuda: str | None) -> Toolchain:
    pip_folders = sorted(
        include.parent for entry in sys.path for include in Path(entry).glob("nvidia/*/include")
    )
    toolkit = next(filter(None, map(_toolkit, _nvcc_candidates(pip_folders))), None)
    places = [toolkit and toolkit.home / "bin", os.environ.get("PATH")]
    path = os.pathsep.join(map(str, filter(None, places)))
    sanitizer, ncu = (shutil.which(name, path=path) for name in ("compute-sanitizer", "ncu"))
    return Toolchain(
        python=platform.python_version(),
        torch=torch_version,
        torch_cuda=torch_cuda,
        compiler=_output(*compiler_command(), "--version").partition("\n")[0] or None,
        processor=_processor(),
        ninja=shutil.which("ninja") is not None,
        python_headers=(python_include() / "Python.h").is_file(),
        toolkit=toolkit,
        sanitizer=Path(sanitizer) if sanitizer else None,
        ncu=Path(ncu) if ncu else None,
        pip_folders=pip_folders,
    )


def compiler_command() -> list[str]:
    return os.environ.get("CXX", "c++").split()


def python_include() -> Path:
    return Path(sysconfig.get_path("include", scheme="posix_prefix"))


def _processor() -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()


def _nvcc_candidates(pip_folders: list[Path]) -> Iterator[Path]:
    for variable in ("CUDA_HOME", "CUDA_PATH"):
        if home := os.environ.get(variable):
            yield Path(home, "bin", "nvcc")
    if on_path := shutil.which("nvcc"):
        yield Path(on_path)
    for folder in (*pip_folders, Path("/usr/local/cuda")):
        yield folder / "bin" / "nvcc"


def _toolkit(nvcc: Path) -> Toolkit | None:
    """Ask nvcc where it lives. Its own path misleads when it is a link or a wrapper script."""
    real = str(nvcc.resolve())
    here = re.search(r"^#\$ _HERE_=(.+)$", _output(real, "--dryrun", "-c", "x.cu"), re.MULTILINE)
    version = re.search(r", V([\d.]+)", _output(real, "--version"))
    return (
        Toolkit(home=Path(here[1]).resolve().parent, version=version[1])
        if here and version
        else None
    )


def _output(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return (done.stdout + done.stderr) if done.returncode == 0 else ""
