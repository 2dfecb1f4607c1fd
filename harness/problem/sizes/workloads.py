"""A problem's workloads: the sizes and precisions at which one solution is judged."""

import ast
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter, ValidationError

from harness.core.errors import suggest
from harness.core.jobs import Source
from harness.core.settings.fields import Workloads
from harness.problem.reading import Unreadable
from harness.problem.sizes import sweep

_LISTED: TypeAdapter[list[dict[str, Any]]] = TypeAdapter(Workloads)


@dataclass(frozen=True)
class Workload:
    """With no fields set, it is the problem as it is written."""

    label: str = ""
    values: sweep.Point = field(default_factory=dict)
    """For the problem's module-level names."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    record: dict[str, Any] | None = None
    """As the user wrote it. A sweep's point has none, and its row stands by itself."""


def listed(mappings: Iterable[Mapping[str, Any]], names: Collection[str]) -> list[Workload]:
    """Those of `mappings` that set only `names` and the precision."""
    found = {}
    for mapping in mappings:
        values = {name: value for name, value in mapping.items() if name != "precision"}
        if all(name in names for name in values):
            label = sweep.label(mapping) or "nominal"
            settings = {name: mapping[name] for name in mapping.keys() - values.keys()}
            found[label] = Workload(label, values, settings, dict(mapping))
    return list(found.values())


def unknown_name(mappings: Iterable[Mapping[str, Any]], names: Collection[str]) -> str:
    """The first name that is not among `names`, with a suggestion. Empty if there is none."""
    unknown = (name for one in mappings for name in one if name not in (*names, "precision"))
    return next((f"'{name}'{suggest(name, names)}" for name in unknown), "")


def in_file(problem: Source) -> list[Workload]:
    """From a module-level `workloads = [{...}, ...]`, which is read and never run."""
    node = dict(sweep.assignments(problem.text)).get("workloads")
    is_list = isinstance(node, ast.List | ast.Tuple | ast.ListComp)
    if not (node and is_list and any(map(_is_mapping, ast.iter_child_nodes(node)))):
        return []  # The problem uses the name for something else.
    where = f"workloads ({problem.path}:{node.lineno})"
    try:
        mappings = _LISTED.validate_python([_mapping(one) for one in getattr(node, "elts", [node])])
    except ValidationError as error:
        raise Unreadable(f"{where}: {error.errors()[0]['msg']}") from None
    except (ValueError, TypeError):
        raise Unreadable(f"{where} must be written out, as in [{{'size': 1024}}]") from None
    names = sweep.sizes(problem.text)
    if unknown := unknown_name(mappings, names):
        raise Unreadable(f"{where}: the problem has no module-level {unknown}")
    return listed(mappings, names)


def _is_mapping(node: ast.AST) -> bool:
    is_call = isinstance(node, ast.Call) and getattr(node.func, "id", "") == "dict"
    return is_call or isinstance(node, ast.Dict)


def _mapping(node: ast.expr) -> object:
    if isinstance(node, ast.Call) and _is_mapping(node) and not node.args:
        return {keyword.arg: ast.literal_eval(keyword.value) for keyword in node.keywords}
    return ast.literal_eval(node)
