"""The judges on one device. Each serves one problem at a time, and idle ones stay warm.

Opening a CUDA context and loading its libraries takes a second, so a judge goes on to another
problem wherever the two cannot affect each other.
"""

import contextlib
import os
import shutil
import threading
from dataclasses import dataclass

from harness.core.hardware import Hardware
from harness.core.jobs import Job, Source
from harness.core.text import printable
from harness.judge.protocol import JudgeSetup
from harness.problem.residue import leaves_no_residue
from harness.process.channel import Closed
from harness.process.protocol import ResourceLimits, Role
from harness.process.sandbox.policy import Sandbox
from harness.process.worker import Worker
from harness.schedule import devices
from harness.schedule.host import Host

# A judge keeps its own values of these: they point at its scratch folder and its one card.
_NOT_PASSED_ON = ("TMPDIR", "PATH", "CUDA_VISIBLE_DEVICES")
_LOG_LIMIT_MIB = 1024
# For a confined judge, whose candidates' files count as its own and must not get it killed.
_REPLY_LIMIT_MIB, _MORE_SCRATCH_MIB = 256, 16 << 10


@dataclass(eq=False)
class JudgeProcess:
    worker: Worker
    serves: object
    """Which jobs it may take."""
    loaded: Source
    """The reference that it has loaded. That of its next job can take its place."""
    is_new: bool = True
    is_confined: bool = False


class Judges:
    def __init__(self, host: Host, hardware: Hardware) -> None:
        self._host, self._hardware = host, hardware
        self._idle: list[JudgeProcess] = []
        self._lock = threading.Lock()

    def take(self, job: Job, *, new: bool = False) -> JudgeProcess:
        sandbox = Sandbox.of(job.settings, job.sources) if job.settings.sandbox_problems else None
        confinement = sandbox and (sandbox, job.settings.pass_env)
        # Clients' problems are not trusted, and a compiled baseline is too dear to give up.
        is_dedicated = sandbox or "compile" in job.settings.baselines
        is_any = not is_dedicated and leaves_no_residue(job.reference)
        problem = None if is_any else job.family or job.reference
        serves = problem, job.kind, job.settings.backward, confinement
        with self._lock:
            if able := [judge for judge in self._idle if judge.serves == serves and not new]:
                judge = max(able, key=lambda judge: judge.loaded == job.reference)
                self._idle.remove(judge)
                judge.loaded = job.reference
                return judge
        worker = self._start(job, sandbox)
        return JudgeProcess(worker, serves, job.reference, is_confined=bool(sandbox))

    def put_back(self, judge: JudgeProcess) -> None:
        judge.is_new = False
        if judge.is_confined:  # Or the next solution could read this one's builds.
            for build in judge.worker.builds.iterdir():
                shutil.rmtree(build, ignore_errors=True)
        with self._lock:
            self._idle.append(judge)

    def close_idle(self, *, keep: int = 0) -> None:
        """Those that have been idle longest go first."""
        with self._lock:
            surplus = max(len(self._idle) - keep, 0)
            closing, self._idle = self._idle[:surplus], self._idle[surplus:]
        for judge in closing:
            judge.worker.close()

    def _start(self, job: Job, sandbox: Sandbox | None) -> Worker:
        host = self._host
        limits = ResourceLimits.of(job.settings.replace(host_memory_gib=None))
        # A confined judge sees only what a solution sees.
        seen = host.candidate_environment(job.settings) if sandbox else {}
        scratch_mib = job.settings.scratch_limit_mib + _MORE_SCRATCH_MIB
        worker = host.server.spawner.spawn(
            Role.JUDGE,
            seen | devices.visibility(self._hardware),
            limits=limits.replace(log_mib=_LOG_LIMIT_MIB, scratch_mib=scratch_mib),
            reply_limit_mib=_REPLY_LIMIT_MIB if sandbox else None,
            trusted=True,
            sandbox=sandbox,
        )
        if sandbox:  # It gets a copy of the peak rates, and those that it adds end with it.
            with contextlib.suppress(OSError):
                shutil.copytree(host.cache.folder / "ceilings", worker.scratch / "ceilings")
        passed = {n: printable(value) for n, value in os.environ.items() if n not in _NOT_PASSED_ON}
        setup = JudgeSetup(
            hardware=self._hardware,
            toolchain=host.machine.toolchain,
            cache=worker.scratch if sandbox else host.cache.folder,
            environment={} if sandbox else passed | host.cache.compilers_environment("baselines"),
        )
        with contextlib.suppress(Closed):  # The first request will find out.
            worker.channel.send(setup)
        return worker
