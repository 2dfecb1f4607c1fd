"""Everything that the phases of one examination work with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from harness.candidate.protocol import Start
from harness.core.jobs import Job
from harness.core.settings.fields import Settings
from harness.device import Device
from harness.judge.link import Link
from harness.judge.protocol import JudgeRequest, JudgeSetup
from harness.judge.reference.model import Reference
from harness.judge.reference.problem import Problem
from harness.judge.reference.steps import Steps
from harness.judge.solution.client import Candidate
from harness.process.worker import Spawner


@dataclass(frozen=True)
class Context:
    setup: JudgeSetup
    request: JudgeRequest
    link: Link
    spawner: Spawner
    device: Device
    steps: Steps
    problem: Problem
    reference: Reference
    point: Mapping[str, int] = field(default_factory=dict)
    """The sizes that are other than the problem declares."""

    def at(self, point: Mapping[str, int]) -> "Context":
        """It resizes the problem itself, so an earlier context no longer holds."""
        with self.steps.run("loading", optional="other sizes"):
            self.problem.resize(point)
        reference = Reference(self.problem, self.settings, self.device, self.steps, lambda _: None)
        return replace(self, reference=reference, point=point)

    @property
    def job(self) -> Job:
        return self.request.job

    @property
    def settings(self) -> Settings:
        return self.job.settings


def start_candidate(
    spawner: Spawner, link: Link, request: JudgeRequest, launcher: Sequence[str] = ()
) -> Candidate:
    job, environment = request.job, request.candidate_environment
    start = Start(kind=job.kind, spares_cores=request.task == "probe")
    return Candidate(spawner, link, job, start, environment, launcher=launcher)
