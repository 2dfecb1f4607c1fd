"""A worker's first steps. Run as a module, this is the new interpreter under a launcher."""

import contextlib
import faulthandler
import importlib
import os
import resource
import socket
import sys
import tempfile
import traceback
from pathlib import Path
from typing import NoReturn

from harness import languages
from harness.process import descendants
from harness.process.channel import Channel, Closed
from harness.process.protocol import Role, Spawn
from harness.process.sandbox import calls, landlock
from harness.process.sandbox.confining import confine
from harness.process.sandbox.paths import Grants
from harness.process.worker import Spawner

_COMPILERS_NICENESS = 15


def become_worker(
    spawn: Spawn,
    log: int,
    connection: socket.socket,
    requests: socket.socket | None,
    proxy: socket.socket,
) -> NoReturn:
    descendants.die_with_parent()
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(log, 1)
    os.dup2(log, 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if not spawn.trusted:
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
    if spawn.role is Role.COMPILER:  # Whatever uses a device comes first.
        os.nice(_COMPILERS_NICENESS)
        # Linux may share the CPU among sessions, and heed a process's niceness only within one.
        with contextlib.suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(_COMPILERS_NICENESS))
    scratch = spawn.home / "scratch"
    os.chdir(scratch)
    environment = {"HOME": str(scratch), "TMPDIR": str(scratch)} | spawn.environment
    with proxy:
        last_layer = confine(spawn, spawn.sandbox, proxy) if spawn.sandbox else None
    if spawn.sandbox:  # A solution could plant code in a compiler's cache that is shared.
        environment |= languages.compilers_environment(scratch / ".cache")
    os.environ.update(environment)
    tempfile.tempdir = None
    if spawn.launcher:
        connection.set_inheritable(True)
        arguments = [spawn.role, str(connection.fileno())]
        arguments += [last_layer.model_dump_json()] if last_layer else []
        os.execvp(spawn.launcher[0], [*spawn.launcher, sys.executable, "-m", __name__, *arguments])
    root = spawn.home / "workers" if spawn.sandbox else spawn.home.parent
    spawner = [Spawner(requests, root)] if requests else []
    _run(spawn.role, Channel(connection, takes_files=True), *spawner)
    os._exit(0)


def _run(module: str, *arguments: object) -> None:
    faulthandler.enable()
    try:
        importlib.import_module(module).main(*arguments)
    except Closed:
        pass
    except BaseException:
        traceback.print_exc()
        os._exit(1)


if __name__ == "__main__":
    for text in sys.argv[3:]:
        landlock.restrict(Grants.model_validate_json(text), signals=False)
        calls.refuse_connecting()
    _run(sys.argv[1], Channel(socket.socket(fileno=int(sys.argv[2])), takes_files=True))
