"""One machine: its fork server, its toolchain and its cache."""

import contextlib
from functools import cached_property
from pathlib import Path

from harness.build.builder import Builder
from harness.build.cache import Cache
from harness.candidate.protocol import Construct, Constructed
from harness.core.errors import MachineFault
from harness.core.jobs import Job
from harness.core.records import Failure
from harness.core.settings import Settings
from harness.judge.client import Candidate
from harness.judge.protocol import Machine, Task
from harness.process import locks
from harness.process.channel import Closed
from harness.process.fork_server import ForkServer
from harness.process.protocol import Role

_INVENTORY_S = 600
# A prebuild only gets builds under way, so it need not wait long for a solution that hangs.
_PREBUILD_S = 15


class Host:
    def __init__(self, cache: Path | None = None) -> None:
        self.cache = Cache(cache)
        self.server = ForkServer()

    @cached_property
    def machine(self) -> Machine:
        with self.server.spawner.spawn(Role.INVENTORY) as worker:
            try:
                return worker.channel.receive(Machine, timeout_s=_INVENTORY_S)
            except (Closed, TimeoutError) as error:
                cause = worker.log().strip().rpartition("\n")[2] or self.server.last_words()
                raise MachineFault(f"cannot start PyTorch: {cause}") from error

    def builder(self, settings: Settings, card_arch: str | None = None) -> Builder:
        return Builder(self.server.spawner, self.machine.toolchain, self.cache, settings, card_arch)

    def prebuild(self, job: Job, card_arch: str | None) -> Task:
        """Load and construct the solution with no GPU, for the builds that this brings about.

        Nothing else is concluded from it. What it misses is built when the judge meets it.
        """
        texts = (job.solution.text, *job.solution.companions.values())
        if not any("cpp_extension" in text or "load_inline" in text for text in texts):
            return Task(job=job)
        brief = job.settings.replace(timeout_s=min(job.settings.timeout_s, _PREBUILD_S))
        hidden = {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
        with contextlib.suppress(MachineFault), locks.shared("cpu"):
            builder = self.builder(job.settings, card_arch)
            with Candidate(
                job.replace(settings=brief), builder, gpu=False, environment=hidden
            ) as one:
                with contextlib.suppress(Failure):
                    one.load()
                    if not one.builds:
                        one.ask(Construct(), Constructed)
                return Task(job=job, builds=list(one.builds.values()))
        return Task(job=job)

    def close(self) -> None:
        self.server.close()
