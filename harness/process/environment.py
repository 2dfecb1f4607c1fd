"""The environment that child processes get. Names are allowed one by one, so no token slips in."""

import os
import sysconfig
from pathlib import Path

from harness.core import bundled

_ALLOWED = """
    PATH HOME USER LANG LC_ALL LC_CTYPE TZ TMPDIR
    LD_LIBRARY_PATH LIBRARY_PATH CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH CC CXX
    CUDA_HOME CUDA_PATH CUDNN_HOME CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER
    NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS
    OMP_NUM_THREADS MKL_NUM_THREADS OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
    PYTHONHOME PYTHONUSERBASE PYTHONNOUSERSITE PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX
"""


def inherited(names: list[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def base_environment() -> dict[str, str]:
    environment = inherited(_ALLOWED.split())
    imports = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), str(bundled.PACKAGE.parent)]
    return environment | {
        # pip puts ninja beside the interpreter, which is not on the PATH unless activated.
        "PATH": os.pathsep.join(
            [os.environ.get("PATH", os.defpath), sysconfig.get_path("scripts")]
        ),
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in imports if entry),
        "PYTHONUNBUFFERED": "1",
        "PYTHONUTF8": "1",
        "KINETO_LOG_LEVEL": "6",  # The profiler's chatter would pass for the solution's output.
        # The judge and the candidate take turns. By default the idle one's OpenMP threads would
        # spin for milliseconds on the cores that the other is being timed on.
        "GOMP_SPINCOUNT": "5000",
        # The driver opens one context at a time, and its eight queues for copies slow that.
        "CUDA_DEVICE_MAX_COPY_CONNECTIONS": "2",
        # NumPy's BLAS would start threads on import, and a process with threads forks badly.
        "OPENBLAS_NUM_THREADS": "1",
    }
