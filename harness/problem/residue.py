"""Tells from a problem's source that it leaves nothing behind in the process that runs it.

Such problems can follow each other in one judge. This guards against accidents, and not attacks.
"""

import ast
import functools
import re

from harness.core.jobs import Source
from harness.languages.language import dotted_name
from harness.problem.split import parse

_HARMLESS_PACKAGES = {"torch", "numpy", "math", "typing", "collections", "itertools", "einops"}
# The parts of those packages that change or register something for the whole process.
_LASTING = re.compile(
    r"(^|\.)(_|\*|set|use_|register|enable|disable|(library|ops|utils|backends|compiler?|jit)\b)"
)
_DYNAMIC = {"setattr", "delattr", "exec", "eval", "globals", "vars", "__import__"}


def leaves_no_residue(source: Source) -> bool:
    return not source.companions and _is_plain(source.text)


@functools.lru_cache(maxsize=64)
def _is_plain(text: str) -> bool:
    try:
        nodes = list(ast.walk(parse(text)))
    except SyntaxError:
        return False
    imported = set()
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            path = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
            if path.partition(".")[0] not in _HARMLESS_PACKAGES or _LASTING.search(path):
                return False
            imported.add(alias.asname or alias.name.partition(".")[0])
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in _DYNAMIC:
            return False
        if isinstance(node, ast.Attribute):
            name, is_read = dotted_name(node), isinstance(node.ctx, ast.Load)
            if name.partition(".")[0] in imported and (not is_read or _LASTING.search(name)):
                return False
    return True
