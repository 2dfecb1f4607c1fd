"""Takes the reference half out of a paired file, without running any of the file."""

import ast
import re
import symtable
import warnings
from collections.abc import Iterator

_ROOTS = ("Model", "get_inputs", "get_init_inputs")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_EXPRESSION_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_STATEMENT_START = re.compile(r"[A-Za-z_@]")
_DEFINITION_START = re.compile(r"(def|class|import|from)\s|@")
_MOST_REPAIRS = 50


def parse(text: str) -> ast.Module:
    """Like `ast.parse`, but quiet, and every refusal is a `SyntaxError`."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error) or "too deeply nested") from error


def defines(text: str, name: str) -> bool:
    """Whether the module binds `name`. A file that does not parse is judged by its lines."""
    if name not in text:
        return False
    try:
        return any(name in _bound(statement) for statement in parse(text).body)
    except SyntaxError:
        return re.search(rf"^((class|def)\s+{name}\b|{name}\s*=)", text, re.MULTILINE) is not None


def reference_half(text: str) -> str:
    """The statements that the reference needs, on their own line numbers.

    The reference ends at the first definition of the last of its three names. What comes later
    may supply a name that is still missing, but can rebind and change nothing.
    """
    if not defines(text, "ModelNew"):
        return text
    statements = _parse_what_parses(text)
    bound = [_bound(statement) for statement in statements]
    first = {name: index for index in reversed(range(len(bound))) for name in bound[index]}
    if any(name not in first and defines(text, name) for name in _ROOTS):
        return text  # The reference itself is broken, and loading it will say how.
    end = max((first[name] for name in _ROOTS if name in first), default=0)
    imported = {name for s in statements if _is_import(s) for name in _bound(s)}

    def supplies(index: int, needed: set[str]) -> bool:
        statement = statements[index]
        if _is_import(statement) and bound[index] & {"*", "annotations"}:
            return index <= end
        if index > end:
            return any(first[name] == index for name in bound[index] & needed)
        changed = _changed(statement) - imported
        return bool((bound[index] | changed) & needed) and "ModelNew" not in bound[index]

    kept: set[int] = set()
    needed = set(_ROOTS)
    while more := {i for i in range(len(statements)) if i not in kept and supplies(i, needed)}:
        kept |= more
        needed.update(*(_used(statements[index]) for index in more))
    numbers = {number for index in kept for number in _line_numbers(statements[index])}
    lines = enumerate(text.split("\n"), 1)
    return "\n".join(line if number in numbers else "" for number, line in lines).rstrip() + "\n"


def _parse_what_parses(text: str) -> list[ast.stmt]:
    """The top-level statements, leaving out each stretch that has a syntax error."""
    lines = text.split("\n")
    for _ in range(_MOST_REPAIRS):
        try:
            return parse("\n".join(lines)).body
        except SyntaxError as error:
            broken = min(error.lineno or len(lines), len(lines)) - 1
        start = next((i for i in range(broken, -1, -1) if _STATEMENT_START.match(lines[i])), 0)
        after = range(broken + 1, len(lines))
        stop = next((i for i in after if _DEFINITION_START.match(lines[i])), len(lines))
        lines[start:stop] = [""] * (stop - start)
    return []


def _line_numbers(statement: ast.stmt) -> range:
    decorators = getattr(statement, "decorator_list", [])
    start = min(node.lineno for node in (statement, *decorators))
    return range(start, (statement.end_lineno or start) + 1)


def _is_import(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _module_level(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a statement that run in the module's own scope."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        if not isinstance(current, _SCOPES + _EXPRESSION_SCOPES):
            pending.extend(ast.iter_child_nodes(current))


def _bound(statement: ast.stmt) -> set[str]:
    names = set()
    for node in _module_level(statement):
        if isinstance(node, _SCOPES):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def _changed(statement: ast.stmt) -> set[str]:
    """Names whose value it changes in place, as in `sizes["n"] = 4` or `sizes.append(4)`."""
    names = set()
    for node in _module_level(statement):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            target = node.value.func
        elif isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            target = node
        else:
            continue
        while isinstance(target, ast.Attribute | ast.Subscript):
            target = target.value
        if isinstance(target, ast.Name):
            names.add(target.id)
    return names


def _used(statement: ast.stmt) -> set[str]:
    """The module's names that it reads. A function's local variables are not among them."""
    with warnings.catch_warnings(action="ignore"):
        try:
            pending = [symtable.symtable(ast.unparse(statement), "problem", "exec")]
        except SyntaxError:
            return set()
    names: set[str] = set()
    while pending:
        table = pending.pop()
        pending.extend(table.get_children())
        # A class body may read a global and then bind its own name for it.
        in_function = isinstance(table, symtable.Function)
        symbols = (s for s in table.get_symbols() if s.is_global() or not in_function)
        names.update(symbol.get_name() for symbol in symbols if symbol.is_referenced())
    return names
