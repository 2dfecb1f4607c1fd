"""`doctor`: what this machine can build and run, and how to get the rest."""

import contextlib
import importlib.util
from collections.abc import Iterator

from harness.cli import options
from harness.cli.output import say
from harness.judge.protocol import Machine
from harness.report.table import Table
from harness.schedule.station import Station

_LIBRARIES = {"cuBLAS": "cublas_v2.h", "cuSPARSE": "cusparse.h", "cuDNN": "cudnn.h"}


def doctor(cache: options.CacheFolder = None) -> None:
    """Report the GPU, the compilers and the torch build, and what to install."""
    with contextlib.closing(Station(cache)) as station:
        rows = [*_parts(station.machine), ("cache", str(station.cache.folder))]
        say(Table(["part", "found"], rows))
        say()
        say(Table(["solutions in", "are"], list(_abilities(station.machine))))


def _parts(machine: Machine) -> Iterator[tuple[str, str]]:
    toolchain, toolkit = machine.toolchain, machine.toolchain.toolkit
    cuda = toolchain.torch_cuda
    yield "Python", toolchain.python
    yield "torch", f"{toolchain.torch}, {f'for CUDA {cuda}' if cuda else 'CPU only'}"
    yield "CPU", machine.cpu.name
    for gpu in machine.gpus:
        yield f"GPU {gpu.device}", f"{gpu.name}, architecture {gpu.arch}"
    if not machine.gpus:
        driver = machine.versions.get("driver")
        hint = "check CUDA_VISIBLE_DEVICES, and that torch is built for this driver's CUDA"
        yield "GPU", f"none that torch can use with driver {driver}: {hint}" if driver else "none"
    yield "C++ compiler", toolchain.compiler or "none"
    yield "nvcc", f"{toolkit.version} in {toolkit.home}" if toolkit else "none"
    if toolkit and cuda and toolkit.version.split(".")[0] != cuda.split(".")[0]:
        yield "warning", f"nvcc and torch are for different CUDAs: install nvcc {cuda}"
    homes = [*([toolkit.home, toolkit.home.parent] if toolkit else []), *toolchain.pip_folders]
    for name, header in _LIBRARIES.items():
        found = any((home / "include" / header).is_file() for home in homes)
        yield f"{name} headers", "yes" if found else "none: install a CUDA build of torch with pip"
    sanitizer = toolchain.sanitizer or "none: for --sanitize, install the full CUDA toolkit"
    yield "compute-sanitizer", str(sanitizer)
    yield "Ray", "yes" if importlib.util.find_spec("ray") else "none: for --ray, pip install ray"


def _abilities(machine: Machine) -> Iterator[tuple[str, str]]:
    def unless(missing: list[str], otherwise: str) -> str:
        return f"skipped: {'; '.join(missing)}" if missing else otherwise

    gpu, lacks = bool(machine.gpus), machine.toolchain.lacks
    triton = [] if "triton" in machine.versions else ["no Triton: pip install triton"]
    yield "PyTorch", "judged"
    yield "C++", unless(lacks(cuda=False), "judged, with --device cpu" if gpu else "judged")
    yield "CUDA", unless(lacks(cuda=True), "judged" if gpu else "built, and not run: no GPU")
    yield "Triton", unless(triton + ([] if gpu else ["no GPU"]), "judged")
