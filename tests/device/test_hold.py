"""The hold before a timed call covers the host's launches, and little more."""

import pytest

from harness.device.cuda.hold import Hold


def hold_after(queueing_ms):
    hold = Hold()
    for ms in queueing_ms:
        hold.note(ms)
    return hold.ms


@pytest.mark.parametrize("queueing_ms", [[], [0.05], [0.9] * 20, [500] * 20, [0.05] * 20 + [3]])
def test_it_is_a_millisecond_unless_many_calls_in_a_row_were_queued_quickly(queueing_ms):
    assert hold_after(queueing_ms) == 1


def test_it_shrinks_for_quick_calls_and_forgets_an_old_stall():
    assert 0.2 < hold_after([3] + [0.05] * 20) < 0.3


def test_it_covers_the_slowest_of_the_models_that_take_turns():
    assert 0.6 < hold_after([0.4, 0.05, 0.05] * 10) < 1
