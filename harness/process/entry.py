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
from harness.core import bundled
from harness.process import descendants
from harness.process.channel import Channel, Closed
from harness.process.protocol import Spawn
from harness.process.sandbox import policy
from harness.process.sandbox.policy import Sandbox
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
    environment = {"HOME": str(scratch), "TMPDIR": str(scratch)} | spawn.environment
    last_layer = _confine(spawn, spawn.sandbox) if spawn.sandbox else None
    os.environ.update(environment | (_private_caches(scratch) if spawn.sandbox else {}))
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


def _confine(spawn: Spawn, asked: Sandbox) -> Sandbox:
    """Returns what the interpreter under a launcher has still to restrict itself to."""
    policy.require_support()  # On a cluster, nobody has asked this machine yet.
    gpu = spawn.environment.get("CUDA_VISIBLE_DEVICES") != ""
    own = policy.around(spawn.home, asked, gpu=gpu)
    layers = [policy.around(*spawn.within, gpu=gpu)] if spawn.within else []
    if spawn.launcher:
        # The interpreter's place in /proc is not known yet, and it has to find this package.
        layers.append(own.allowing([bundled.PACKAGE.parent], [Path("/proc")]))
    else:
        layers.append(own)
    for layer in layers:
        layer.restrict_files()
    policy.drop_powers()
    return own


def _private_caches(scratch: Path) -> dict[str, str]:
    """A compiler's cache holds code, so a shared one would let a solution plant some."""
    return {
        variable: str(scratch / ".cache" / name)
        for language in languages.LANGUAGES
        for variable, name in language.cache_variables.items()
    }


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
        Sandbox.model_validate_json(text).restrict_files(signals=False)
    _run(sys.argv[1], Channel(socket.socket(fileno=int(sys.argv[2])), takes_files=True))
