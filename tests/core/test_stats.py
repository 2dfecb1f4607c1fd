"""The statistics, on seeded synthetic samples."""

import math
import random

import pytest

from harness.core import stats
from harness.core.stats import Change, Interval


def series(generator, center, count=100, noise=0.03, memory=0.0, outliers=0.0):
    state, samples = generator.gauss(0, noise), []
    for _ in range(count):
        state = memory * state + generator.gauss(0, noise) * math.sqrt(1 - memory**2)
        samples.append(center * math.exp(state) * (5 if generator.random() < outliers else 1))
    return samples


def estimate(generator, speedup, **shape):
    return stats.speedup(series(generator, speedup, **shape), series(generator, 1, **shape), 0, 0)


@pytest.mark.parametrize(
    "shape", [{}, {"count": 5}, {"count": 10}, {"count": 20}, {"outliers": 0.05}, {"memory": 0.7}]
)
def test_intervals_hold_the_truth(shape):
    """With 2,000 draws, the share that is covered has a standard error of 0.005."""
    generator = random.Random(1)
    intervals = [estimate(generator, 2, **shape) for _ in range(2000)]
    assert 0.93 <= sum(one.low <= 2 <= one.high for one in intervals) / 2000 <= 0.98


def test_a_few_stalls_leave_the_margin_narrow_and_many_do_not():
    steady = series(random.Random(3), 1, count=10, noise=0.002)
    few, many = ([50.0] * count + steady[count:] for count in (2, 4))
    assert stats.sampling_margin(steady, few) < 0.01 < 1 < stats.sampling_margin(steady, many)


def test_drift_that_hits_both_sides_cancels():
    drift = [1 + step / 100 for step in range(100)]
    assert stats.speedup([3 * one for one in drift], drift, 0, 0) == pytest.approx((3, 3, 3))


def test_identical_samples_still_leave_the_timers_step():
    assert stats.speedup([0.004] * 50, [0.004] * 50, 4e-5, 0).log_margin == pytest.approx(0.01)


def test_three_percent_is_seen_and_nothing_is_not():
    generator = random.Random(2)

    def called(speed):
        ratios = (
            estimate(generator, speed, noise=0.02).over(estimate(generator, 1, noise=0.02))
            for _ in range(200)
        )
        return [stats.classify(ratio, 0.05) for ratio in ratios]

    assert called(1 / 1.03).count(Change.SLOWER) >= 190
    assert called(1).count(Change.SAME) >= 180


def test_a_wide_interval_is_unclear():
    assert stats.classify(Interval(1, 0.8, 1.25), 0.05) is Change.UNCLEAR
    assert stats.classify(Interval(1.3, 1.1, 1.5), 0.05) is Change.FASTER


def test_warm_up_lasts_while_times_fall():
    assert not stats.has_settled([9, 7, 5, 3])
    assert stats.has_settled([9, 7, 3, 3, 3, 3])


def test_pass_at_k():
    assert stats.pass_at_k(samples=5, correct=2, k=2) == pytest.approx(0.7)
    assert stats.pass_at_k(samples=5, correct=0, k=5) == 0


def test_launches_bias_a_short_call_and_hardly_a_long_one():
    assert stats.launch_bias(0, 0.005) == stats.launch_bias(2, 0.005) == 0
    assert stats.launch_bias(10, 0.04) == pytest.approx(0.05)
    assert stats.launch_bias(10, 4) == pytest.approx(0.0005)
    assert stats.launch_bias(1000, 0.01) == 0.07
