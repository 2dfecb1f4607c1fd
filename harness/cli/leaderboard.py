"""`leaderboard`: rank the entrants of stored runs."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.output import require_writable, save, say
from harness.core.enums import StrEnum
from harness.core.text import one_line
from harness.report import leaderboard as board
from harness.report.rows import to_csv
from harness.report.table import escape_markdown
from harness.store import Run, open_run


class By(StrEnum):
    ENTRANT = "entrant"
    PROBLEM = "problem"


def leaderboard(
    runs: Annotated[list[str], Argument(help="Run folders, each perhaps as LABEL=FOLDER.")],
    by: Annotated[By, Option(help="Rank over all problems, or within each.")] = By.ENTRANT,
    k: Annotated[int | None, Option("--k", min=1, help="For pass@k. Default: all samples.")] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write CSV.")] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write Markdown.")] = None,
    json_file: Annotated[Path | None, Option("--json", metavar="FILE", help="Write JSON.")] = None,
) -> None:
    """Rank solutions, or labelled runs, by fast_p."""
    opened = list(map(_open, runs))
    require_writable(csv, markdown, json_file)
    if by is By.PROBLEM:
        rows, columns = board.by_problem(opened), board.PROBLEM_COLUMNS
    else:
        rows, columns = board.by_entrant(opened, k), board.ENTRANT_COLUMNS
    tables = list(board.tables(rows))
    if csv:
        save(csv, to_csv(rows, columns))
    if json_file:
        save(json_file, json.dumps(rows, indent=2, ensure_ascii=False) + "\n")
    if markdown:
        parts = (f"### {escape_markdown(title)}\n\n{table.markdown()}" for title, table in tables)
        save(markdown, "\n".join(parts))
    for title, table in tables:
        say(title)
        say(table)
    if not rows:
        say("no results")


def _open(argument: str) -> Run:
    label, equals, folder = argument.partition("=")
    if not equals or Path(argument).exists():
        return open_run(Path(argument))
    run = open_run(Path(folder))
    return dataclasses.replace(run, info=run.info.replace(label=one_line(label)))
