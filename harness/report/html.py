"""One self-contained page for a run. Users' text reaches it as JSON, and is shown only as text."""

import math
from typing import Any

import jinja2

from harness.core.findings import Finding
from harness.core.records import Result
from harness.core.text import abridged
from harness.report.leaderboard import curves
from harness.report.results import tally
from harness.report.rows import row
from harness.store import Run

# The page must stay quick to open, so the logs of a large run share this many characters.
_ALL_LOGS = 8_000_000
_MOST_KERNELS = 20


def render(run: Run) -> str:
    log_limit = min(_ALL_LOGS // max(sum(bool(r.log) for r in run.results), 1), 40_000)
    data = {
        "results": [_entry(result, abridged(run.log(result), log_limit)) for result in run.results],
        "curves": curves(run),
        "remedies": {code.value: code.remedy for code in Finding},
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "page"), autoescape=True
    )
    return templates.get_template("page.html").render(run=run, tally=tally(run.results), data=data)


def _entry(result: Result, log: str) -> dict[str, Any]:
    kernels = sorted(result.profile.kernels, key=lambda k: -k.total_ms) if result.profile else []
    entry = {
        **row(result),
        "seen": result.findings,
        "detail": result.detail,
        "kernels": [dict(kernel) for kernel in kernels[:_MOST_KERNELS]],
        "log": log,
    }
    return {name: _compact(value) for name, value in entry.items() if value or value == 0}


def _compact(value: object) -> object:
    if not isinstance(value, float):
        return value
    return float(f"{value:.5g}") if math.isfinite(value) else str(value)  # JSON has no infinity.
