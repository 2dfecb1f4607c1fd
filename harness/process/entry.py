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

from harness.process import descendants
from harness.process.channel import Channel, Closed
from harness.process.protocol import Spawn
from harness.process.worker import Spawner


def become_worker(
    spawn: Spawn, log: int, connection: socket.socket, requests: socket.socket | None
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
    scratch = spawn.home / "scratch"
    os.chdir(scratch)
    os.environ.update({"HOME": str(scratch), "TMPDIR": str(scratch)} | spawn.environment)
    tempfile.tempdir = None
    if spawn.launcher:
        connection.set_inheritable(True)
        interpreter = [sys.executable, "-m", __name__, spawn.role, str(connection.fileno())]
        os.execvp(spawn.launcher[0], [*spawn.launcher, *interpreter])
    spawner = [Spawner(requests, spawn.home.parent)] if requests else []
    _run(spawn.role, Channel(connection), *spawner)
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
    _run(sys.argv[1], Channel(socket.socket(fileno=int(sys.argv[2]))))
