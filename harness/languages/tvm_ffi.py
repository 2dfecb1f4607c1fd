"""C++ and CUDA that TVM-FFI's own `tvm_ffi.cpp` builds."""

import ast

from harness.languages.language import Language, dotted_name


def _builds_cuda(node: ast.AST) -> bool:
    if not (isinstance(node, ast.Call) and dotted_name(node.func).startswith("tvm_ffi.cpp.")):
        return False
    return any(keyword.arg in ("cuda_sources", "cuda_files") for keyword in node.keywords)


TVM_FFI = Language(
    name="TVM-FFI",
    package="tvm_ffi",
    distribution="apache-tvm-ffi",
    needs_cuda=True,
    is_kernel=_builds_cuda,
    entry_points=frozenset({"tvm_ffi"}),
    compilers=("tvm_ffi.cpp.extension:build_ninja",),
    refuses_by_any_error=True,
    cache_variables={"TVM_FFI_CACHE_DIR": "tvm-ffi"},
)
