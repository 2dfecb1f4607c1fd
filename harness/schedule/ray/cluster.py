"""A Ray cluster. Ray does the placing and the retrying; each node runs a `Host` of its own."""

import functools
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import ray

from harness.core.errors import MachineFault, UserError
from harness.core.hardware import Hardware
from harness.core.jobs import Job
from harness.core.records import Outcome, Status
from harness.judge.protocol import Task
from harness.schedule import devices
from harness.schedule.device_worker import DeviceDown, DeviceWorker
from harness.schedule.host import Host

_RETRIES = 5
_Built = tuple[Task, dict[str, bytes]]


class Cluster:
    def __init__(self, address: str, device: str, cache: Path | None) -> None:
        if device not in ("auto", "cpu", "cuda"):
            raise UserError(f"--device {device}: with --ray, choose auto, cpu or cuda")
        try:
            ray.init(
                address, logging_level=logging.ERROR, log_to_driver=False, include_dashboard=False
            )
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise UserError(f"--ray {address}: {error}") from error
        resources = ray.cluster_resources()
        if device == "cuda" and not resources.get("GPU"):
            self.close()
            raise UserError(f"--device cuda: the cluster at {address} has no GPU")
        gpu = device != "cpu" and bool(resources.get("GPU"))
        self._cache, self._device = cache and cache.absolute(), "cuda" if gpu else "cpu"
        self._ahead = 2 * int(resources.get("CPU", 1) + resources.get("GPU", 0))
        # By default Ray ends a worker after each GPU task, and the warm fork server with it.
        retried: dict[str, Any] = {
            "max_retries": _RETRIES,
            "retry_exceptions": [DeviceDown],
            "max_calls": 0,
        }
        judging: dict[str, Any] = {"num_gpus": 1, "num_cpus": 0} if gpu else {"num_cpus": 1}
        self._build: Any = ray.remote(num_cpus=1, **retried)(_build)
        self._judge: Any = ray.remote(**judging, **retried)(_judge)
        survey: Any = ray.remote(**judging, **retried)(_survey)
        try:
            first, self.versions = ray.get(survey.remote(self._cache, self._device))
        except ray.exceptions.RayError as error:
            self.close()
            raise MachineFault(f"the cluster cannot judge: {_last_line(error)}") from error
        self.hardware: list[Hardware] = [first]

    def run(self, jobs: Iterable[Job | Outcome]) -> Iterator[Outcome]:
        waiting = iter(jobs)
        running: dict[Any, Job] = {}
        while True:
            while len(running) < self._ahead and (job := next(waiting, None)):
                if isinstance(job, Outcome):
                    yield job
                else:
                    built = self._build.remote(self._cache, job, self.hardware[0].arch)
                    running[self._judge.remote(self._cache, self._device, built)] = job
            if not running:
                return
            for done in ray.wait(list(running))[0]:
                job = running.pop(done)
                try:
                    outcome = ray.get(done)
                except ray.exceptions.RayError as error:
                    reason = f"the cluster failed: {_last_line(error)}"
                    outcome = Outcome(result=job.result(Status.HARNESS_ERROR, reason=reason))
                yield outcome

    def close(self) -> None:
        ray.shutdown()


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]


@functools.cache
def _host(cache: Path | None) -> Host:
    """One for each Ray worker. Its processes end when the worker does."""
    return Host(cache)


@functools.cache
def _slot(cache: Path | None, device: str) -> DeviceWorker:
    host = _host(cache)
    return DeviceWorker(host, devices.choose(device, host.machine)[0])


def _survey(cache: Path | None, device: str) -> tuple[Hardware, dict[str, str]]:
    return _slot(cache, device).hardware, _host(cache).machine.versions


def _build(cache: Path | None, job: Job, card_arch: str | None) -> _Built:
    """The task, and the cache entries that the judging node would otherwise build again."""
    host = _host(cache)
    task = host.prebuild(job, card_arch)
    keys = [build.key for build in task.builds]
    if any(build.way == "light" for build in task.builds):
        keys.append(host.builder(job.settings).library_key)
    return task, host.cache.export(keys)


def _judge(cache: Path | None, device: str, built: _Built) -> Outcome:
    task, entries = built
    _host(cache).cache.install(entries)
    return _slot(cache, device).judge(task)
