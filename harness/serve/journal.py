"""What the server has accepted and answered, kept so that it survives being killed.

Results go to the run folder like any run's. A database beside them finds one by its id, and holds
the submissions that have none yet.
"""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator
from typing import Any

from harness import store
from harness.core.errors import MachineFault
from harness.core.records import Outcome, Result
from harness.core.runs import RunInfo
from harness.serve.submission import Submission

DATABASE = "server.sqlite"

_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS accepted (id TEXT PRIMARY KEY, caller TEXT, submission TEXT);
    CREATE TABLE IF NOT EXISTS results (id TEXT PRIMARY KEY, result TEXT);
    CREATE TABLE IF NOT EXISTS aliases (alias TEXT PRIMARY KEY, id TEXT);
"""


class Journal:
    """Threads may share one. The results that it gives back hold no seed."""

    def __init__(self, writer: store.RunWriter, info: RunInfo) -> None:
        self.folder, self._info = writer.folder, info
        self._writer = writer
        self._lock, self._appending = threading.Lock(), threading.Lock()
        with self._faults():
            self._database = sqlite3.connect(self.folder / DATABASE, check_same_thread=False)
            self._database.executescript(_SCHEMA)

    def accept(self, identity: str, caller: str, submission: Submission) -> None:
        text = submission.model_dump_json()
        self._run("REPLACE INTO accepted VALUES (?, ?, ?)", identity, caller, text)

    def unanswered(self) -> list[tuple[str, str, Submission]]:
        rows = self._run("SELECT id, caller, submission FROM accepted ORDER BY rowid")
        return [(key, caller, Submission.model_validate_json(text)) for key, caller, text in rows]

    def withdraw(self, identity: str) -> None:
        self._run("DELETE FROM accepted WHERE id = ?", identity)

    def answer(self, identity: str, outcome: Outcome) -> Result:
        with self._appending:
            stored = self._writer.append(outcome)
        result = stored.without_seed()
        self._run("REPLACE INTO results VALUES (?, ?)", identity, result.model_dump_json())
        self.withdraw(identity)
        return result

    def result(self, identity: str) -> Result | None:
        rows = self._run("SELECT result FROM results WHERE id = ?", identity)
        return Result.model_validate_json(rows[0][0]) if rows else None

    def latest(self, count: int) -> store.Run:
        rows = self._run("SELECT result FROM results ORDER BY rowid DESC LIMIT ?", count)
        results = store.Results.of(Result.model_validate_json(text) for (text,) in rows)
        info = self._info.replace(seed=0, settings=self._info.settings | {"seed": None})
        return store.Run(self.folder, info, results)

    def name(self, alias: str, identity: str) -> None:
        """Let a client's own name for a job stand for it, until the name is used again."""
        self._run("REPLACE INTO aliases VALUES (?, ?)", alias, identity)

    def named(self, alias: str) -> str | None:
        rows = self._run("SELECT id FROM aliases WHERE alias = ?", alias)
        return str(rows[0][0]) if rows else None

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._lock, self._faults(), self._database:
            return self._database.execute(statement, values).fetchall()

    @contextlib.contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise MachineFault(f"{self.folder / DATABASE}: {error}") from error
