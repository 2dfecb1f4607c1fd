"""Triton, which compiles a kernel when it is first called."""

import ast

from harness.languages.language import Language


def _has_triton_decorator(node: ast.AST) -> bool:
    decorators = map(ast.unparse, getattr(node, "decorator_list", []))
    return any(decorator.startswith("triton.") for decorator in decorators)


TRITON = Language(
    name="Triton",
    package="triton",
    needs_cuda=True,
    is_kernel=_has_triton_decorator,
    entry_points=frozenset({"triton"}),
    compile_errors=("triton.compiler.errors.CompilationError",),
    message_is_last=True,
    cache_variables={"TRITON_CACHE_DIR": "triton"},
)
