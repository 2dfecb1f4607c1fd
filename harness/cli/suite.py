"""Finds what the command line names, and says what was left out."""

from collections.abc import Sequence
from pathlib import Path

from harness.cli.output import say, warn
from harness.core import bundled
from harness.core.settings.config import Config
from harness.core.text import one_line
from harness.problem.discovery import Suite, discover

_MOST_NAMED = 20


def find_suite(
    paths: Sequence[Path] | None,
    solutions: Sequence[Path] | None,
    only: Sequence[str] | None,
    config: Config | None = None,
) -> Suite:
    own = Path("problems")
    if not paths and own.is_dir() and not own.samefile(bundled.PROBLEMS):
        say("These are the bundled problems. For those in this folder, add the path: problems")
    whole = discover(paths or [bundled.PROBLEMS], *solutions or [])
    suite = whole.only(only) if only else whole
    for glob in only or []:
        if not any(key.matches([glob]) for key in suite.keys):
            warn(f"--only {glob} matches no problem or solution")
    for glob in config.idle_overrides(whole.keys) if config else []:
        warn(f"the overrides for '{glob}' match no problem or solution")
    return suite


def name_unpaired(suite: Suite) -> None:
    for title, names in (
        ("No solution for", suite.unsolved),
        ("No problem for", suite.strays),
        ("Not read, since the name must end in .py", suite.misnamed),
    ):
        if names:
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            listed = ", ".join(one_line(str(name)) for name in names[:_MOST_NAMED])
            say(f"{title}: {listed}{more}")
