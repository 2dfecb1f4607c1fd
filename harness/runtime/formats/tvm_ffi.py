"""Builds C++ and CUDA sources that export their functions through TVM-FFI."""

from pathlib import Path
from typing import Any

from torch.utils import cpp_extension

# PyTorch's builds switch off the arithmetic of half and bfloat16. TVM-FFI's do not.
_HALF_ARITHMETIC = [
    f"-U__CUDA_NO_{name}__"
    for name in ("HALF_OPERATORS", "HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS", "HALF2_OPERATORS")
]


def load_as_cpp_extension(**arguments: Any) -> Any:
    """Takes `cpp_extension.load`'s arguments, so that the harness builds and caches it."""
    import tvm_ffi
    from tvm_ffi import libinfo

    folder = Path(libinfo.find_libtvm_ffi()).parent
    added = {
        "extra_include_paths": [libinfo.find_include_path(), libinfo.find_dlpack_include_path()],
        "extra_cflags": ["-O2"],
        "extra_cuda_cflags": ["-O2", *_HALF_ARITHMETIC],
        "extra_ldflags": [f"-L{folder}", f"-Wl,-rpath,{folder}", "-ltvm_ffi"],
    }
    arguments |= {name: [*flags, *arguments[name]] for name, flags in added.items()}
    return tvm_ffi.load_module(cpp_extension.load(**arguments, is_python_module=False))
