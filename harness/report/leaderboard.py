"""Ranks entrants across runs. Unlike hardware and timing methods are ranked apart."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple

from harness.core import stats
from harness.core.records import Result
from harness.core.text import natural
from harness.report.rows import Row
from harness.report.table import Table
from harness.store import Run

THRESHOLDS = (0, 0.5, 0.8, 1, 1.5, 2)
_FAST = [f"fast_{p:g}" for p in THRESHOLDS]
_SAMPLED = ["samples", "k", "pass_at_k", "best_of_k_fast_1", "best_of_k_speedup"]
_EXPENDABLE = [">fast_0", ">fast_0.8", ">fast_0.5", ">fast_1.5", ">problems", ">samples"]
ENTRANT_COLUMNS = [
    *["rank", "entrant", "problems", "correct", *_FAST, "geomean_speedup"],
    *[*_SAMPLED, "hardware", "method"],
]
PROBLEM_COLUMNS = [
    *["problem", "rank", "entrant", "solution", "status"],
    *["speedup", "speedup_low", "speedup_high", "new_ms", "hardware", "method"],
]


class Conditions(NamedTuple):
    hardware: str
    method: str


@dataclass
class _Field:
    """Everything that ran under one set of conditions."""

    problems: set[str] = field(default_factory=set)
    entries: dict[str, dict[str, dict[str, Result]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(dict))
    )
    """Results by entrant, problem and solution."""


def entrant(result: Result, run: Run) -> str:
    """The run's label, or else the solution's name. Numbered samples go by their folder."""
    if run.info.label:
        return run.info.label
    if re.fullmatch(r"sample_\d+", result.solution):
        folder = PurePath(result.path).parent
        below_problem = folder.name == PurePath(result.problem).name
        depth = len(PurePath(result.problem).parts) if below_problem else 0
        return (folder.parts[: len(folder.parts) - depth] or (run.name,))[-1]
    return result.solution


def _fields(runs: Sequence[Run]) -> Iterator[tuple[Conditions, _Field]]:
    """Where runs hold the same solution of the same entrant, the later one counts."""
    fields: dict[Conditions, _Field] = defaultdict(_Field)
    # A run with no pass names no timer, and is ranked with the first that does.
    usual = {name: timer for run in reversed(runs) for name, timer in _timers(run).items()}
    for run in runs:
        timers = usual | _timers(run)
        settings = [f"{run.info.settings.get('l2')} L2", run.info.settings.get("precision")]
        for result in run.results:
            hardware = result.hardware or run.info.hardware[0].name
            timer = timers.get(hardware)
            one = fields[Conditions(hardware, ", ".join(filter(None, [timer, *settings])))]
            one.problems.update([result.key.case, *run.info.unsolved])
            one.entries[entrant(result, run)][result.key.case][result.solution] = result
    yield from sorted(fields.items())


def _timers(run: Run) -> dict[str, str]:
    return {result.hardware: result.timing.clock.timer for result in run.results if result.timing}


def by_entrant(runs: Sequence[Run], k: int | None = None) -> list[Row]:
    rows: list[Row] = []
    for conditions, one in _fields(runs):
        scores = [
            {"entrant": name, **_score(results, sorted(one.problems), k), **conditions._asdict()}
            for name, results in sorted(one.entries.items())
        ]
        scores.sort(key=_merit, reverse=True)
        merits = [_merit(score) for score in scores]
        rows += [{"rank": merits.index(_merit(score)) + 1, **score} for score in scores]
    return rows


def _merit(score: Row) -> tuple[float, ...]:
    return score["fast_1"], score["correct"], score["geomean_speedup"] or 0


def _score(
    results: dict[str, dict[str, Result]], problems: list[str], k: int | None
) -> dict[str, Any]:
    """Every problem has as many samples as the one with the most. Missing ones are not correct."""
    samples = max(map(len, results.values()))
    k = min(k or samples, samples)
    speedups = [
        sorted((r.speedup for r in results.get(name, {}).values() if r.speedup), reverse=True)
        for name in problems
    ]
    correct = [speedup for found in speedups for speedup in found]

    def chance(tries: int, above: float) -> float:
        counts = (sum(speedup > above for speedup in found) for found in speedups)
        return fmean(stats.pass_at_k(samples, count, tries) for count in counts)

    # The chance that the sample of this rank is the best of k picked at random.
    weights = [
        math.comb(samples - 1 - rank, k - 1) for found in speedups for rank in range(len(found))
    ]
    best = math.exp(fmean(map(math.log, correct), weights)) if correct else None
    sampled = [samples, k, chance(k, 0), chance(k, 1), best]
    return {
        "problems": len(problems),
        "correct": len(correct) / (samples * len(problems)),
        **{
            name: fast_p(correct, samples * len(problems), p)
            for name, p in zip(_FAST, THRESHOLDS, strict=True)
        },
        "geomean_speedup": geometric_mean(correct) if correct else None,
        **{
            name: value if samples > 1 else None
            for name, value in zip(_SAMPLED, sampled, strict=True)
        },
    }


def fast_p(correct_speedups: Sequence[float], attempts: int, p: float) -> float:
    return sum(speedup > p for speedup in correct_speedups) / attempts


def curves(run: Run) -> list[Row]:
    """For each entrant, what `fast_p` needs at any p."""
    fields = list(_fields([run]))
    return [
        {
            "name": name if len(fields) == 1 else f"{name} on {conditions.hardware}",
            "attempts": len(one.problems) * max(map(len, results.values())),
            "speedups": [
                r.speedup for found in results.values() for r in found.values() if r.speedup
            ],
        }
        for conditions, one in fields
        for name, results in one.entries.items()
    ]


def by_problem(runs: Sequence[Run]) -> list[Row]:
    rows: list[Row] = []
    for conditions, one in _fields(runs):
        contests: dict[str, list[tuple[str, Result]]] = defaultdict(list)
        for name, results in sorted(one.entries.items()):
            for problem, found in results.items():
                contests[problem] += [(name, result) for result in found.values()]
        for problem in sorted(contests, key=natural):
            ordered = sorted(contests[problem], key=lambda pair: -(pair[1].speedup or 0))
            ranks = _ranks([result for _, result in ordered])
            for (name, result), rank in zip(ordered, ranks, strict=True):
                figures = {column: getattr(result, column) for column in PROBLEM_COLUMNS[3:9]}
                rows.append(
                    {
                        "problem": problem,
                        "rank": rank,
                        "entrant": name,
                        **figures,
                        **conditions._asdict(),
                    }
                )
    return rows


def _ranks(ordered: list[Result]) -> Iterator[int | None]:
    """A solution shares the rank of the first in its group while their intervals overlap."""
    rank, leader_low = 0, math.inf
    for place, result in enumerate(ordered, 1):
        if result.timing and result.timing.speedup.high < leader_low:
            rank, leader_low = place, result.timing.speedup.low
        yield rank if result.timing else None


def tables(rows: Sequence[Row]) -> Iterator[tuple[str, Table]]:
    """One for each set of conditions, with its title."""
    for (hardware, method), group in itertools.groupby(
        rows, lambda r: (r["hardware"], r["method"])
    ):
        members = list(group)
        columns = [name for name in members[0] if name not in Conditions._fields]
        headers = [name if isinstance(members[0][name], str) else f">{name}" for name in columns]
        cells = [[_shown(member[name]) for name in columns] for member in members]
        yield f"{hardware} ({method})", Table(headers, cells, _EXPENDABLE).without_empty_columns()


def _shown(value: object) -> str:
    return "" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)
