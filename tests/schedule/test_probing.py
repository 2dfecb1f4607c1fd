"""A check's first probe is made beside the card's attempt, and no other job's is."""

import threading

import pytest
from histories import on
from support import eventually

from harness.core.hardware import DeviceKind
from harness.judge.history import Attempt
from harness.judge.protocol import Examined
from harness.problem.sizes.shrinking import Shrunk
from harness.schedule.attempts import first_probe
from harness.schedule.probing import probing
from harness.schedule.work import Cancellation

CHECK = on(DeviceKind.CUDA).replace(is_check=True)


def sizer(request):
    return Shrunk(sizes={"size": 2})


def probes(job, made):
    def attempt(form, cancellation):
        made.append((form, cancellation))
        return Attempt(form=form, examined=Examined())

    return probing(job, sizer, attempt, threading.Semaphore(), Cancellation())


def test_the_early_probe_stands_for_the_first_and_for_no_later_one():
    made, first = [], first_probe(CHECK, sizer)
    later = first.replace(shrunk=Shrunk())
    with probes(CHECK, made) as probe:
        eventually(lambda: made)
        assert [probe(first).form, probe(later).form] == [first, later]
    assert [form for form, _ in made] == [first, later]


def test_one_that_proves_needless_is_cancelled():
    made = []
    with probes(CHECK, made):
        ((_, cancellation),) = eventually(lambda: made)
        assert not cancellation.is_set
    assert cancellation.is_set


@pytest.mark.parametrize(
    "job",
    [
        CHECK.replace(is_check=False),
        CHECK.replace(needs_gpu=True),
        CHECK.replace(kind=DeviceKind.CPU),
        on(DeviceKind.CUDA, leave_out=["races"]).replace(is_check=True),
    ],
)
def test_others_are_probed_only_when_that_is_asked_for(job):
    made = []
    with probes(job, made):
        pass
    assert not made
