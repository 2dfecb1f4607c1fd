"""Reads settings: the defaults, a file over what it extends, its overrides, and then flags."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from harness.core import bundled
from harness.core.errors import UserError, suggest
from harness.core.records import Key
from harness.core.settings.fields import MIB, Settings, validate
from harness.core.settings.seeds import new_run_seed
from harness.core.text import decode

_FILE_LIMIT_BYTES = MIB
_RUN_WIDE = ("seed", "cache_limit_gib", "known_failures")


@dataclass(frozen=True)
class Config:
    """The settings of a whole run."""

    base: Settings
    overrides: dict[str, dict[str, Any]]
    chosen: frozenset[str] = frozenset()
    """The settings in `base` that come from the user's own file or flags."""

    def chosen_for(self, key: Key) -> frozenset[str]:
        return self.chosen.union(*(v for glob, v in self.overrides.items() if _applies(glob, key)))

    def for_problem(self, name: str) -> Settings:
        return self._overridden(lambda glob: fnmatchcase(name, glob))

    def for_solution(self, key: Key) -> Settings:
        return self._overridden(lambda glob: _applies(glob, key))

    def _overridden(self, applies: Callable[[str], bool]) -> Settings:
        settings = self.base
        for glob, changes in self.overrides.items():
            if applies(glob):
                settings = settings.replace(**changes)
        return settings

    def idle_overrides(self, keys: Collection[Key]) -> list[str]:
        """The globs that apply to none of `keys`."""
        return [glob for glob in self.overrides if not any(_applies(glob, key) for key in keys)]

    def seeded(self, seed: int | None = None) -> "Config":
        """This config with its own seed, or else `seed`, or else a new one."""
        if self.base.seed is not None:
            return self
        chosen = new_run_seed() if seed is None else seed
        return replace(self, base=self.base.replace(seed=chosen))

    def as_json(self) -> dict[str, Any]:
        return self.base.model_dump(mode="json") | {"overrides": self.overrides}


def _applies(glob: str, key: Key) -> bool:
    """Only a glob with a slash can name a solution, so `*norm*` is about problems alone."""
    return key.matches([glob]) if "/" in glob else fnmatchcase(key.problem, glob)


def load_config(
    profile: str | PathLike[str] | None = None, flags: Mapping[str, Any] = {}
) -> Config:
    """Read a bundled profile by its name, or a YAML file, and lay `flags` over it."""
    values = read_yaml(bundled.CONFIGS / "default.yaml")
    del values["overrides"]
    base = validate(values, "")
    overrides: dict[str, dict[str, Any]] = {}
    chosen = frozenset(flags)
    for path, layer in reversed(list(_layers(_find_profile(profile or "default", Path())))):
        sections = _mapping(layer.pop("overrides", None), f"{path}: overrides")
        base = base.changed(layer, f"{path}: ")
        if path.resolve().parent != bundled.CONFIGS.resolve():
            chosen = chosen.union(layer)
        for glob, section in sections.items():
            changes = _override(base, section, f"{path}: overrides for '{glob}'")
            unflagged = {k: v for k, v in changes.items() if k not in flags}
            overrides[glob] = overrides.pop(glob, {}) | unflagged
    return Config(base.changed(flags), overrides, chosen)


def _override(base: Settings, section: object, where: str) -> dict[str, Any]:
    changes = _mapping(section, where)
    if shared := [key for key in changes if key in _RUN_WIDE]:
        raise UserError(f"{where}: '{shared[0]}' holds for the whole run; move it to the top")
    return base.changed(changes, f"{where}: ").model_dump(mode="json", include=set(changes))


def _layers(path: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """A file's values, then those of the one that it extends, and so on."""
    seen = set()
    while path.resolve() not in seen:
        seen.add(path.resolve())
        layer = read_yaml(path)
        parent = layer.pop("extends", None)
        yield path, layer
        if parent is None:
            return
        if not isinstance(parent, str):
            raise UserError(f"{path}: extends takes the name of one profile or file")
        try:
            path = _find_profile(parent, path.parent)
        except UserError as error:
            raise UserError(f"{path}: extends {error}") from None
    raise UserError(f"{path}: extends itself")


def _find_profile(profile: str | PathLike[str], folder: Path) -> Path:
    named = {path.stem: path for path in bundled.CONFIGS.glob("*.yaml")}
    if isinstance(profile, str) and profile in named:
        return named[profile]
    if not os.path.exists(folder / profile):  # noqa: PTH110 (Path's raises on a long name.)
        hint = "" if Path(profile).suffix else suggest(str(profile), named)
        raise UserError(f"{profile}: no such profile or file{hint}")
    return folder / profile


class _Loader(yaml.SafeLoader):
    """Without YAML's surprises: a key is the text as typed and stands once, and 010 is ten."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    cause = f"'{key.value}' is given twice"
                    raise yaml.MarkedYAMLError(problem=cause, problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = self.DEFAULT_SCALAR_TAG
        return node

    def construct_decimal(self, node: yaml.ScalarNode) -> int:
        padded = re.fullmatch(r"[-+]?0[0-9_]+", node.value)
        return int(node.value) if padded else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_decimal)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(_FILE_LIMIT_BYTES + 1)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    if len(data) > _FILE_LIMIT_BYTES:
        raise UserError(f"{path}: a settings file may hold at most 1 MiB")
    try:
        return parse_yaml(decode(data), path)
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None


def parse_yaml(text: str, path: Path) -> dict[str, Any]:
    try:
        return _mapping(yaml.load(text, _Loader), str(path))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", None) or error
        raise UserError(f"{path}{line}: not valid YAML: {cause}") from error


def _mapping(value: object, where: str) -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise UserError(f"{where}: expected lines of the form 'name: value'")
    return {str(key): item for key, item in value.items()}
