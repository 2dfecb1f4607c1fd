"""Settings: `configs/default.yaml`, then a profile, then overrides by problem, then flags."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator, ConfigDict, Field, ValidationError

from harness import bundled
from harness.errors import UserError, suggest
from harness.findings import Finding
from harness.records import Record
from harness.text import decode

MIB = 1 << 20
GIB = 1 << 30

_FILE_LIMIT_BYTES = MIB
_RUN_WIDE = ("seed", "cache_limit_gib", "known_failures")


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("input should be a number")
    return value


# PyYAML reads 1e-4 as a string. These types take numbers written either way.
Count = Annotated[int, BeforeValidator(_not_a_switch)]
Positive = Annotated[float, BeforeValidator(_not_a_switch), Field(gt=0, le=1e6)]
Tolerance = Annotated[float, BeforeValidator(_not_a_switch), Field(ge=0, lt=1)]
Arch = Annotated[str, Field(pattern=r"^\d+\.\d[af]?(\+PTX)?$", coerce_numbers_to_str=True)]
Precision = Literal["fp32", "fp16", "bf16"]
Baseline = Literal["eager", "compile", "tf32"]


class Settings(Record):
    """What one solution is judged under. `configs/default.yaml` explains each field."""

    model_config = ConfigDict(extra="forbid")

    seed: Count | None
    trials: Annotated[Count, Field(ge=1, le=10_000)]
    extra_trials: bool
    precision: Precision | None
    draw_on_device: bool
    tolerance_fp64: Tolerance
    tolerance_fp32: Tolerance
    tolerance_half: Tolerance
    scale_tolerance: bool
    arbiter_multiple: Positive | None
    allow_input_changes: bool
    sanitize: bool
    reject: list[Finding]
    l2: Literal["cold", "warm"]
    timing_precision: Positive
    timing_budget_s: Positive
    min_samples: Annotated[Count, Field(ge=3, le=10_000)]
    baselines: list[Baseline]
    stock_build: bool
    cuda_arch: Arch | None
    cache_limit_gib: Positive
    timeout_s: Positive
    build_timeout_s: Positive
    host_memory_gib: Positive | None
    log_limit_mib: Positive
    source_limit_mib: Positive
    reply_limit_mib: Positive
    pass_env: list[str]
    known_failures: dict[str, Annotated[str, Field(min_length=1)]]

    @property
    def cold(self) -> bool:
        return self.l2 == "cold"

    def changed(self, changes: Mapping[str, Any], where: str = "") -> "Settings":
        """Like `replace`, for values that come from a user."""
        return _validate(dict(self) | dict(changes), where)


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
    values = read_yaml(bundled.CONFIGS / "default.yaml") | read_yaml(path)
    sections = _mapping(values.pop("overrides"), f"{path}: overrides")
    base = _validate(values, f"{path}: ")
    overrides = {}
    for pattern, section in sections.items():
        where = f"{path}: overrides for '{pattern}'"
        changes = _mapping(section, where)
        if shared := [key for key in changes if key in _RUN_WIDE]:
            raise UserError(f"{where}: '{shared[0]}' holds for the whole run; move it to the top")
        checked = base.changed(changes, f"{where}: ")
        overrides[pattern] = checked.model_dump(mode="json", include=set(changes) - set(flags))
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


def _validate(values: dict[str, Any], where: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    key, given = str(error["loc"][0]), error["input"]
    if error["type"] == "extra_forbidden":
        hint = suggest(key, [*Settings.model_fields, "overrides"])
        raise UserError(f"{where}unknown setting '{key}'{hint}")
    shown = "a collection" if isinstance(given, list | dict) else repr(given)
    if choices := re.findall(r"'([^']+)'", error.get("ctx", {}).get("expected", "")):
        raise UserError(f"{where}{key} cannot be {shown}{suggest(shown, choices)}")
    cause = error["msg"].removeprefix("Value error, ")
    raise UserError(f"{where}{key} cannot be {shown}: {cause[0].lower()}{cause[1:]}")
