"""`compare`: which solutions changed speed between two runs."""

from collections import Counter
from typing import Annotated

from typer import Option

from harness.cli.options import RunFolder
from harness.cli.output import say
from harness.core.errors import UserError
from harness.report import comparison
from harness.store import open_run


def compare(
    before: RunFolder,
    after: RunFolder,
    force: Annotated[bool, Option("--force", help="Go on even if the runs are unlike.")] = False,
) -> None:
    """Say of each solution whether it is faster, slower, the same or unclear in AFTER."""
    first, second = open_run(before), open_run(after)
    comparisons = comparison.compare(first.results, second.results)
    unlike = comparison.unlike_runs(first.info, second.info) or comparison.unlike_results(
        comparisons
    )
    if unlike and not force:
        raise UserError(f"the runs are unlike: {'; '.join(unlike)}; --force compares them anyway")
    for difference in unlike:
        say(f"Warning: {difference}")
    if comparisons:
        say(comparison.comparison_table(comparisons))
    counts = Counter(one.change for one in comparisons)
    say(", ".join(f"{count} {change}" for change, count in counts.items()) or "no results")
