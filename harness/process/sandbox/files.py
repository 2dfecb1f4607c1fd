"""Landlock: which files a process may open. It also keeps it from tracing any process outside."""

import os
from collections.abc import Iterable
from pathlib import Path

from landlockpy import AccessFS, AccessNet, Ruleset, Scope

_READ = AccessFS.READ_FILE | AccessFS.READ_DIR | AccessFS.EXECUTE
_WRITE = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK)
_OF_FILES = (
    AccessFS.READ_FILE
    | AccessFS.EXECUTE
    | AccessFS.WRITE_FILE
    | AccessFS.TRUNCATE
    | AccessFS.IOCTL_DEV
)


def restrict(read: Iterable[Path], write: Iterable[Path], *, signals: bool) -> None:
    """With `signals`, it can also signal only itself and what it starts (since Linux 6.12)."""
    scope = Scope.SIGNAL if signals else Scope.NONE
    with Ruleset(handled_net=AccessNet.NONE, scoped=scope) as rules:
        for paths, access in ((read, _READ), (write, _WRITE)):
            for path in paths:
                try:
                    rules.allow_path(path, access if path.is_dir() else access & _OF_FILES)
                except (FileNotFoundError, NotADirectoryError, PermissionError):
                    continue
                if path.is_relative_to("/proc"):
                    # A rule is tied to an inode, and /proc makes new ones unless they are held.
                    os.open(path, os.O_PATH)
        rules.restrict()
