"""The one owner of a job's builds. Whichever process meets a `load_inline` asks this."""

import contextlib
import dataclasses
import socket
import tempfile
from pathlib import Path
from typing import Any

from harness.build.builder import Builder
from harness.build.emulation.builder import EmulatingBuilder
from harness.build.spec import Build, BuildSpec
from harness.core.errors import MachineFault
from harness.core.hardware import DeviceKind
from harness.core.jobs import Job
from harness.judge.solution.client import Owner
from harness.process.worker import Spawner, Worker
from harness.runtime.protocol import BuildReply
from harness.schedule.host import Host
from harness.schedule.spare_work import SpareWork
from harness.schedule.work import Cancellation, JobState


class JobBuilds(Owner):
    def __init__(
        self, host: Host, state: JobState, card_arch: str | None, cancellation: Cancellation
    ) -> None:
        self.made = {build.key: build for build in state.builds}
        """They keep their times when they are asked for again, and failures are not tried again."""
        self._host, self._job, self._cancellation = host, state.job, cancellation
        builder = _cancellable(host.builder(state.job.settings, card_arch), state.job, cancellation)
        is_emulated = state.job.kind is DeviceKind.EMULATED
        self._builder = EmulatingBuilder(**vars(builder)) if is_emulated else builder
        self.spawner = builder.spawner

    def build(self, spec: BuildSpec, root: Path) -> BuildReply:
        """Its files go below `root`."""
        if not root.resolve().is_relative_to(self.spawner.root):
            raise MachineFault(f"a build was ordered for {root}, which is no worker's folder")
        key = self._builder.key(spec)
        earlier = self.made.get(key)
        if not (earlier and earlier.status):
            is_cached = key in self._host.cache
            try:
                build = (self._builder.build if is_cached else self._compile)(spec, root / key)
            except OSError as error:
                raise MachineFault(f"cannot write a build: {error}") from error
            self.made[key] = (
                earlier if earlier and earlier.way == build.way and not build.status else build
            )
        return BuildReply(build=self.made[key], folder=root / key)

    def _compile(self, spec: BuildSpec, into: Path) -> Build:
        """A solution that a card finds right is probed next, and that build need not begin late."""
        job, compilers = self._job, self._host.compilers

        def for_the_probe(cancellation: Cancellation) -> None:
            builder = EmulatingBuilder(**vars(_cancellable(self._builder, job, cancellation)))
            with tempfile.TemporaryDirectory(dir=self.spawner.root) as folder:
                builder.emulate(spec, Path(folder))

        with self._cancellation.holding(compilers):
            if not (job.may_be_probed and spec.with_cuda):
                return self._builder.build(spec, into)
            with SpareWork(compilers, for_the_probe) as spare:
                build = self._builder.build(spec, into)
                if build.way == "stock" and not build.status:  # Only then is the other one long.
                    with self._cancellation.stopping(spare.cancel):
                        spare.finish()
        return build


def _cancellable(builder: Builder, job: Job, cancellation: Cancellation) -> Builder:
    spawner = _JobSpawner(builder.spawner.requests, builder.spawner.root, cancellation)
    return dataclasses.replace(
        builder, spawner=spawner, holding=cancellation.holding, sources=job.sources
    )


def interrupt(worker: Worker) -> None:
    """From another thread: whoever waits for the worker finds its channel closed."""
    with contextlib.suppress(OSError):
        worker.channel.connection.shutdown(socket.SHUT_RDWR)


@dataclasses.dataclass(frozen=True)
class _JobSpawner(Spawner):
    """Its workers end when the job is cancelled."""

    cancellation: Cancellation

    def spawn(self, *args: Any, **kwargs: Any) -> Worker:
        self.cancellation.check()
        worker = super().spawn(*args, **kwargs)
        self.cancellation.add(lambda: interrupt(worker))
        return worker
