"""Sets the results of one run against those of an earlier one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harness.core import stats
from harness.core.records import Key, Result
from harness.core.runs import RunInfo
from harness.core.stats import Change, Interval
from harness.core.text import duration
from harness.report.results import times
from harness.report.table import Table

# "Same" claims that any change is smaller than this.
SAME_WITHIN = 0.05


@dataclass(frozen=True)
class Comparison:
    key: Key
    before: Result | None
    after: Result | None

    @property
    def obstacle(self) -> str:
        """Why the two speeds cannot be compared, or an empty string."""
        if not self.before or not self.after:
            return f"only in the {'first' if self.before else 'second'} run"
        if not (self.before.passed and self.after.passed):
            return f"{self.before.status}, then {self.after.status}"
        changed = self.before.reference_digest != self.after.reference_digest
        return "the reference has changed" if changed else ""

    @property
    def ratio(self) -> Interval | None:
        """Later speed over earlier. It is taken of speedups, so drift in the machine cancels."""
        if self.obstacle or not (
            self.before and self.before.timing and self.after and self.after.timing
        ):
            return None
        return self.after.timing.speedup.over(self.before.timing.speedup)

    @property
    def change(self) -> Change:
        return stats.classify(self.ratio, SAME_WITHIN) if self.ratio else Change.UNCLEAR


def compare(before: Iterable[Result], after: Iterable[Result]) -> list[Comparison]:
    earlier, later = ({result.key: result for result in run} for run in (before, after))
    return [Comparison(key, earlier.get(key), later.get(key)) for key in later | earlier]


def unlike_runs(before: RunInfo, after: RunInfo) -> list[str]:
    """What can be told apart before anything has run."""
    facts = {"hardware": [before.hardware_names, after.hardware_names]} | {
        name: [run.settings.get(name) for run in (before, after)] for name in ("l2", "precision")
    }
    return [
        f"{name} is {one} in one and {other} in the other"
        for name, (one, other) in facts.items()
        if one != other
    ]


def unlike_results(comparisons: Sequence[Comparison]) -> list[str]:
    def method(result: Result | None) -> str | None:
        return (
            f"{result.timing.clock.timer} on {result.hardware}"
            if result and result.timing
            else None
        )

    pairs = {(method(one.before), method(one.after)) for one in comparisons}
    return sorted(
        f"times are from {a} in one and {b} in the other" for a, b in pairs if a and b and a != b
    )


def comparison_table(comparisons: Sequence[Comparison]) -> Table:
    headers = ["problem", "solution", "change", ">before", ">after"]
    headers += [">speed", ">95% interval", "notes"]
    rows = [
        [
            one.key.case,
            one.key.solution,
            one.change.value,
            duration(one.before.new_ms if one.before else None),
            duration(one.after.new_ms if one.after else None),
            times(one.ratio.value) if one.ratio else "",
            f"{one.ratio.low:.3f} to {one.ratio.high:.3f}" if one.ratio else "",
            one.obstacle,
        ]
        for one in comparisons
    ]
    return Table(headers, rows).without_empty_columns()
