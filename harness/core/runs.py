"""What a run records about itself, and what makes two runs comparable."""

import functools
import shlex
from typing import Any, NamedTuple

from harness.core.hardware import Hardware
from harness.core.records import Key, Record, Result
from harness.core.settings.config import load_config
from harness.core.settings.seeds import job_seed

FORMAT_VERSION = 2

# Speedups mean something else when one of these changes. Any other setting can change a verdict.
_BASIS_OF_TIMES = ("hardware", "l2", "precision", "shrink", "backward")
_NO_BEARING = ("seed", "cache_limit_gib", "known_failures", "diagnose", "save_failures", "ncu")
# The bundled profiles reject these since format 2. That does not set a format 1 run apart.
_NEWLY_REJECTED = ("race", "token_kernel", "state_differs", "small_values_wrong", "weak_problem")


class Planned(Record):
    """A solution that a run set out to judge."""

    problem: str
    solution: str
    sweep: str = ""
    path: str = ""
    is_workload: bool = False

    @property
    def key(self) -> Key:
        return Key(self.problem, self.solution, self.sweep)


class RunInfo(Record):
    """The contents of `run.json`."""

    format_version: int = FORMAT_VERSION
    started: str
    seed: int
    settings: dict[str, Any]
    hardware: list[Hardware]
    versions: dict[str, str]
    label: str = ""
    unsolved: list[str] = []
    """Problems that had no solution. They count against every entrant of a leaderboard."""
    arguments: list[str] | None = None
    """The command line's paths and options, as far as they bear on a result, if known."""
    shards: list[tuple[int, int]] = []
    """Each `--shard I/N` that was judged into this folder."""
    levels: dict[str, int] = {}
    """The KernelBench level of each problem that has one."""
    planned: list[Planned] = []

    @property
    def hardware_names(self) -> str:
        return " and ".join(sorted({one.name for one in self.hardware}))

    def command(self, result: Result) -> str:
        """What to type to have one solution judged again. Its seed is that job's alone."""
        key = result.key
        words = ["PROBLEMS"] if self.arguments is None else [*self.arguments]
        words += ["--only", f"{key.problem}/{key.solution}"]
        if result.workload is not None:
            words += ["--workload", key.sweep]
        elif key.sweep:
            words += [word for size in key.sweep.split(",") for word in ("--sweep", size)]
        seed = str(job_seed(self.seed, key))
        return shlex.join(["kernel-harness", "run", *words, "--seed", seed, "--detail"])

    def with_command(self, result: Result) -> Result:
        """A failure gets the command that shows it again."""
        needs_none = result.correct or result.status.unrun
        return result if needs_none else result.replace(command=self.command(result))

    @property
    def timing_basis(self) -> str:
        """In words, the settings that speedups depend on. It is the same for like runs."""
        l2, precision, shrink, backward = map(_conditions(self).get, _BASIS_OF_TIMES[1:])
        words = [f"{l2} L2", precision, shrink and "reduced sizes", backward and "with backward"]
        return ", ".join(filter(None, words))


class Difference(NamedTuple):
    """One way in which two runs were not judged alike."""

    name: str
    first: object
    second: object

    @property
    def spoils_times(self) -> bool:
        return self.name in _BASIS_OF_TIMES

    def __str__(self) -> str:
        return f"{self.name} is {self.first} in one and {self.second} in the other"


def differences(first: RunInfo, second: RunInfo) -> list[Difference]:
    """Runs are comparable if this is empty.

    `--resume` refuses any difference. `compare` and `--against` refuse one that spoils times, and
    a leaderboard ranks such runs apart. All three name the other differences.
    """
    one, other = _conditions(first), _conditions(second)
    if first.format_version < 2 <= second.format_version:
        other = _as_format_1(other, one)
    elif second.format_version < 2 <= first.format_version:
        one = _as_format_1(one, other)
    return [
        Difference(name, one.get(name), other.get(name))
        for name in one | other
        if one.get(name) != other.get(name) and name not in _NO_BEARING
    ]


def _conditions(info: RunInfo) -> dict[str, Any]:
    """A setting that is newer than the run counts as having had its default."""
    machine = {"hardware": info.hardware_names, "torch": info.versions.get("torch")}
    conditions = machine | _defaults() | info.settings
    # Order matters in no list of settings.
    return {k: sorted(v, key=str) if isinstance(v, list) else v for k, v in conditions.items()}


@functools.cache
def _defaults() -> dict[str, Any]:
    return load_config().as_json()


def _as_format_1(conditions: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    """Without what the same profile or settings file has come to imply since the `old` run."""
    added = [code for code in _NEWLY_REJECTED if code not in old["reject"]]
    return conditions | {
        "slow_budget_s": old["slow_budget_s"],
        "reject": [code for code in conditions["reject"] if code not in added],
        "overrides": {
            glob: {name: value for name, value in section.items() if name != "slow_budget_s"}
            for glob, section in conditions["overrides"].items()
        },
    }
