"""Reads settings: `configs/default.yaml`, then a profile, then overrides, then flags."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from harness.core import bundled
from harness.core.errors import UserError, suggest
from harness.core.settings import MIB, Settings, validate, with_implied
from harness.core.text import decode

_FILE_LIMIT_BYTES = MIB
_RUN_WIDE = ("seed", "cache_limit_gib", "known_failures")


@dataclass(frozen=True)
class Config:
    """The settings of a whole run."""

    base: Settings
    overrides: dict[str, dict[str, Any]]

    def for_problem(self, name: str) -> Settings:
        settings = self.base
        for pattern, changes in self.overrides.items():
            if fnmatchcase(name, pattern):
                settings = settings.replace(**changes)
        return settings

    def seeded(self, seed: int | None = None) -> "Config":
        """This config with its own seed, or else `seed`, or else a new one."""
        if self.base.seed is not None:
            return self
        chosen = new_seed() if seed is None else seed
        return Config(self.base.replace(seed=chosen), self.overrides)

    def as_json(self) -> dict[str, Any]:
        return self.base.model_dump(mode="json") | {"overrides": self.overrides}


def new_seed() -> int:
    return secrets.randbits(48)


def load_config(profile: str | Path | None = None, flags: Mapping[str, Any] = {}) -> Config:
    """Read a bundled profile by its name, or a YAML file, and lay `flags` over it."""
    path = _find_profile(profile or "default")
    values = read_yaml(bundled.CONFIGS / "default.yaml") | with_implied(read_yaml(path))
    sections = _mapping(values.pop("overrides"), f"{path}: overrides")
    base = validate(values, f"{path}: ")
    overrides = {}
    for pattern, section in sections.items():
        where = f"{path}: overrides for '{pattern}'"
        changes = with_implied(_mapping(section, where))
        if shared := [key for key in changes if key in _RUN_WIDE]:
            raise UserError(f"{where}: '{shared[0]}' holds for the whole run; move it to the top")
        checked = base.changed(changes, f"{where}: ")
        overrides[pattern] = checked.model_dump(
            mode="json", include=set(changes) - set(with_implied(flags))
        )
    return Config(base.changed(flags), overrides)


def _find_profile(profile: str | Path) -> Path:
    named = {path.stem: path for path in bundled.CONFIGS.glob("*.yaml")}
    if isinstance(profile, str) and profile in named:
        return named[profile]
    if not Path(profile).exists():
        hint = "" if Path(profile).suffix else suggest(str(profile), named)
        raise UserError(f"{profile}: no such profile or file{hint}")
    return Path(profile)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(_FILE_LIMIT_BYTES + 1)
        if len(data) > _FILE_LIMIT_BYTES:
            raise UserError(f"{path}: a settings file may hold at most 1 MiB")
        return _mapping(yaml.safe_load(decode(data)), str(path))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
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
