"""One reader for each format of problem. All give the judge a `Model` and a `ModelNew`.

module.py       our own files, and KernelBench's
definitions/    SOL-ExecBench and FlashInfer-Bench
tasks.py        GPU MODE

The last two write a few lines that call `harness.runtime.formats`, which needs torch.
"""

from pathlib import Path

from harness.core.jobs import Source
from harness.problem.formats.definitions.reader import DefinitionReader
from harness.problem.formats.module import ModuleReader
from harness.problem.formats.reader import Reader
from harness.problem.formats.tasks import TaskReader


def open_problem(origin: Path | Source, limit_mib: float) -> Reader:
    """Raises `Unreadable`."""
    if isinstance(origin, Path) and origin.suffix == ".json":
        return DefinitionReader(origin, limit_mib)
    if isinstance(origin, Path) and origin.suffix == ".yml":
        return TaskReader(origin, limit_mib)
    return ModuleReader(origin, limit_mib)
