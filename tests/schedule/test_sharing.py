"""How jobs share one card's time and memory. Each seat is driven from a thread of its own."""

import concurrent.futures
import contextlib

import pytest
from support import eventually

from harness.core.hardware import Hardware
from harness.schedule.card import Sharing
from harness.schedule.work import Cancellation, Cancelled

CARD = Hardware(device="cuda:0", name="Card", uuid="GPU-scripted", memory_bytes=1000)


class Job:
    def __init__(self, sharing, **place):
        self.sharing, self.cancellation = sharing, Cancellation()
        self._thread, self._stack = concurrent.futures.ThreadPoolExecutor(1), contextlib.ExitStack()
        self.seated = self._start(self._sit, place)

    def _sit(self, place):
        self.seat = self._stack.enter_context(self.sharing.seat(self.cancellation, **place))

    def _start(self, action, *arguments):
        """Returns once the action has ended or is waiting."""
        waiting = len(self.sharing.changed._waiters)
        future = self._thread.submit(action, *arguments)
        eventually(lambda: future.done() or len(self.sharing.changed._waiters) > waiting)
        return future

    def use(self, access):
        future = self._thread.submit(self.seat.use, access)
        eventually(lambda: future.done() or self.seat._wanted == access != "none")
        return future

    def reserve(self, size, lasting=False):
        return self._start(lambda: self.seat.reserve(size, lasting=lasting))

    def leave(self):
        self.cancellation.set()
        self._thread.submit(self._stack.close).result(60)


@pytest.fixture
def clock():
    return [0.0]


@pytest.fixture
def join(clock):
    sharing, jobs = Sharing(CARD, now=lambda: clock[0]), []

    def joined(alone=False, **place):
        jobs.append(Job(sharing, alone=alone, **place))
        return jobs[-1]

    yield joined
    for job in jobs:
        job.leave()


def granted(future):
    return future.result(60) is None


def test_jobs_check_together_and_are_timed_alone_in_order(join):
    a, b, c = join(), join(), join()
    assert all(granted(job.use("shared")) for job in (a, b, c))
    first, second = a.use("exclusive"), b.use("exclusive")
    assert not first.done()
    c.use("none")
    assert granted(first)
    checking = c.use("shared")
    a.use("none")
    assert granted(second)
    assert not checking.done()
    b.leave()
    assert granted(checking)


def test_those_who_come_to_check_during_a_row_of_timings_go_together_after_it(join):
    jobs = [join() for _ in range(8)]
    timings = [job.use("exclusive") for job in jobs]
    checks = []
    for job, timing in zip(jobs, timings, strict=True):
        assert granted(timing)
        assert not any(check.done() for check in checks)
        checks.append(job.use("shared"))
    assert all(map(granted, checks))


def test_a_job_that_pauses_its_timing_keeps_its_place(join):
    pausing, second, third = join(), join(), join()
    _, timing, later = (job.use("exclusive") for job in (pausing, second, third))
    pausing.use("none")
    assert granted(timing)
    resumed = pausing.use("exclusive")
    second.leave()
    assert granted(resumed)
    assert not later.done()


def test_newcomers_join_a_long_check_but_cannot_starve_a_timer(join):
    slow, timer, early, late = join(), join(), join(), join()
    slow.use("shared")
    timing = timer.use("exclusive")
    assert granted(early.use("shared"))
    slow.leave()
    waiting = late.use("shared")
    assert not waiting.done()
    early.leave()
    assert granted(timing)


def test_memory_is_granted_in_order_and_small_jobs_pass(join):
    a, huge, later, tiny = join(), join(), join(), join()
    assert granted(a.reserve(750))
    everything, behind = huge.reserve(10**6), later.reserve(100)
    assert granted(tiny.reserve(10))
    assert not (everything.done() or behind.done())
    a.leave()
    assert granted(everything) and huge.seat.has_all_memory
    huge.leave()
    assert granted(behind)


