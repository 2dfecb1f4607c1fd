"""CuTe DSL, the Python front end of CUTLASS."""

import ast

from harness.languages.language import Language, dotted_name


def _has_kernel_decorator(node: ast.AST) -> bool:
    names = map(dotted_name, getattr(node, "decorator_list", []))
    return any(name.endswith("cute.kernel") for name in names)


CUTE = Language(
    name="CuTe DSL",
    package="cutlass",
    distribution="nvidia-cutlass-dsl",
    needs_cuda=True,
    is_kernel=_has_kernel_decorator,
    entry_points=frozenset({"cute"}),
    launchers=("cutlass.base_dsl.jit_executor:JitExecutor.run_compiled_program",),
    compilers=("cutlass.base_dsl.compiler:Compiler.compile",),
    compile_errors=("cutlass.base_dsl.common.DSLUserCodeError",),
    refuses_by_any_error=True,
    cache_variables={"CUTE_DSL_CACHE_DIR": "cute"},
)
