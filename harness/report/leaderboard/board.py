"""Ranks entrants across runs. Unlike hardware and timing methods are ranked apart."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from harness.core.records import Key
from harness.core.text import natural
from harness.report.leaderboard.entrants import Attempt, Field
from harness.report.leaderboard.scores import COUNTS, SAMPLED, THRESHOLDS, Score, k_columns
from harness.report.rows import Row
from harness.report.table import Table

_SCORES = ["rank", "entrant", "problems", "correct", *THRESHOLDS, "geomean_speedup", *SAMPLED]
ENTRANT_COLUMNS = [
    *[*_SCORES, "hardware", "method", "group", "compiled"],
    *(f"{name}_{end}" for name in THRESHOLDS for end in ("low", "high")),
    *["fast_1_stderr", "geomean_low", "geomean_high", *COUNTS, "identical", "notes"],
]
_FIGURES = ["problem", "rank", "entrant", "solution", "status"]
_FIGURES += ["speedup", "speedup_low", "speedup_high", "new_ms"]
PROBLEM_COLUMNS = [*_FIGURES, "hardware", "method", "same_as", "notes"]

_EXPENDABLE = [">fast_0", ">fast_0.8", ">fast_0.5", ">fast_1.5", ">problems", ">samples", "results"]
_EXPENDABLE += [">fast_2", ">identical", ">fast_1_range", ">compiled", ">new_ms", "same_as"]
_MOST_NOTES = 20

Groups = Callable[[Field], dict[str, set[str]]]
"""Names the groups of cases that a field is ranked on."""
_T = TypeVar("_T")


@dataclass(frozen=True)
class Board:
    """One ranking."""

    title: str
    rows: list[Row]
    shown: list[str]
    """The columns for a person to read."""
    notes: list[str]

    @property
    def table(self) -> Table:
        cells = [[_shown(row, name) for name in self.shown] for row in self.rows]
        words = ("problem", "entrant", "solution", "status", "same_as", "results")
        headers = [name if name in words else f">{name}" for name in self.shown]
        expendable = _EXPENDABLE + [one for one in headers if one.startswith(">best_of")]
        return Table(headers, cells, expendable).without_empty_columns()


def entrant_columns(ks: Sequence[int]) -> list[str]:
    return ENTRANT_COLUMNS + [name for k in ks if len(ks) > 1 for name in k_columns(k)]


def whole(field: Field) -> dict[str, set[str]]:
    return {"": set(field.cases)}


def levels(field: Field) -> dict[str, set[str]]:
    """By KernelBench's level, or else by the first folder in the problem's name."""
    known = {name: level for run in field.runs for name, level in run.info.levels.items()}
    groups = defaultdict(set)
    for case, (problem, _, _) in field.cases.items():
        folder = problem.partition("/")[0] if "/" in problem else "no level"
        groups[f"level{known[problem]}" if problem in known else folder].add(case)
    return {name: groups[name] for name in sorted(groups, key=natural)}


def matching(globs: Sequence[str]) -> Groups:
    def groups(field: Field) -> dict[str, set[str]]:
        def matches(key: Key, glob: str) -> bool:
            return any(run.matches(key, [glob]) for run in field.runs)

        found = {g: {case for case, key in field.cases.items() if matches(key, g)} for g in globs}
        return {glob: cases for glob, cases in found.items() if cases}

    return groups


def by_entrant(field: Field, ks: Sequence[int] = (), groups: Groups = whole) -> Iterator[Board]:
    copies, shared = _copies(field), _few(field.unlike + field.gaps)
    columns = entrant_columns(ks)
    shown = [*_SCORES, *columns[len(ENTRANT_COLUMNS) :]]
    shown += ["fast_1_range", "compiled", "identical", "results"]
    for group, cases in groups(field).items():
        rows: list[dict[str, Any]] = []
        remarks: dict[str, list[str]] = defaultdict(list)
        for name, entry in sorted(field.entries.items()):
            found = [list(attempts.values()) for case, attempts in entry.items() if case in cases]
            if not found:
                continue
            score = Score(found, len(cases))
            said = list(score.notes(ks))
            for remark in said:
                remarks[remark].append(name)
            row = {"entrant": name, "group": group, **score.figures(ks)}
            row["identical"] = sum(one in copies for attempts in found for one in attempts)
            row["notes"] = " ".join([*(f"{remark}." for remark in said), *shared])
            rows.append(row | {"hardware": field.hardware, "method": field.method})
        rows.sort(
            key=lambda r: (r["fast_1"], r["correct"], r["geomean_speedup"] or 0), reverse=True
        )
        ranked: list[Row] = [
            {"rank": rank} | {column: row[column] for column in columns[1:]}
            for rank, row in _ranks(rows, _behind)
        ]
        own = [f"{_listed(names)}: {remark}." for remark, names in remarks.items()]
        title = f"{group and f'{group} on '}{field.hardware} ({field.method})"
        yield Board(title, ranked, shown, [*shared, *_few(own)])


def _behind(leader: Row, previous: Row, row: Row) -> bool:
    """A leader with a wide interval must not tie all those that are plainly apart."""
    return _surely_better(leader, row) or _surely_better(previous, row)


def _surely_better(leader: Row, other: Row) -> bool:
    """Whether `leader` comes first even if all timing noise was in its favour."""
    worst = leader["fast_1_low"], leader["correct"], leader["geomean_low"] or 0
    best = other["fast_1_high"], other["correct"], other["geomean_high"] or 0
    return worst > best


def by_problem(field: Field) -> Board:
    contests: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in field.attempts:
        contests[attempt.key.case].append(attempt)
    copies, notes = _copies(field), _few(field.unlike + field.gaps)
    rows: list[Row] = []
    for case in sorted(contests, key=natural):
        ordered = sorted(contests[case], key=lambda one: -one.speedup.value if one.speedup else 0)
        for rank, one in _ranks(ordered, _slower):
            status = one.status.value if one.status else "missing"
            cells: list[Any] = [case, one.speedup and rank, one.entrant, one.key.solution, status]
            cells += [*(one.speedup or [None] * 3), one.new_ms, field.hardware, field.method]
            cells += [copies.get(one, ""), " ".join(notes)]
            rows.append(dict(zip(PROBLEM_COLUMNS, cells, strict=True)))
    return Board(f"{field.hardware} ({field.method})", rows, [*_FIGURES, "same_as"], notes)


def _slower(leader: Attempt, _: Attempt, other: Attempt) -> bool:
    return bool(leader.speedup and other.speedup and leader.speedup.low > other.speedup.high)


def _ranks(ordered: Sequence[_T], behind: Callable[[_T, _T, _T], bool]) -> Iterator[tuple[int, _T]]:
    """An item joins the tie before it, unless `behind(its first, its last, item)` is true."""
    rank = 1
    for place, item in enumerate(ordered, 1):
        if place > 1 and behind(ordered[rank - 1], ordered[place - 2], item):
            rank = place
        yield rank, item


def _copies(field: Field) -> dict[Attempt, str]:
    """The attempts whose very source another entrant has too, each with such an entrant."""
    holders: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for one in field.attempts:
        holders[one.key.case, one.digest][one.entrant] = None
    return {
        one: next(name for name in names if name != one.entrant)
        for one in field.attempts
        if one.digest and len(names := holders[one.key.case, one.digest]) > 1
    }


def _listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _few(notes: list[str]) -> list[str]:
    more = len(notes) - _MOST_NOTES
    return notes[:_MOST_NOTES] + ([f"And {more} more such notes."] if more > 0 else [])


def _shown(row: Row, column: str) -> str:
    if column == "results":
        return ", ".join(f"{row[name]} {name.removeprefix('n_')}" for name in COUNTS if row[name])
    if column == "fast_1_range":
        low, high = row["fast_1_low"], row["fast_1_high"]
        return f"{low:.3g} to {high:.3g}" if low != high else ""
    value = row[column]
    if value is None or (column == "identical" and not value):
        return ""
    return f"{value:.3g}" if isinstance(value, float) else str(value)
