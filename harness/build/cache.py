"""Finished builds on disk.

An entry is one zip file. It appears by a rename, so it is whole or absent, and its checksums
expose one that was damaged later.
"""

import contextlib
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from harness import languages
from harness.build.spec import Build
from harness.core.errors import UserError
from harness.core.files import PARTIAL, replacing
from harness.core.settings import GIB

_RECORD = "build.json"
# Caches that Triton, torch.compile and the measured limits keep beside the builds.
_NEIGHBOURS = ("jit-solutions", "jit-baselines", "ceilings")


def default_folder() -> Path:
    if chosen := os.environ.get("KERNEL_HARNESS_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kernel-harness")


class Cache:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = (folder or default_folder()).absolute()
        self._builds = self.folder / "builds"
        try:
            self._builds.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self._builds).close()
        except OSError as error:
            raise UserError(f"{self.folder}: cannot hold the cache: {error.strerror}") from error

    def compilers_environment(self, side: str) -> dict[str, str]:
        """Solutions and baselines each get their own cache for each language's compiler."""
        environment: dict[str, str] = {}
        for language in languages.LANGUAGES:
            environment |= language.environment
            for variable, name in language.cache_variables.items():
                environment[variable] = str(self.folder / f"jit-{side}" / name)
        return environment

    def lock(self, key: str) -> FileLock:
        """An OS lock, which dies with its holder. Keys share 4,096 files, so these stay few."""
        return FileLock(self.folder / "locks" / key[:3])

    def fetch(self, key: str, into: Path) -> Build | None:
        """The entry's record, with copies of its files put in `into`."""
        try:
            with zipfile.ZipFile(self._entry(key)) as archive:
                build = Build.model_validate_json(archive.read(_RECORD))
                files = {name: archive.read(name) for name in archive.namelist() if name != _RECORD}
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
            return None
        with contextlib.suppress(OSError):
            os.utime(self._entry(key))
        into.mkdir(parents=True, exist_ok=True)
        for name, data in files.items():
            if not (into / name).exists():  # It may be loaded already.
                (into / name).write_bytes(data)
        return build

    def publish(self, build: Build, files: Sequence[Path]) -> None:
        """Call this with the key's lock held."""
        with replacing(self._entry(build.key)) as path, zipfile.ZipFile(path, "w") as archive:
            archive.writestr(_RECORD, build.model_dump_json())
            for file in files:
                archive.write(file, file.name)

    def export(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Entries as bytes, for another machine to `install`."""
        entries = {}
        for key in keys:
            with contextlib.suppress(FileNotFoundError):
                entries[key] = self._entry(key).read_bytes()
        return entries

    def install(self, entries: dict[str, bytes]) -> None:
        for key, data in entries.items():
            if not self._entry(key).exists():
                with self.lock(key), replacing(self._entry(key)) as path:
                    path.write_bytes(data)

    def entries(self) -> dict[Path, int]:
        """Their sizes, from the least recently used."""
        found = []
        for path in self._builds.glob("*.zip"):
            with contextlib.suppress(FileNotFoundError):
                found.append((path.stat(), path))
        return {path: s.st_size for s, path in sorted(found, key=lambda one: one[0].st_mtime_ns)}

    def prune(self, limit_gib: float) -> None:
        sizes = self.entries()
        excess = sum(sizes.values()) - limit_gib * GIB
        for path, size in sizes.items():
            if excess > 0:
                path.unlink(missing_ok=True)
                excess -= size

    def other_bytes(self) -> int:
        files = (path for name in _NEIGHBOURS for path in (self.folder / name).rglob("*"))
        return sum(path.stat().st_size for path in files if path.is_file())

    def clear(self) -> None:
        for path in self._builds.iterdir():
            if path.suffix in (".zip", PARTIAL):
                path.unlink(missing_ok=True)
        for name in _NEIGHBOURS:
            shutil.rmtree(self.folder / name, ignore_errors=True)

    def _entry(self, key: str) -> Path:
        return self._builds / f"{key}.zip"
