"""The parent of one worker. It enforces the limits, and leaves no descendant behind."""

import contextlib
import itertools
import os
import select
import socket

from harness.core.settings import GIB, MIB
from harness.process import descendants, entry
from harness.process.channel import Channel, Closed
from harness.process.locks import GivingWay
from harness.process.pausing import PauseClock, Pauser
from harness.process.protocol import LOG_NAME, Exit, ResourceLimits, Spawn
from harness.process.usage import Usage

_POLL_S = 0.05
# Finding descendants reads all of /proc, so it is done less often than weighing them.
_POLLS_PER_SEARCH = 10


def supervise(
    spawn: Spawn,
    clock: PauseClock,
    lifeline: socket.socket,
    connection: socket.socket,
    requests: socket.socket | None = None,
) -> None:
    """Run the worker until it ends, passes a limit, or the owner lets go of `lifeline`."""
    descendants.adopt_orphans()
    log = os.open(spawn.home / LOG_NAME, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    worker = os.fork()
    if worker == 0:
        lifeline.close()
        clock.file.close()
        entry.become_worker(spawn, log, connection, requests)
    connection.close()
    try:
        pauser = Pauser(GivingWay(spawn.gives_way_in), clock) if spawn.gives_way_in else None
        usage = Usage(worker, spawn.owner, spawn.home / "scratch")
        ending = Exit()
        for poll in itertools.count(1):
            if pauser:
                pauser.poll()
            if select.select([lifeline], [], [], _POLL_S)[0]:
                break
            ended, status = os.waitpid(worker, os.WNOHANG)
            if spawn.limits and poll % _POLLS_PER_SEARCH == 0:
                usage.search()
            if spawn.limits and (excess := _excess(spawn.limits, log, usage)):
                ending = excess
                break
            if ended:
                ending = Exit(code=os.waitstatus_to_exitcode(status))
                break
    finally:
        descendants.kill_all()
    with contextlib.suppress(Closed):
        Channel(lifeline).send(ending)


def _excess(limits: ResourceLimits, log: int, usage: Usage) -> Exit | None:
    if os.fstat(log).st_size > limits.log_mib * MIB:
        return Exit(exceeded="log", limit=limits.log_mib)
    if usage.memory_exceeds(limits.memory_gib * GIB):
        return Exit(exceeded="memory", limit=limits.memory_gib)
    if limits.scratch_mib and usage.scratch_exceeds(limits.scratch_mib * MIB):
        return Exit(exceeded="scratch", limit=limits.scratch_mib)
    return None
