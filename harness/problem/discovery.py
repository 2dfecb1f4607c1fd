"""Finds problems and pairs each with its solutions."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.core.errors import UserError
from harness.core.records import Key
from harness.core.text import decode, natural, one_line
from harness.problem.split import defined

INLINE = "inline"

_KERNELBENCH_SOLUTION = re.compile(r"level_(\d+)_problem_(\d+)_sample_(\d+)_kernel\.py")
_KERNELBENCH_PROBLEM = re.compile(r".*/level(\d+)/(\d+)_[^/]*\.py")
# Enough to recognise a problem. The source limit itself applies when the file is judged.
_GLANCE_BYTES = 16 << 20


class NoProblems(UserError):
    pass


@dataclass
class Problem:
    name: str
    path: Path
    solutions: dict[str, Path] = field(default_factory=dict)

    def add(self, name: str, path: Path) -> None:
        if self.solutions.setdefault(one_line(name), path) != path:
            other = self.solutions[one_line(name)]
            raise UserError(f"{other} and {path} are both solution '{name}' of {self.name}")


@dataclass
class Suite:
    problems: list[Problem]
    strays: list[Path]
    """Solutions that have no problem."""

    @property
    def unsolved(self) -> list[str]:
        return [problem.name for problem in self.problems if not problem.solutions]

    def only(self, patterns: Sequence[str]) -> "Suite":
        """The problems whose name matches a glob, and the solutions whose full name does."""
        picked = []
        for problem in self.problems:
            solutions = {
                name: path
                for name, path in problem.solutions.items()
                if Key(problem.name, name).matches(patterns)
            }
            if solutions or Key(problem.name, "").matches(patterns):
                picked.append(Problem(problem.name, problem.path, solutions))
        if not picked:
            raise UserError(f"--only {', '.join(patterns)} matches no problem or solution")
        return Suite(picked, [])


def kernelbench_id(path: Path) -> tuple[int, int] | None:
    """The level and number of a problem that lies at `levelL/P_*.py`."""
    match = _KERNELBENCH_PROBLEM.fullmatch(_absolute(path).as_posix())
    return (int(match[1]), int(match[2])) if match else None


def discover(paths: Sequence[Path], solutions: Path | None = None) -> Suite:
    if solutions is not None and not solutions.is_dir():
        raise UserError(f"{solutions}: no such folder of solutions")
    problems: dict[str, Problem] = {}
    folders: dict[Path, _SolutionsFolder] = {}
    expected: set[Path] = set()
    for path in paths:
        root = _problems_root(path)
        location = _absolute(solutions or _beside(root))
        if location not in folders:
            folders[location] = _SolutionsFolder(location)
        found, misfits = _problems_under(path, location)
        expected.update(misfits)
        for problem in found:
            known = problems.setdefault(problem.name, problem)
            if not known.path.samefile(problem.path):
                raise UserError(f"{known.path} and {problem.path} are both problem '{known.name}'")
            if known is problem:
                folders[location].pair(problem, root)
        # Whoever names part of a problems folder does not expect every solution to be used.
        if solutions or _absolute(path) == root:
            expected.update(folders[location].files)
    used = {_absolute(p) for one in problems.values() for p in (one.path, *one.solutions.values())}
    return Suite(list(problems.values()), sorted(map(_short, expected - used)))


class _SolutionsFolder:
    def __init__(self, location: Path) -> None:
        self.files = list(_python_files(location))
        self._by_problem: dict[object, list[tuple[str, Path]]] = defaultdict(list)
        for path in self.files:
            below = path.relative_to(location)
            if match := _KERNELBENCH_SOLUTION.fullmatch(below.as_posix()):
                level, number, sample = map(int, match.groups())
                self._by_problem[level, number].append((f"sample_{sample}", path))
            else:
                self._by_problem[_name(below)].append((location.name, path))
                self._by_problem[one_line(below.parent.as_posix())].append((path.stem, path))

    def pair(self, problem: Problem, root: Path) -> None:
        own = _absolute(problem.path)
        for key in (problem.name, _name(own.relative_to(root)), kernelbench_id(own)):
            for name, path in self._by_problem.get(key, []):
                if path != own:
                    problem.add(name, _short(path))


def _problems_root(path: Path) -> Path:
    """The problems folder: the nearest one called `problems`, or else the one named."""
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    folder = _absolute(path if path.is_dir() else path.parent)
    named = (one for one in (folder, *folder.parents) if one.name == "problems")
    return next((one for one in named if _beside(one).is_dir()), folder)


def _beside(root: Path) -> Path:
    return root.parent / "solutions"


def _problems_under(path: Path, solutions: Path) -> tuple[list[Problem], list[Path]]:
    """The problems, and the files that have a `ModelNew` and are no problem."""
    if path.is_dir():
        inside = _absolute(path) in solutions.parents
        names = {
            file: _name(file.relative_to(path))
            for file in _python_files(path)
            if not (inside and solutions in _absolute(file).parents)
        }
    else:
        names = {path: one_line(path.stem)}
    problems, misfits = [], []
    for file, name in names.items():
        try:
            with file.open("rb") as stream:
                bound = defined(decode(stream.read(_GLANCE_BYTES)))
        except OSError as error:
            raise UserError(f"{file}: {error.strerror}") from error
        if bound >= {"Model", "get_inputs"}:
            inline = {INLINE: _short(file)} if "ModelNew" in bound else {}
            problems.append(Problem(name, _short(file), inline))
        elif "ModelNew" in bound:
            misfits.append(_absolute(file))
    if not problems:
        raise NoProblems(f"{path}: no problem here; one is a .py file with Model and get_inputs")
    return problems, misfits


def _python_files(folder: Path) -> Iterator[Path]:
    """In natural order, without hidden files, helpers (`_name.py`) and virtual environments."""

    def visible(names: list[str]) -> list[str]:
        return sorted((name for name in names if not name.startswith((".", "_"))), key=natural)

    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        skip = real in seen or "pyvenv.cfg" in files
        seen.add(real)
        folders[:] = [] if skip else visible(folders)
        if not skip:
            paths = (Path(parent, name) for name in visible(files) if name.endswith(".py"))
            yield from filter(Path.is_file, paths)


def _name(below: Path) -> str:
    return one_line(below.with_suffix("").as_posix())


def _absolute(path: Path) -> Path:
    """Without `..`, but with links left alone: a link's own name is what pairs."""
    return Path(os.path.normpath(path.absolute()))


def _short(path: Path) -> Path:
    path = _absolute(path)
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
