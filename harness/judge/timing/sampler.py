"""Decides how many samples to take. It sees only numbers, so a script can stand in for a device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import median
from time import perf_counter
from typing import NamedTuple

from harness.core import stats
from harness.core.settings.fields import Settings
from harness.judge.solution.budget import is_too_slow, slack

# Of the timing budget. The trials have warmed both sides already.
_WARM_UP_SHARE = 0.02
# Ten samples can agree by chance. Take this many, if they come within this time.
_PLENTY, _PLENTY_S = 20, 0.25
# Below this time the timer's resolution is over 1%, and hundreds of samples would gain little.
_SHORT_MS = 0.01
# Nor would they once the reference's launches bias its time by more than this.
_NOTABLE_BIAS = 0.02
_FEWEST, _FEWEST_IF_SLOW = 3, 2
# A kernel's own times seldom leave this much noise. Stalls do.
_STALLED_NOISE = 0.15


class Sample(NamedTuple):
    ref_ms: float
    new_ms: float
    ref_host_ms: float
    new_host_ms: float
    baselines_ms: dict[str, float]
    ref_wall_ms: float
    new_wall_ms: float
    output_bytes: int
    waited_for_memory: bool = False
    ref_launches: int = 0


@dataclass(frozen=True)
class Samples:
    taken: list[Sample]
    too_slow: bool
    """Whether sampling was cut short because the solution is far slower than the reference."""
    shared: bool = False
    """Whether another process had work on the device meanwhile."""


def take_undisturbed(
    take: Callable[[], Sample],
    is_shared: Callable[[], bool],
    settings: Settings,
    spent_s: Callable[[], float],
    now: Callable[[], float] = perf_counter,
) -> Samples:
    """Takes the samples once more if they were disturbed, and there is time.

    Jobs open their contexts and construct their models without waiting for the card. Then they
    wait, so a second attempt has it quiet. That is far cheaper than judging the job again alone.
    """

    def attempt() -> Samples:
        at_first = is_shared()
        samples = take_samples(take, settings, spent_s, now)
        return replace(samples, shared=at_first if at_first == is_shared() else is_shared())

    first = attempt()
    is_disturbed = first.shared or (not first.too_slow and noise(first.taken) > _STALLED_NOISE)
    if not is_disturbed or spent_s() > settings.timeout_s / 4:
        return first
    second = attempt()
    # Two stalled calls in a row look like a slow solution, unless earlier ones were far quicker.
    before_ms, after_ms = (median(one.new_ms for one in some.taken) for some in (first, second))
    return first if second.too_slow and 2 * before_ms < after_ms else second


def take_samples(
    take: Callable[[], Sample],
    settings: Settings,
    spent_s: Callable[[], float],
    now: Callable[[], float] = perf_counter,
) -> Samples:
    """`spent_s` gives how much of its time limit the solution has used."""

    def all_too_slow(samples: Sequence[Sample]) -> bool:
        return all(is_too_slow(one.ref_ms, one.new_ms, settings) for one in samples)

    deadline = now() + settings.timing_budget_s * _WARM_UP_SHARE
    warm_up = [take()]
    while len(warm_up) < _FEWEST_IF_SLOW and all_too_slow(warm_up):
        warm_up.append(take())
    if all_too_slow(warm_up):
        return Samples(warm_up, too_slow=True)
    while now() <= deadline and not _has_settled(warm_up):
        warm_up.append(take())

    samples: list[Sample] = []
    began = now()
    while not _enough(samples, now() - began, spent_s(), settings):
        samples.append(take())
    return Samples(samples, too_slow=False)


def noise(samples: Sequence[Sample]) -> float:
    return stats.sampling_margin([one.ref_ms for one in samples], [one.new_ms for one in samples])


def has_converged(samples: Sequence[Sample], settings: Settings) -> bool:
    ref_ms, new_ms = median(one.ref_ms for one in samples), median(one.new_ms for one in samples)
    widening = max(
        _SHORT_MS / min(ref_ms, new_ms),
        stats.launch_bias(samples[0].ref_launches, ref_ms) / _NOTABLE_BIAS,
        slack(ref_ms, new_ms, settings),
    )
    return noise(samples) <= settings.timing_precision * widening


def _has_settled(samples: Sequence[Sample]) -> bool:
    sides = [one.ref_ms for one in samples], [one.new_ms for one in samples]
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
