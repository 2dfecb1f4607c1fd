"""TileLang, which compiles a kernel when it is made or first called."""

import ast

from harness.languages.language import Language

_CUDA_DIALECT = ("tilelang.language", "tilelang.cuda")


def _imports_cuda_dialect(node: ast.AST) -> bool:
    """Kernels that are written with `tilelang.cpu.language` need no GPU."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return False
    package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
    return any((package + alias.name).startswith(_CUDA_DIALECT) for alias in node.names)


TILELANG = Language(
    name="TileLang",
    package="tilelang",
    needs_cuda=True,
    is_kernel=_imports_cuda_dialect,
    entry_points=frozenset({"tilelang"}),
    launchers=("tilelang.jit.kernel:JITKernel.__call__",),
    compilers=("tilelang.jit.kernel:JITKernel._compile_and_create_adapter",),
    refuses_by_any_error=True,
    cache_variables={"TILELANG_CACHE_DIR": "tilelang"},
)
