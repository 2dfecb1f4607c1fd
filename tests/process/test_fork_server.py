"""Pausing, forks of the owner, and folders that go missing."""

import contextlib
import os
import shutil
import sys
import time

import psutil
import pytest
from support import eventually

from harness.core.errors import UserError
from harness.process import locks
from harness.process.channel import Closed
from harness.process.fork_server import ForkServer
from harness.process.protocol import Exit, ResourceLimits, Role


@pytest.fixture(scope="module")
def server():
    with contextlib.closing(ForkServer()) as started:
        yield started


def shell(server, script, **options):
    """A worker that runs `script` where a launcher would start an interpreter."""
    return server.spawner.spawn(Role.CANDIDATE, launcher=["sh", "-c", script], **options)


def works(server):
    with shell(server, "exit 7") as worker:
        return worker.wait(120).code == 7


def sleeper(server):
    worker = shell(server, "sleep 100 & echo $!; wait", background=True)
    return worker, psutil.Process(int(eventually(worker.log)))


def test_a_compiler_gives_way_to_other_sessions_too(server):
    script = "nice; cat /proc/self/autogroup"
    with server.spawner.spawn(Role.COMPILER, launcher=["sh", "-c", script]) as worker:
        worker.wait(120)
        own, session = worker.log().splitlines()
    assert int(own) >= 15
    # Only root can be sure of it: the kernel takes ten changes a second from other users.
    assert session.endswith("nice 15") or os.getuid() or "No such file" in session


def test_a_background_worker_pauses_for_timing_and_its_clock_stands_still(server):
    worker, child = sleeper(server)
    with worker:
        with locks.exclusive("cpu"):
            eventually(lambda: child.status() == psutil.STATUS_STOPPED)
            time.sleep(1)
        eventually(lambda: child.status() != psutil.STATUS_STOPPED)
        assert time.monotonic() - worker.clock() >= 1
        with pytest.raises(TimeoutError):
            worker.channel.receive(Exit, timeout_s=0.1)


def test_time_paused_does_not_count_towards_a_timeout(server):
    worker, child = sleeper(server)
    if os.fork() == 0:
        with locks.exclusive("cpu"):
            time.sleep(3)
            child.kill()
        os._exit(0)
    with worker:
        eventually(lambda: child.status() == psutil.STATUS_STOPPED)
        with pytest.raises(Closed):
            worker.channel.receive(Exit, timeout_s=2)


def test_whoever_is_timing_can_still_run_a_background_worker(server):
    with locks.exclusive("cpu"), shell(server, "sleep 0.3; exit 7", background=True) as worker:
        assert worker.wait(30).code == 7


def test_a_forked_owner_gets_its_own_server_and_leaves_the_first_alone(server):
    root = server.spawner.root
    worker, child = sleeper(server)
    for use in (False, True):
        if (copy := os.fork()) == 0:
            try:
                fine = not use or (works(server) and server.spawner.root != root)
                worker.close()
                server.close()
                os._exit(0 if fine else 1)
            finally:
                os._exit(2)
        assert os.waitpid(copy, 0)[1] == 0
    with worker:
        assert child.is_running() and worker.scratch.is_dir()
    assert works(server) and server.spawner.root == root


@pytest.mark.parametrize(("held", "exceeded"), [(True, None), (False, "memory")])
def test_memory_that_the_owner_holds_open_is_not_the_workers(server, held, exceeded):
    limits = ResourceLimits(memory_gib=0.1, log_mib=1, scratch_mib=1)
    with os.fdopen(os.memfd_create("tensors"), "r+b") as carrier:
        carrier.truncate(200 << 20)
        script = f"""
import mmap, time
file = open("/proc/{os.getpid()}/fd/{carrier.fileno()}", "r+b")
print("open")
for _ in range(100):  # Some of these end while the supervisor is reading about them.
    with mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE):
        time.sleep(0.005)
block = mmap.mmap(file.fileno(), 0)
block[::4096] = bytes(len(block) // 4096)
time.sleep(1.5)"""
        launcher = [sys.executable, "-c", script]
        with server.spawner.spawn(Role.CANDIDATE, launcher=launcher, limits=limits) as worker:
            eventually(worker.log)
            if not held:
                carrier.close()
            assert worker.wait(60).exceeded == exceeded


def test_a_judge_that_has_rested_is_still_held_to_its_limits(server):
    limits = ResourceLimits(memory_gib=0.1, log_mib=1, scratch_mib=1)
    script = "import time; time.sleep(1.5); kept = b'x' * (200 << 20); time.sleep(60)"
    options = {"launcher": [sys.executable, "-c", script], "limits": limits, "trusted": True}
    with server.spawner.spawn(Role.JUDGE, **options) as worker:
        assert worker.wait(60).exceeded == "memory"


def test_a_removed_folder_is_made_again(server):
    shutil.rmtree(server.spawner.root)
    assert works(server)


def test_a_missing_folder_for_locks_is_refused(tmp_path, monkeypatch):
    locks.require_folder()
    monkeypatch.setenv("KERNEL_HARNESS_LOCKS", str(tmp_path / "absent"))
    with pytest.raises(UserError, match=r"absent: .*KERNEL_HARNESS_LOCKS.*No such file"):
        locks.require_folder()
