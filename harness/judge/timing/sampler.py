"""Decides how many samples to take. It sees only numbers, so a script can stand in for a device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import median
from time import perf_counter
from typing import Literal, NamedTuple

from harness.core import stats
from harness.core.settings.fields import Settings
from harness.judge.plan import FAR_SLOWER

Pace = Literal["quick", "slow", "unknown"]
"""Whether the plan can afford samples. Unknown while a solution may still be getting ready."""

# Of the timing budget. Both sides have been called twice by then.
_WARM_UP_SHARE = 0.02
# Ten samples can agree by chance. Take this many, if they come within this time.
_PLENTY, _PLENTY_S = 20, 0.25
# Below this time the timer's resolution is over 1%, and hundreds of samples would gain little.
_SHORT_MS = 0.01
# Nor would they once the reference's launches bias its time by more than this.
_NOTABLE_BIAS = 0.02
_FEWEST = 3
# A kernel's own times seldom leave this much noise. Stalls do.
_STALLED_NOISE = 0.15


class Turn(NamedTuple):
    """The judge's side of a sample."""

    ms: float
    host_ms: float
    wall_ms: float
    baselines_ms: dict[str, float]


class Sample(NamedTuple):
    ref: Turn
    new_ms: float
    new_host_ms: float
    new_wall_ms: float
    output_bytes: int
    waited_for_memory: bool = False
    ref_launches: int = 0


@dataclass(frozen=True)
class Samples:
    taken: list[Sample]
    is_rough: bool
    """Whether there is only one, because the plan could not afford more."""
    shared: bool = False
    """Whether another process had work on the device meanwhile."""


def take_undisturbed(
    take: Callable[[], Sample],
    is_shared: Callable[[], bool],
    pace: Callable[[], Pace],
    settings: Settings,
    spent_s: Callable[[], float],
    now: Callable[[], float] = perf_counter,
) -> Samples:
    """Takes the samples once more if they were disturbed, and there is time.

    Jobs construct their models and end their processes without waiting for the card. Then they
    wait, so a second round has it quiet.
    """

    def one_round() -> Samples:
        at_first = is_shared()
        samples = _take_samples(take, pace, settings, spent_s, now)
        return replace(samples, shared=at_first if at_first == is_shared() else is_shared())

    first = one_round()
    is_disturbed = first.shared or (not first.is_rough and noise(first.taken) > _STALLED_NOISE)
    return one_round() if is_disturbed and spent_s() <= settings.timeout_s / 4 else first


def _take_samples(
    take: Callable[[], Sample],
    pace: Callable[[], Pace],
    settings: Settings,
    spent_s: Callable[[], float],
    now: Callable[[], float],
) -> Samples:
    """`spent_s` gives how much of its time limit the solution has used."""
    deadline = now() + settings.timing_budget_s * _WARM_UP_SHARE
    warm_up = [take()]
    while pace() == "unknown":
        warm_up.append(take())
    if pace() == "slow":
        return Samples([min(warm_up, key=lambda one: one.new_ms)], is_rough=True)
    while now() <= deadline and not _has_settled(warm_up):
        warm_up.append(take())

    samples: list[Sample] = []
    began = now()
    while not _enough(samples, now() - began, spent_s(), settings):
        samples.append(take())
    return Samples(samples, is_rough=False)


def of_the_reference(
    first: Turn,
    take: Callable[[], Turn],
    settings: Settings,
    now: Callable[[], float] = perf_counter,
) -> list[Turn]:
    """Beside a slow solution's one sample, the reference takes its turns alone."""
    turns, deadline = [first], now() + settings.timing_budget_s
    while len(turns) < _FEWEST or (len(turns) < settings.min_samples and now() < deadline):
        turns.append(take())
    return turns


def noise(samples: Sequence[Sample]) -> float:
    return stats.sampling_margin([one.ref.ms for one in samples], [one.new_ms for one in samples])


def has_converged(samples: Sequence[Sample], settings: Settings) -> bool:
    ref_ms, new_ms = median(one.ref.ms for one in samples), median(one.new_ms for one in samples)
    widening = max(
        _SHORT_MS / min(ref_ms, new_ms),
        stats.launch_bias(samples[0].ref_launches, ref_ms) / _NOTABLE_BIAS,
        1 if settings.slow_budget_s is None else max(new_ms / ref_ms / FAR_SLOWER, 1),
    )
    return noise(samples) <= settings.timing_precision * widening


def _has_settled(samples: Sequence[Sample]) -> bool:
    sides = [one.ref.ms for one in samples], [one.new_ms for one in samples]
    return all(map(stats.has_settled, sides))


def _enough(
    samples: Sequence[Sample], sampled_s: float, spent_s: float, settings: Settings
) -> bool:
    count = len(samples)
    if count < _FEWEST:
        return False
    # Sampling must never be what takes a slow solution past its time limit.
    if spent_s > settings.timeout_s / 2:
        return True
    if count < settings.min_samples:
        return False
    if sampled_s > settings.timing_budget_s:
        return True
    plenty = count >= _PLENTY or sampled_s > _PLENTY_S
    return plenty and count % 5 == 0 and has_converged(samples, settings)
