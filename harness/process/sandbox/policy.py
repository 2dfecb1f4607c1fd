"""What one worker may touch, and how it comes to be held to that."""

import ctypes
import errno
import os
from collections.abc import Iterable
from pathlib import Path

import landlockpy

from harness.core.errors import UserError
from harness.core.records import Record
from harness.core.settings.fields import Settings
from harness.process.sandbox import calls, files, paths

# Landlock's versions. Before the first of these, any file could still be cut short.
_LEAST_VERSION, _SIGNALS_VERSION = 3, 6
_CAPABILITIES_VERSION = 0x2008_0522
_REMEDY = "the sandbox refuses this: sandbox_read and sandbox_write allow more paths"


class Sandbox(Record):
    """The paths that a worker may use, besides the system's and its own scratch folder."""

    read: list[Path] = []
    write: list[Path] = []

    @classmethod
    def of(cls, settings: Settings, read: Iterable[Path | None] = ()) -> "Sandbox | None":
        """None unless the settings ask for a sandbox."""
        if not (settings.sandbox or settings.sandbox_problems):
            return None
        return cls(
            read=[*map(_absolute, settings.sandbox_read), *filter(None, read)],
            write=list(map(_absolute, settings.sandbox_write)),
        )

    def allowing(self, read: Iterable[Path] = (), write: Iterable[Path] = ()) -> "Sandbox":
        return Sandbox(read=[*self.read, *read], write=[*self.write, *write])

    def restrict_files(self, *, signals: bool = True) -> None:
        """Each call can only narrow what earlier ones allow."""
        # NVIDIA's driver names its threads, by writing to their files in /proc.
        own = Path(f"/proc/{os.getpid()}")
        files.restrict([*self.read, own], [*self.write, own / "task"], signals=signals)


def around(home: Path, sandbox: Sandbox, *, gpu: bool) -> Sandbox:
    """The whole of what a worker in `home` may use."""
    write = [home / "scratch", home / "workers", *paths.devices(gpu=gpu)]
    return sandbox.allowing([*paths.readable(home), home], write)


def drop_powers() -> None:
    """Everything but the files: root's capabilities, the network, and other processes."""
    header, none = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(header, none):
        raise OSError(ctypes.get_errno(), "cannot drop capabilities")
    calls.restrict(signals=_version() < _SIGNALS_VERSION)


def obstacle() -> str | None:
    """Why this machine cannot confine, if it cannot."""
    if (version := _version()) < _LEAST_VERSION:
        has = f"Landlock version {version}" if version else "no Landlock, or has it turned off"
        return f"Linux {os.uname().release} has {has}: it takes Linux 6.2 or later, with Landlock"
    try:
        calls.library()
    except (OSError, RuntimeError, AttributeError):
        return "no libseccomp: install your system's libseccomp2 or libseccomp package"
    return None


def require_support() -> None:
    if cause := obstacle():
        raise UserError(f"this machine cannot run the sandbox: {cause}")


def require(settings: Settings) -> None:
    """Raises `UserError` if the settings ask for a sandbox that this machine cannot give."""
    if settings.sandbox_problems and settings.sanitize:
        raise UserError("sanitize cannot be combined with sandbox_problems, which serve implies")
    if Sandbox.of(settings):
        require_support()
        for name in ("sandbox_read", "sandbox_write"):
            for path in getattr(settings, name):
                if not _absolute(path).exists():
                    raise UserError(f"{path}: no such file or folder ({name})")


def describe() -> str:
    """What `--sandbox` puts in force here."""
    if cause := obstacle():
        return f"none: {cause}"
    by = "Landlock" if _version() >= _SIGNALS_VERSION else "seccomp"
    return f"files by Landlock version {_version()}, the network by seccomp, signals by {by}"


def with_remedy(reason: str) -> str:
    """A confined worker's reason for failing, with the setting to change if it was a refusal."""
    return f"{reason}; {_REMEDY}" if os.strerror(errno.EACCES) in reason else reason


def _version() -> int:
    try:
        return landlockpy.abi_version()
    except OSError:  # A container's own filter refuses the call.
        return 0


def _absolute(path: str) -> Path:
    return Path(path).expanduser().absolute()
