"""Workers that follow a script, so that the queue is tested with no cards and no judges."""

import threading

from support import PROBLEM, solution

from harness.core.config import load_config
from harness.core.hardware import Hardware
from harness.core.jobs import Job, Source
from harness.core.records import Key, Outcome, Status
from harness.schedule.work import WorkerDown

SETTINGS = load_config("ci").base


def job(name, problem="p", **settings):
    return Job(
        key=Key(problem, name),
        reference=Source(path=problem, text=f"{PROBLEM}# {problem}"),
        solution=Source(path=name, text=solution()),
        settings=SETTINGS.replace(**settings),
    )


def correct(job, device):
    return Outcome(result=job.result(Status.CORRECT, device=device, reason=str(job.settings.seed)))


class ScriptedWorker:
    """A job whose name starts with `hold` stays until `release` is set, or it is cancelled."""

    def __init__(self, name, lanes=1):
        self.name, self.lanes = name, lanes
        self.is_dead = False
        self.started, self.stopped = [], []
        self.release = threading.Event()

    def revive(self):
        if self.is_dead:
            raise WorkerDown(f"{self.name} is dead")

    def run(self, state, cancellation):
        self.revive()
        name = state.job.key.solution
        self.started.append(name)
        for _ in range(6000 if name.startswith("hold") else 0):
            if cancellation.is_set:
                self.stopped.append(name)
            cancellation.check()
            if self.release.wait(0.01):
                break
        self.revive()
        return correct(state.job, self.name)


class ScriptedBuilder:
    """It refuses a job named `broken`, and passes the others on."""

    lanes = 1

    def revive(self):
        pass

    def run(self, state, cancellation):
        if state.job.key.solution == "broken":
            return Outcome(result=state.job.result(Status.BUILD_ERROR))
        return state


class ScriptedPool:
    versions = {}

    def __init__(self, *cards, builder=None):
        self.hardware = [Hardware(device=f"cuda:{n}", name="Card") for n in range(len(cards))]
        self.stages = [builder or ScriptedBuilder()], cards

    def close(self):
        pass
