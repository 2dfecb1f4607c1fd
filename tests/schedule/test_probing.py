"""When a probe is made, and on how much of the machine."""

import contextlib
import math
import os
import threading

import pytest
import warm
from histories import on
from support import PROBLEM, eventually

from harness.core.hardware import DeviceKind
from harness.judge.context import start_candidate
from harness.judge.history import Attempt
from harness.judge.protocol import Examined, Footprint, JudgeRequest
from harness.judge.solution.loading import load_problem
from harness.problem.sizes.shrinking import Shrunk
from harness.schedule.attempts import first_probe
from harness.schedule.builds import JobBuilds
from harness.schedule.probing import probing
from harness.schedule.work import Cancellation, JobState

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


@pytest.mark.parametrize(("task", "parts"), [("probe", 2), ("examine", 1)])
def test_only_a_probe_keeps_to_half_of_the_cores(task, parts):
    job, text = on(DeviceKind.CPU), PROBLEM + "import os\ncores = len(os.sched_getaffinity(0))\n"
    job = job.replace(reference=job.reference.replace(text=text))
    request = JudgeRequest(
        job=job, task=task, candidate_environment={}, likely=Footprint(), avoid=[], alone=False
    )
    with contextlib.closing(warm.host()) as host:
        builds = JobBuilds(host, JobState(job=job), None, Cancellation())
        with start_candidate(builds.spawner, builds, request) as candidate:
            cores = int(load_problem(candidate, job).numbers["cores"])
    assert cores == math.ceil(len(os.sched_getaffinity(0)) / parts)
