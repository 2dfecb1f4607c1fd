"""`gate`: a run whose exit status is the verdict."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from harness import store
from harness.cli.options import RunOptions, takes_run_options
from harness.cli.output import require_writable, save, say
from harness.cli.run import judge_suite
from harness.core.config import read_yaml
from harness.core.errors import UserError
from harness.core.runs import RunInfo
from harness.problem.discovery import NoProblems
from harness.report import ci
from harness.report.comparison import compare, unlike_results, unlike_runs
from harness.report.gate import Rules, decide

_DEFAULT_SLOWDOWN_PERCENT = 5


@takes_run_options
def gate(
    options: RunOptions,
    min_speedup: Annotated[float | None, Option(metavar="X", help="Fail below this.")] = None,
    against: Annotated[Path | None, Option(metavar="RUN", help="An earlier run.")] = None,
    max_slowdown: Annotated[
        float | None, Option(metavar="PERCENT", help="Fail if surely this much slower. Default: 5.")
    ] = None,
    allow_unrun: Annotated[bool, Option("--allow-unrun", help="Accept built and skipped.")] = False,
    known_failures: Annotated[
        Path | None, Option(metavar="FILE", help="YAML lines of `problem/solution: reason`.")
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")] = None,
    summary: Annotated[Path | None, Option(metavar="FILE", help="Write Markdown.")] = None,
) -> int:
    """Judge as `run` does, and exit with 1 unless every solution holds."""
    if not options.paths:
        raise UserError("gate needs the PATH of the problems to check")
    if max_slowdown is not None and not against:
        raise UserError("--max-slowdown needs --against, the run to compare with")
    for flag, value in (("--min-speedup", min_speedup), ("--max-slowdown", max_slowdown)):
        if value is not None and not value >= 0:
            raise UserError(f"{flag} cannot be {value:g}")
    config = options.load_config()
    known = config.base.known_failures
    if known_failures:
        listed = {"known_failures": known | read_yaml(known_failures)}
        known = config.base.changed(listed, f"{known_failures}: ").known_failures
    earlier = store.open_run(against) if against else None
    require_writable(junit, summary)

    def refuse(differences: list[str]) -> None:
        if differences:
            raise UserError(f"--against {against}: the runs are unlike: {'; '.join(differences)}")

    def approve(info: RunInfo) -> None:
        refuse(unlike_runs(earlier.info, info) if earlier else [])

    try:
        results = judge_suite(options, config, approve)
    except NoProblems as error:
        say(str(error))
        results = []
    before = earlier.results if earlier else []
    comparisons = compare(before, results)
    refuse(unlike_results(comparisons))
    if earlier and results and not any(one.before and one.after for one in comparisons):
        refuse(["they have no solution in common"])
    rules = Rules(
        min_speedup=min_speedup,
        against={result.key: result for result in before},
        max_slowdown_percent=_DEFAULT_SLOWDOWN_PERCENT if max_slowdown is None else max_slowdown,
        allow_unrun=allow_unrun,
        known_failures=known,
    )
    decision = decide(results, rules)
    for check in decision.checks:
        if check.message:
            say(f"{check.state}: {check.result.key}: {check.message}")
    if junit:
        save(junit, ci.junit(decision))
    if summary:
        save(summary, ci.summary(decision))
    if os.environ.get("GITHUB_ACTIONS") == "true":
        for line in ci.annotations(decision):
            print(line)
    say(str(decision))
    return 0 if decision.holds else 1
