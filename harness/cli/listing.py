"""`list`: the problems, and the solutions paired with each."""

from harness.cli import options
from harness.cli.output import say
from harness.cli.suite import find_suite, name_unpaired
from harness.report.table import Table


def list_problems(
    paths: options.Paths = None, solutions: options.Solutions = None, only: options.Only = None
) -> None:
    """Show the problems under PATHS with their solutions, and run nothing."""
    suite = find_suite(paths, solutions, only)
    rows = [[problem.name, ", ".join(problem.solutions)] for problem in suite.problems]
    say(Table(["problem", "solutions"], rows))
    name_unpaired(suite)
