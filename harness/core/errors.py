"""Errors that are no verdict on a solution."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """A mistake in the call or in a file it names. The command line prints it as one line."""


class MachineFault(Exception):
    """The machine or the harness failed. The work is tried again, and no solution is blamed."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The tail of an error message, naming the valid choice nearest to `word`."""
    nearest = get_close_matches(word, list(choices), n=1, cutoff=0)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""
