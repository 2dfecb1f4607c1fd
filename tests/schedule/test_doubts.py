"""A result that a neighbour may have caused never stands."""

import contextlib
import re

import pytest
from scripted_cards import job
from support import eventually, made_result, solution, write

from harness.core.hardware import Hardware
from harness.core.jobs import Source
from harness.core.records import Outcome, Profile
from harness.judge.protocol import Judged
from harness.schedule.doubts import Doubts
from harness.schedule.local import LocalPool
from harness.schedule.queue import Queue
from harness.schedule.sharing import Sharing
from harness.schedule.work import Cancellation

SHORT_OF_MEMORY = """
def doubled(x):
    with open({tries!r}, "a") as file:
        if file.tell() < {times} and file.write("x"):
            raise MemoryError
    return x + x
"""
# It stays until the other job has failed, and is a neighbour of at least its first try.
NEIGHBOUR = """
def doubled(x):
    open({started!r}, "w").close()
    for _ in range(6000):
        if len(open({tries!r}).read()) >= min({times}, 2):
            break
        time.sleep(0.02)
    return x + x
"""


@pytest.fixture(scope="module")
def queue():
    with contextlib.closing(Queue(LocalPool("cpu", None, most_builds=2))) as opened:
        yield opened


def untimed(top):
    source = Source(path="solution.py", text=solution("doubled(x)", top))
    return job("solution", timing=False, trials=1).replace(solution=source)


@pytest.mark.parametrize(
    ("times", "status", "again"),
    [
        (1, "correct", ["again"]),
        (2, "correct", ["again", "again alone"]),
        (9, "out_of_memory", ["again", "again alone"]),
    ],
)
def test_a_lack_of_memory_is_tried_beside_others_and_counts_only_alone(
    queue, tmp_path, times, status, again
):
    tries, started = write(tmp_path, {"tries": ""}) / "tries", tmp_path / "started"
    names = {"tries": str(tries), "started": str(started), "times": times}
    staying = queue.submit(untimed(NEIGHBOUR.format(**names)))
    eventually(started.exists)
    outcome = queue.submit(untimed(SHORT_OF_MEMORY.format(**names))).result()
    assert (outcome.result.status, staying.result().result.status) == (status, "correct")
    assert re.findall(r"--- judged (.*), after: out_of_memory", outcome.log) == again


def is_in_doubt(result, company=True):
    card = Sharing(Hardware(device="cuda:0", name="Card", uuid="GPU-scripted", memory_bytes=1000))
    with card.seat(Cancellation(), alone=False) as seat:
        if company:
            with card.seat(Cancellation(), alone=False):
                pass
        return Doubts().is_in_doubt(Judged(outcome=Outcome(result=result)), seat, job("s"))


@pytest.mark.parametrize("company", [False, True])
@pytest.mark.parametrize("finding", ["gpu_shared", "gpu_full", "throttled"])
def test_a_disturbed_time_is_in_doubt_only_if_a_neighbour_can_be_the_cause(finding, company):
    result = made_result("p", "s", 2, findings={finding: "seen"})
    assert is_in_doubt(result, company) == (company and finding != "throttled")


@pytest.mark.parametrize(
    ("new_ms", "kernels_ms", "in_doubt"),
    [([159, 235, 105], 3.3, True), ([159, 235, 105], 105, False), ([159, 161, 240], 3.3, False)],
    ids=["stalled", "slow kernels", "steady launches that the profiler slows"],
)
def test_a_few_slow_calls_stand_if_they_agree_or_kernels_explain_them(new_ms, kernels_ms, in_doubt):
    profile = Profile(timer="cupti", kernels=[], busy_ms=kernels_ms)
    result = made_result("p", "s", 1, findings={"few_calls": "seen"}, profile=profile)
    ref_ms = [2.6] * 3
    timing = result.timing.replace(
        ref_ms=ref_ms, new_ms=new_ms, ref_host_ms=ref_ms, new_host_ms=new_ms
    )
    assert is_in_doubt(result.replace(timing=timing)) == in_doubt
