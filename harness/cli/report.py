"""`report`: show a stored run again, or export it."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated

from typer import Option

from harness.cli.options import Only, RunFolder
from harness.cli.output import require_writable, save, say, show_results
from harness.core.errors import UserError
from harness.report import rows
from harness.report.eval_results import eval_results
from harness.report.html import render
from harness.store import open_run


def report(
    run: RunFolder,
    only: Only = None,
    detail: Annotated[bool, Option("--detail", help="Show each solution in full.")] = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write a page.")] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write results.csv again.")] = None,
    kernelbench: Annotated[
        Path | None, Option(metavar="FILE", help="Write KernelBench's eval_results.json.")
    ] = None,
) -> None:
    """Show a run's table again, or write it as a page or another file."""
    stored = open_run(run)
    if only:
        picked = [result for result in stored.results if result.key.matches(only)]
        if not picked:
            raise UserError(f"--only {', '.join(only)} matches no result in {run}")
        stored = dataclasses.replace(stored, results=picked, info=stored.info.replace(unsolved=[]))
    require_writable(html, csv, kernelbench)
    if html:
        save(html, render(stored))
    if csv:
        save(csv, rows.results_csv(stored.results))
    if kernelbench:
        save(kernelbench, json.dumps(eval_results(stored.results), indent=2) + "\n")
    if written := [str(path) for path in (html, csv, kernelbench) if path]:
        say(f"Wrote {', '.join(written)}")
    else:
        show_results(stored.results, in_detail=detail)