def test_spare_memory_is_lent_during_a_long_job_but_cannot_starve_a_large_one(join):
    slow, huge, early, late = join(), join(), join(), join()
    slow.reserve(300)
    everything = huge.reserve(10**6)
    assert granted(early.reserve(100))
    slow.leave()
    waiting = late.reserve(100)
    assert not (everything.done() or waiting.done())
    early.leave()
    assert granted(everything)
    assert not waiting.done()


def test_weights_count_while_their_job_waits_and_it_goes_before_the_line(join):
    heavy, running, huge = join(), join(), join()
    assert granted(heavy.reserve(200, lasting=True)) and granted(running.reserve(500))
    most = huge.reserve(700)
    more = heavy.reserve(200)
    assert not (most.done() or more.done())
    running.leave()
    assert granted(more) and heavy.seat.reserved_bytes == 400
    assert granted(heavy.reserve(0)) and heavy.seat.reserved_bytes == 200
    assert not most.done()
    heavy.leave()
    assert granted(most)


def test_a_job_that_waits_with_its_weights_is_not_starved(join):
    heavy, running, early, late = join(), join(), join(), join()
    assert granted(heavy.reserve(200, lasting=True)) and granted(running.reserve(300))
    more = heavy.reserve(600)
    assert granted(early.reserve(100))
    running.leave()
    waiting = late.reserve(100)
    assert not (more.done() or waiting.done())
    early.leave()
    assert granted(more)


def test_jobs_whose_weights_keep_each_other_out_take_turns(join):
    first, second = join(), join()
    assert all(granted(job.reserve(300, lasting=True)) for job in (first, second))
    waits = {first.reserve(400): first, second.reserve(400): second}
    (done,), (later,) = concurrent.futures.wait(waits, 60, concurrent.futures.FIRST_COMPLETED)
    waits[done].leave()
    assert granted(later)


def test_a_large_job_starts_only_when_its_turn_is_near(join):
    *near, far, farther = (join(likely_bytes=10**6) for _ in range(5))
    tiny = join(likely_bytes=10)
    assert all(granted(job.seated) for job in (*near, tiny))
    assert not far.seated.done()
    near[0].leave()
    assert granted(far.seated)
    assert granted(near[1].reserve(0, lasting=True))
    assert not farther.seated.done()
    assert granted(near[1].reserve(0))
    assert granted(farther.seated)


def test_a_job_that_is_judged_again_has_the_card_to_itself(join):
    before, alone, after = join(), join(alone=True), join()
    assert not alone.seated.done()
    before.leave()
    assert granted(alone.seated)
    assert not after.seated.done()
    alone.leave()
    assert granted(after.seated)


def test_all_who_waited_for_one_that_was_alone_sit_down_together(join):
    alone, *others = join(alone=True), *(join() for _ in range(8))
    alone.leave()
    assert all(granted(job.seated) for job in others)


def test_the_card_is_emptied_once_for_all_who_are_in_doubt(join):
    running, first, new = join(), join(alone=True, again=True), join()
    second = join(alone=True, again=True)
    running.leave()
    assert granted(first.seated) and first.seat.has_neighbours
    first.leave()
    assert granted(second.seated)
    assert not new.seated.done()
    second.leave()
    assert granted(new.seated) and not new.seat.has_neighbours


def test_a_wait_can_be_cancelled(join):
    a, b = join(), join()
    a.use("exclusive")
    waiting = b.use("shared")
    b.cancellation.set()
    assert isinstance(waiting.exception(60), Cancelled)


def test_time_beside_neighbours_is_counted(join, clock):
    a, b = join(), join()
    for job, access, then_s in [(a, "shared", 5), (b, "shared", 2), (b, "none", 1), (a, "none", 0)]:
        granted(job.use(access))
        clock[0] += then_s
    assert (a.seat.seconds["shared"], a.seat.beside_others_s, b.seat.beside_others_s) == (8, 2, 2)
