"""Writing files so that a failure is one clear line, and leaves nothing half-written."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from harness.core.errors import UserError

PARTIAL = ".partial"


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns a full disk and its like into one line that names the file."""
    try:
        yield
    except OSError as error:
        raise UserError(f"{path}: cannot be written: {error.strerror or error}") from error


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a file to write, which then takes the place of `path`.

    Readers see the old file or the new one, and a failure leaves the old one. Writers of one path
    must take turns.
    """
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, pieces: Iterable[str]) -> None:
    """The text is on disk when this returns."""
    with (
        writing(path),
        replacing(path) as partial,
        partial.open("w", encoding="utf-8", newline="") as file,
    ):
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())
