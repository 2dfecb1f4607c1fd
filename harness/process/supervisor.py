"""The parent of one worker. It enforces the limits, and leaves no descendant behind."""

import contextlib
import itertools
import os
import select
import socket

import psutil

from harness.core.settings import GIB, MIB
from harness.process import descendants, entry
from harness.process.channel import Channel, Closed
from harness.process.protocol import LOG_NAME, Exit, ResourceLimits, Spawn

_POLL_S = 0.05
# Finding descendants reads all of /proc, so it is done less often than weighing them.
_POLLS_PER_SEARCH = 10


def supervise(
    spawn: Spawn, lifeline: socket.socket, connection: socket.socket, requests: socket.socket | None
) -> None:
    """Run the worker until it ends, passes a limit, or the owner lets go of `lifeline`."""
    descendants.adopt_orphans()
    log = os.open(spawn.home / LOG_NAME, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    worker = os.fork()
    if worker == 0:
        lifeline.close()
        entry.become_worker(spawn, log, connection, requests)
    connection.close()
    try:
        ending = _watch(worker, log, lifeline, spawn.limits)
    finally:
        descendants.kill_all()
    with contextlib.suppress(Closed):
        Channel(lifeline).send(ending)


def _watch(worker: int, log: int, lifeline: socket.socket, limits: ResourceLimits | None) -> Exit:
    members = [psutil.Process(worker)]
    polls = itertools.count(1)
    while not select.select([lifeline], [], [], _POLL_S)[0]:
        ended, status = os.waitpid(worker, os.WNOHANG)
        if limits and os.fstat(log).st_size > limits.log_mib * MIB:
            return Exit(exceeded="log", limit=limits.log_mib)
        if ended:
            return Exit(code=os.waitstatus_to_exitcode(status))
        if limits:
            if next(polls) % _POLLS_PER_SEARCH == 0:
                members = descendants.find()
            if sum(map(_private_bytes, members)) > limits.memory_gib * GIB:
                return Exit(exceeded="memory", limit=limits.memory_gib)
    return Exit()


def _private_bytes(process: psutil.Process) -> int:
    """Resident memory, less mapped files: CUDA's libraries alone are gigabytes."""
    try:
        memory = process.memory_info()
    except psutil.Error:
        return 0
    return int(memory.rss - memory.shared)
