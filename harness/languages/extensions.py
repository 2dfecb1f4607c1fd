"""C++ and CUDA, through `load_inline` and `cpp_extension.load`."""

import ast

from harness.languages.language import Language

_ENTRY_POINTS = frozenset({"load_inline", "load", "cpp_extension"})


def _passes_cuda_sources(node: ast.AST) -> bool:
    if not (isinstance(node, ast.keyword) and node.arg == "cuda_sources"):
        return False
    if isinstance(node.value, ast.Constant):
        return bool(node.value.value)
    return not isinstance(node.value, ast.List) or bool(node.value.elts)


CPP = Language(name="C++", entry_points=_ENTRY_POINTS, is_extension=True)
CUDA = Language(
    name="CUDA",
    needs_cuda=True,
    is_kernel=_passes_cuda_sources,
    entry_points=_ENTRY_POINTS,
    is_extension=True,
)
