"""Reruns a problem with module-level sizes changed."""

import ast
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from harness.core.errors import UserError
from harness.problem.split import parse

Sweep = Mapping[str, Sequence[int | float]]
Point = Mapping[str, Any]


def parse_sweep(options: Sequence[str]) -> Sweep:
    """Reads options such as `num_atoms=256,1024`."""
    sweep: dict[str, list[int | float]] = {}
    for option in options:
        name, _, values = (part.strip() for part in option.partition("="))
        try:
            numbers = [ast.literal_eval(value.strip()) for value in values.split(",")]
        except (ValueError, SyntaxError):
            numbers = [None]
        if not name.isidentifier() or any(type(number) not in (int, float) for number in numbers):
            raise UserError(f"--sweep {option}: expected NAME=NUMBER,NUMBER,...")
        sweep[name] = list(dict.fromkeys([*sweep.get(name, []), *numbers]))
    return sweep


def sizes(text: str) -> set[str]:
    """The names that a sweep can change."""
    return {name for name, _ in assignments(text) if name.isidentifier()}


def points(sweep: Sweep, known: Collection[str]) -> list[Point]:
    """Every combination of the swept sizes that are `known`; one empty point if none is."""
    names = [name for name in sweep if name in known]
    combinations = itertools.product(*(sweep[name] for name in names))
    return [dict(zip(names, values, strict=True)) for values in combinations]


def label(point: Point) -> str:
    return ",".join(f"{name}={value}" for name, value in point.items())


def apply(point: Point, text: str) -> str:
    """Rewrites the assignments themselves, so that sizes derived from them follow."""
    if not point:
        return text
    lines = [line.encode() for line in text.split("\n")]  # Columns count bytes.
    for name, value in reversed(list(assignments(text))):
        if name in point:
            first, last = value.lineno - 1, (value.end_lineno or value.lineno) - 1
            before, after = lines[first][: value.col_offset], lines[last][value.end_col_offset :]
            given = point[name]
            if isinstance(given, list) and not isinstance(value, ast.List):  # YAML has no tuples.
                given = tuple(given)
            lines[first : last + 1] = [before + repr(given).encode() + after]
    return b"\n".join(lines).decode()


def assignments(text: str) -> Iterator[tuple[str, ast.expr]]:
    """Module-level names with their values. A tuple's or a list's items follow it, as `name[0]`."""
    try:
        statements = parse(text).body
    except SyntaxError:
        return
    for statement in statements:
        if isinstance(statement, ast.Assign):
            yield from _pairs(statement.targets[0], statement.value)
        elif isinstance(statement, ast.AnnAssign) and statement.value:
            yield from _pairs(statement.target, statement.value)


def _pairs(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(target, ast.Name):
        yield target.id, value
        if isinstance(value, ast.Tuple | ast.List):
            yield from ((f"{target.id}[{index}]", item) for index, item in enumerate(value.elts))
    elif isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        for part, item in zip(target.elts, value.elts, strict=False):
            yield from _pairs(part, item)
