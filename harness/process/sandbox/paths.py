"""The paths that every confined worker needs: the system, the compilers and Python."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from harness.core import bundled

_SYSTEM = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /opt/nvidia /sys"
# Not all of /etc, where root's own files include the password hashes and the host's keys.
_SETTINGS = """
    ld.so.* passwd group nsswitch.conf localtime timezone os-release mime.types locale.alias
    magic python3* nvidia ssl/openssl.cnf
"""
# What /proc says of the machine. Of processes, a worker sees only itself.
_MACHINE = """
    cpuinfo meminfo stat loadavg uptime version devices modules filesystems driver sys/vm sys/kernel
"""
_SEARCH_PATHS = """
    PATH LD_LIBRARY_PATH LIBRARY_PATH CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH
    CUDA_HOME CUDA_PATH CUDNN_HOME PYTHONPYCACHEPREFIX
"""
_PLAIN_DEVICES = "null zero full random urandom"
_GPU_DEVICES = "nvidia* dxg"


def readable(home: Path) -> Iterator[Path]:
    yield from map(Path, _SYSTEM.split())
    yield from _matches("/etc", _SETTINGS)
    yield from _matches("/proc", _MACHINE)
    yield bundled.PACKAGE
    # A search path may name a folder that holds far more than programs: the user's home, the one
    # with other workers' files, or a checkout of the harness with its run folders.
    private = [Path.home().resolve(), home, bundled.PACKAGE.parent / "pyproject.toml"]
    for path in _environment():
        if path.is_absolute() and not any(
            one.is_relative_to(path.resolve()) and one.exists() for one in private
        ):
            yield path


def devices(*, gpu: bool) -> Iterator[Path]:
    yield from _matches("/dev", _PLAIN_DEVICES)
    if gpu:
        yield from _matches("/dev", _GPU_DEVICES)


def _environment() -> Iterator[Path]:
    yield from map(Path, (sys.prefix, sys.base_prefix, *sys.path))
    for variable in _SEARCH_PATHS.split():
        yield from map(Path, os.environ.get(variable, "").split(os.pathsep))
    chosen = (word for variable in ("CC", "CXX") for word in os.environ.get(variable, "").split())
    for program in filter(None, map(shutil.which, ("nvcc", "c++", *chosen))):
        yield Path(program).resolve().parent.parent


def _matches(folder: str, patterns: str) -> Iterator[Path]:
    for pattern in patterns.split():
        yield from Path(folder).glob(pattern)
