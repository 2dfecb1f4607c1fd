"""Run folders: `run.json`, `results.jsonl` and `logs/`."""

from harness.store.reading import open_run
from harness.store.results import Results
from harness.store.run import INFO, LOGS, RESULTS, TABLE, Run
from harness.store.writing import RunWriter, new_folder

__all__ = [
    "INFO",
    "LOGS",
    "RESULTS",
    "TABLE",
    "Results",
    "Run",
    "RunWriter",
    "new_folder",
    "open_run",
]
