"""The statistics, on seeded synthetic samples."""

import math
import random

import pytest

from harness.candidate.protocol import Returned
from harness.core import stats
from harness.core.records import Clock, Failure, Profile, Timing
from harness.core.stats import Change, Interval
from harness.device.cuda import nvml
from harness.judge.timing.clock_check import contradiction, require_consistent_profile
from harness.judge.timing.sampler import Sample
from harness.runtime.layout import ScalarLayout


def series(generator, center, count=100, noise=0.03, memory=0.0, outliers=0.0):
    state, samples = generator.gauss(0, noise), []
    for _ in range(count):
        state = memory * state + generator.gauss(0, noise) * math.sqrt(1 - memory**2)
        samples.append(center * math.exp(state) * (5 if generator.random() < outliers else 1))
    return samples


def estimate(generator, speedup, **shape):
    return stats.speedup(series(generator, speedup, **shape), series(generator, 1, **shape), 0, 0)


@pytest.mark.parametrize("shape", [{}, {"count": 10}, {"outliers": 0.05}, {"memory": 0.7}])
def test_intervals_hold_the_truth(shape):
    generator = random.Random(1)
    intervals = [estimate(generator, 2, **shape) for _ in range(500)]
    assert 0.88 <= sum(one.low <= 2 <= one.high for one in intervals) / 500 <= 0.99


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


def test_the_judges_clock_bounds_reports_from_both_sides_and_forgives_delays():
    def calls(reported_ms, walls_ms):
        return [Sample(10, reported_ms, 1, 1, {}, 11, wall_ms, 0) for wall_ms in walls_ms]

    assert not contradiction(calls(10, [11] * 5 + [80] * 15), transfer_ms=2)
    assert "clock shows 10.0 ms" in contradiction(calls(0.1, [11] * 20), transfer_ms=2)
    assert contradiction(calls(50, [11] * 20), transfer_ms=2)


def test_a_profile_bounds_reports_and_forgives_the_time_slices_of_a_shared_card():
    clock = Clock(timer="cuda_events", l2="cold", resolution_ms=1e-4, bias=0)
    samples = dict.fromkeys(["ref_ms", "new_ms", "ref_host_ms", "new_host_ms"], (14, 14))

    def is_rejected(*, busy_ms, own_ms, shared):
        profiled = Returned(
            layout=ScalarLayout(type="NoneType", text="None"),
            changed=[],
            ms=own_ms,
            host_ms=1,
            profile=Profile(timer="cupti", kernels=[], busy_ms=busy_ms),
        )
        try:
            require_consistent_profile(profiled, Timing(clock=clock, **samples), shared=shared)
        except Failure as failure:
            return failure.status == "rejected"
        return False

    assert not is_rejected(busy_ms=15, own_ms=16, shared=False)
    assert is_rejected(busy_ms=29, own_ms=30, shared=False)
    assert not is_rejected(busy_ms=29, own_ms=30, shared=True)
    assert is_rejected(busy_ms=29, own_ms=14, shared=True)


def test_noise_on_a_card_is_named():
    assert nvml.interpret(throttles=0x01, processes=2) == {}
    assert set(nvml.interpret(throttles=0x44, processes=3)) == {"throttled", "gpu_shared"}
