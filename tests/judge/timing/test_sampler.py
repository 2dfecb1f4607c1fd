"""When sampling stops, on scripted times."""

import itertools
import random

import pytest

from harness.core.settings.config import load_config
from harness.judge.timing.sampler import Sample, noise, take_samples


def sampled(times_ms, overhead_ms=4, config=None, **settings):
    """`times_ms` gives each call's reference and solution time. Returns the calls made too."""
    times_ms, calls = iter(times_ms), []

    def take():
        ref_ms, new_ms = next(times_ms)
        calls.append(Sample(ref_ms, new_ms, 1, 1, {}, ref_ms, new_ms, 0))
        return calls[-1]

    samples = take_samples(
        take,
        load_config(config, settings).base,
        spent_s=lambda: sum(one.new_ms for one in calls) / 1e3,
        now=lambda: sum(one.ref_ms + one.new_ms + overhead_ms for one in calls) / 1e3,
    )
    return samples, calls


def noisy(share):
    generator = random.Random(0)
    return ((generator.lognormvariate(0, share), 1) for _ in itertools.count())


def test_steady_times_stop_early_but_not_at_the_first_agreement():
    assert len(sampled(itertools.repeat((0.01, 0.01)))[0].taken) == 20
    assert len(sampled(itertools.repeat((100, 100)))[0].taken) == 10


def test_noise_takes_more_samples_until_the_budget_is_spent():
    some, endless = sampled(noisy(0.04))[0].taken, sampled(noisy(0.5))[0].taken
    assert 30 < len(some) < len(endless)
    assert noise(some) <= 0.01 < noise(endless)
    assert sum(one.ref_ms + 5 for one in endless) == pytest.approx(2000, abs=10)


def test_a_kernel_near_the_timers_resolution_is_not_sampled_past_it():
    short = sampled((0.005 * ref, 0.005 * new) for ref, new in noisy(0.06))[0].taken
    assert 0.01 < noise(short) <= 0.02
    assert len(short) < len(sampled(noisy(0.06))[0].taken)


def test_falling_times_are_left_out_as_warm_up():
    times = itertools.chain([(1, 3), (1, 2), (1, 1.5)], itertools.repeat((1, 1)))
    assert {one.new_ms for one in sampled(times)[0].taken} == {1}


def test_a_far_slower_solution_gets_two_calls_here():
    samples, calls = sampled(itertools.repeat((5, 4000)))
    assert (samples.too_slow, samples.taken, len(calls)) == (True, calls, 2)


@pytest.mark.parametrize(
    "times",
    [
        itertools.repeat((3000, 4000)),
        itertools.repeat((0.01, 10)),
        itertools.chain([(5, 4000)], itertools.repeat((5, 5))),
    ],
    ids=["slow reference", "within the budget", "one slow call"],
)
def test_others_get_every_sample(times):
    samples, _ = sampled(times)
    assert not samples.too_slow
    assert len(samples.taken) >= 10


@pytest.mark.parametrize("asked", [{"config": "strict"}, {"min_samples": 10}, {"trials": 8}])
def test_what_is_asked_for_by_number_is_all_taken(asked):
    assert len(sampled(itertools.repeat((5, 4000)), **asked)[0].taken) == 10


def test_sampling_stops_before_it_would_cause_a_timeout():
    _, calls = sampled(itertools.repeat((9000, 9000)), timeout_s=100)
    assert len(calls) == 6
