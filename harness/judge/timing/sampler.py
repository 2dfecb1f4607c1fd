"""Times the reference and the solution in turn, on new inputs each time, checking every call."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from time import perf_counter
from typing import NamedTuple

from harness.core import stats
from harness.core.findings import Finding
from harness.core.records import Timing
from harness.judge.correctness.checker import Checker
from harness.judge.correctness.variation import OutputVariation
from harness.judge.pair import Pair
from harness.judge.reference.model import Expected
from harness.judge.reference.trials import Trial
from harness.runtime.values import packed_bytes

_WARM_UP_SHARE = 0.25
# Ten samples can agree by chance. Take this many, if they come within this time.
_PLENTY, _PLENTY_S = 50, 0.5
_SAMPLES_PER_LOOK = 10


class Sample(NamedTuple):
    ref_ms: float
    new_ms: float
    ref_host_ms: float
    new_host_ms: float
    baselines_ms: dict[str, float]
    ref_wall_ms: float
    new_wall_ms: float
    output_bytes: int


class Sampler:
    def __init__(
        self, pair: Pair, checker: Checker, baselines: Mapping[str, Callable[[Expected], float]]
    ) -> None:
        self.findings: dict[Finding, str] = {}
        self.samples: list[Sample] = []
        self._pair, self._checker, self._baselines = pair, checker, baselines
        self._settings = pair.reference.settings
        self._variety = OutputVariation(self._settings)
        self._numbers = itertools.count(1)

    def measure(self) -> Timing:
        settings, device = self._settings, self._pair.reference.device
        self._warm_up()
        began = perf_counter()
        while not self._enough(perf_counter() - began):
            self.samples.append(self.sample())
            if len(self.samples) % _SAMPLES_PER_LOOK == 2:
                self._note_disturbances()
        if (margin := self._margin()) > settings.timing_precision:
            self.findings[Finding.UNCONVERGED] = (
                f"noise is ±{margin:.1%} after {len(self.samples)} samples"
            )
        if not self._variety.seen:
            self.findings[Finding.WEAK_PROBLEM] = "one output would pass in every timed call"
        return Timing(
            clock=device.clock(settings.l2),
            ref_ms=_rounded(sample.ref_ms for sample in self.samples),
            new_ms=_rounded(sample.new_ms for sample in self.samples),
            ref_host_ms=_rounded(sample.ref_host_ms for sample in self.samples),
            new_host_ms=_rounded(sample.new_host_ms for sample in self.samples),
            baselines_ms={
                name: _rounded(sample.baselines_ms[name] for sample in self.samples)
                for name in self._baselines
            },
        )

    def has_shared_card(self) -> bool:
        """Whether another process is on the card, or was while sampling."""
        self._note_disturbances()
        return Finding.GPU_SHARED in self.findings

    def sample(self) -> Sample:
        pair, cold = self._pair, self._settings.cold
        trial = Trial(f"timed call {next(self._numbers)}")
        answer = pair.reference.answer(pair.model, trial, cold=cold)
        baselines_ms = {name: run(answer) for name, run in self._baselines.items()}
        returned, wall_ms = pair.check(answer, self._checker, cold=cold)
        self._variety.note(answer.call)
        return Sample(
            answer.call.ms,
            returned.ms,
            answer.call.host_ms,
            returned.host_ms,
            baselines_ms,
            answer.wall_ms,
            wall_ms,
            packed_bytes(returned.layout),
        )

    def _note_disturbances(self) -> None:
        self.findings |= self._pair.reference.device.disturbances()

    def _warm_up(self) -> None:
        deadline = perf_counter() + self._settings.timing_budget_s * _WARM_UP_SHARE
        ref_ms: list[float] = []
        new_ms: list[float] = []
        while not (stats.has_settled(ref_ms) and stats.has_settled(new_ms)):
            sample = self.sample()
            ref_ms.append(sample.ref_ms)
            new_ms.append(sample.new_ms)
            if perf_counter() > deadline:
                break

    def _enough(self, spent_s: float) -> bool:
        settings, count = self._settings, len(self.samples)
        if count < 3:
            return False
        # Sampling must never be what takes a slow solution past its time limit.
        if self._pair.candidate.spent_s > settings.timeout_s / 2:
            return True
        if count < settings.min_samples:
            return False
        if spent_s > settings.timing_budget_s:
            return True
        plenty = count >= _PLENTY or spent_s > _PLENTY_S
        return plenty and count % 5 == 0 and self._margin() <= settings.timing_precision

    def _margin(self) -> float:
        return stats.sampling_margin(
            [s.ref_ms for s in self.samples], [s.new_ms for s in self.samples]
        )


def _rounded(times_ms: Iterable[float]) -> list[float]:
    return [float(f"{ms:.6g}") for ms in times_ms]
