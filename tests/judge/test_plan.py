"""Which checks a solution gets, as a plain function of what a call costs."""

import functools
from typing import get_args

import pytest
from histories import on
from hypothesis import given
from hypothesis import strategies as st

from harness.core.hardware import DeviceKind
from harness.judge.plan import FAR_SLOWER, Cost, Kind, Traits, plan
from harness.judge.reference.travels import Baggage, Input
from harness.judge.reference.trials import EXTRA, later_trials

times_ms = st.floats(-3, 5).map(lambda exponent: 10**exponent)
costs = st.builds(Cost, times_ms, times_ms)
budgets_s = times_ms.map(lambda ms: ms / 1e3)
baggage = st.builds(Baggage, st.just((Input(0, "x", (3, 4)),)), st.integers(0, 3), st.booleans())
all_traits = st.builds(Traits, *[st.booleans()] * 4, baggage, st.just(False))
factors = st.floats(1, 1e4)
jobs = st.builds(
    on,
    st.sampled_from(DeviceKind),
    trials=st.integers(1, 20),
    min_samples=st.integers(3, 30),
    slow_budget_s=budgets_s,
    timing=st.booleans(),
    extra_trials=st.booleans(),
    sanitize=st.booleans(),
    ncu=st.booleans(),
    portable=st.booleans(),
    sizes=st.sampled_from([{}, {"size": [1, 2, 3]}]),
)


def checks(job, cost, traits, **settings):
    job = job.replace(settings=job.settings.replace(**settings))
    return plan(job, cost, traits).checks


@given(jobs, costs, all_traits, factors)
def test_more_budget_never_drops_a_check(job, cost, traits, factor):
    more = checks(job, cost, traits, slow_budget_s=job.settings.slow_budget_s * factor)
    assert set(checks(job, cost, traits)) <= set(more)


@given(jobs, costs, all_traits, factors)
def test_a_cheaper_call_never_drops_a_check(job, cost, traits, factor):
    cheaper = cost._replace(new_ms=cost.new_ms / factor)
    assert set(checks(job, cost, traits)) <= set(checks(job, cheaper, traits))


@given(jobs, costs, all_traits)
def test_every_check_is_either_planned_or_left_out(job, cost, traits):
    planned, left_out, _ = plan(job, cost, traits)
    everything = checks(job, cost, traits, slow_budget_s=None)
    names = sorted(one.name for one in [*planned, *left_out])
    assert names == sorted({one.name for one in everything})


@given(jobs, costs, all_traits)
def test_the_budget_changes_which_checks_are_made_and_never_their_order(job, cost, traits):
    planned = checks(job, cost, traits)
    everything = checks(job, cost, traits, slow_budget_s=None)
    assert planned == [one for one in everything if one in planned]
    kinds = [one.kind for one in planned]
    assert kinds == sorted(kinds, key=get_args(Kind).index)


@given(jobs, times_ms, st.floats(0.001, 0.999 * FAR_SLOWER), all_traits)
def test_one_that_is_not_far_slower_than_its_reference_gets_all(job, ref_ms, times, traits):
    assert plan(job, Cost(ref_ms, ref_ms * times), traits).left_out == []


@given(jobs, costs, all_traits)
def test_checks_are_bought_while_the_budget_lasts_and_no_longer(job, cost, traits):
    job = job.replace(kind=DeviceKind.CUDA)
    planned, left_out, _ = plan(job, cost._replace(ref_ms=0), traits)
    calls, budget_ms = sum(one.calls for one in planned), job.settings.slow_budget_s * 1e3
    is_the_least = planned == checks(job, Cost(0, 1e12), traits)
    assert is_the_least or calls * cost.new_ms <= budget_ms
    assert not left_out or (calls + left_out[0].calls) * cost.new_ms > budget_ms


@given(jobs, all_traits)
def test_a_hopeless_solution_still_gets_what_a_verdict_needs_and_what_was_asked(job, traits):
    planned = checks(job, Cost(1, 1e12), traits)
    kinds, trials = {one.kind for one in planned}, {one.trial for one in planned}
    assert {"own code", "state"} <= kinds
    assert ("second call" in kinds) == (not job.is_timed)
    assert ("timing" in kinds, "samples" in kinds) == (job.is_timed, False)
    assert ("counters" in kinds) == (job.settings.ncu and job.is_timed)
    assert "sanitizer" in kinds or not job.settings.sanitize or job.kind is DeviceKind.EMULATED
    assert {one for one in EXTRA if one.is_needed and job.settings.extra_trials} <= trials


@given(jobs, costs, all_traits)
def test_timed_calls_stand_in_for_trials_only_where_shapes_are_fixed(job, cost, traits):
    planned = checks(job, cost, traits, slow_budget_s=None)
    missing = set(later_trials(job.settings.trials)) - {one.trial for one in planned}
    assert len(missing) <= (
        job.settings.min_samples if job.is_timed and not traits.shapes_vary else 0
    )


@given(jobs, costs, all_traits, st.sampled_from(EXTRA))
def test_a_trial_that_is_ruled_out_is_neither_made_nor_missed(job, cost, traits, trial):
    job = job.replace(settings=job.settings.replace(leave_out=[trial.check]))
    planned, left_out, _ = plan(job, cost, traits)
    assert trial not in [one.trial for one in (*planned, *left_out)]


@given(jobs, costs, all_traits)
def test_a_batch_is_reduced_only_where_the_budget_would_leave_a_check_out(job, cost, traits):
    kinds = [one.kind for one in checks(job, cost, traits._replace(has_batch=True))]
    assert ("reduced batch" in kinds) == any(
        one.kind != "trial" for one in plan(job, cost, traits).left_out
    )


@given(jobs, all_traits)
def test_a_hopeless_solution_makes_one_more_call_at_its_batch_and_loses_only_samples(job, traits):
    job = job.replace(settings=job.settings.replace(extra_trials=True))
    planned, left_out, _ = plan(job, Cost(1, 1e12), traits._replace(has_batch=True), Cost(1, 1))
    assert [one.kind for one in left_out] == ["samples"] * job.is_timed
    before = planned[: [one.kind for one in planned].index("reduced batch")]
    assert sum(one.calls for one in before) == 1


@pytest.mark.parametrize(
    ("times_ms", "is_steady"),
    [
        ([4000], False),
        ([4300, 4000], True),
        ([300, 5000], False),  # It compiles in its second call.
        ([5000, 300], False),
        ([5000, 300, 310], True),
        ([100, 200, 400, 800], True),
    ],
)
def test_a_cost_is_known_once_two_calls_agree(times_ms, is_steady):
    cost = functools.reduce(lambda cost, ms: cost.after(1, ms), times_ms, Cost())
    assert (cost.is_steady, cost.new_ms) == (is_steady, min(times_ms))


@pytest.mark.parametrize(("host_ms", "is_steady"), [(0.2, True), (1590, False)])
def test_a_second_call_that_only_launches_its_kernels_shows_the_cost(host_ms, is_steady):
    first = Cost().after(1, 5000, host_ms)
    assert (first.is_steady, first.after(1, 1600, host_ms).is_steady) == (False, is_steady)
