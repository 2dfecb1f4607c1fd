"""Triton, which compiles a kernel when it is first called."""

import ast

from harness.languages.language import Language


def _has_triton_decorator(node: ast.AST) -> bool:
    parts = (part for one in getattr(node, "decorator_list", []) for part in ast.walk(one))
    return any(isinstance(part, ast.Name) and part.id == "triton" for part in parts)


TRITON = Language(
    name="Triton",
    package="triton",
    needs_cuda=True,
    is_kernel=_has_triton_decorator,
    entry_points=frozenset({"triton"}),
    launchers=("triton.runtime.jit:JITFunction.run",),
    compilers=("triton.runtime.jit:JITFunction._do_compile", "triton.runtime.build:_build"),
    emulator="harness.device.emulated.interpreter",
    compile_errors=("triton.compiler.errors.CompilationError",),
    message_is_last=True,
    cache_variables={"TRITON_CACHE_DIR": "triton"},
)
