"""What a judge keeps from one solution of a problem to the next."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from harness.build.builder import Builder
from harness.build.cache import Cache
from harness.device import Device, open_device
from harness.judge.client import Candidate
from harness.judge.protocol import OpenProblem, Step, Task
from harness.judge.reference.baselines import Baselines
from harness.judge.reference.model import Reference
from harness.judge.timing.peak_rates import PeakRates
from harness.judge.timing.roofline import Work
from harness.process import locks
from harness.process.environment import inherited
from harness.process.worker import Spawner

_SLACK_S = 60


class Context:
    def __init__(
        self, opened: OpenProblem, spawner: Spawner, announce: Callable[[Step], None]
    ) -> None:
        self.hardware, self.toolchain = opened.hardware, opened.toolchain
        self.announce = announce
        self.device: Device = open_device(self.hardware.kind.runs_cuda)
        self.ceilings = PeakRates(self.device, self.hardware.name, opened.cache)
        self.avoid: set[str] = set()
        self._opened, self._spawner = opened, spawner

    @cached_property
    def reference(self) -> Reference:
        source, settings = self._opened.reference, self._opened.settings
        return Reference(source, settings, self.device, self.announce, self.avoid)

    @cached_property
    def baselines(self) -> Baselines:
        return Baselines(self.reference)

    @cached_property
    def work(self) -> Work:
        return Work(self.reference)

    def start_candidate(
        self, task: Task, launcher: Sequence[str] = (), environment: Mapping[str, str] = {}
    ) -> Candidate:
        def waiting(limit_s: float | None) -> None:
            self.announce(Step(name="the solution", limit_s=limit_s and limit_s + _SLACK_S))

        cache, settings = Cache(self._opened.cache), task.job.settings
        return Candidate(
            task.job,
            Builder(
                self._spawner, self.toolchain, cache, settings, self.hardware.arch, task.builds
            ),
            gpu=self.hardware.kind.runs_cuda,
            environment=inherited(["CUDA_VISIBLE_DEVICES"]) | dict(environment),
            launcher=launcher,
            waiting=waiting,
        )

    @contextlib.contextmanager
    def quiet(self) -> Iterator[None]:
        """Keep compilers and other runs off the CPU. A GPU is ours for the whole job already."""
        self.announce(Step(name="waiting for the CPU", limit_s=None))
        with contextlib.nullcontext() if self.hardware.kind.runs_cuda else locks.exclusive("cpu"):
            self.announce(Step(name="measuring the device", limit_s=10 * _SLACK_S))
            yield
