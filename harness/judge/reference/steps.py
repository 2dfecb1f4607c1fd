"""Runs the problem's code in announced steps, so that its failures never blame a solution."""

import contextlib
from collections.abc import Collection, Iterator

from harness.core.jobs import Job
from harness.core.records import Failure, Status
from harness.device import Device, is_out_of_memory
from harness.judge.link import Link
from harness.judge.protocol import Blame, Step
from harness.judge.reference.inputs import NothingToChange
from harness.languages import OPTIONAL_PACKAGES
from harness.problem.loading import explain

# On top of the timeout: a first call loads cuDNN and the like, which is no fault of the problem.
_GRACE_S = 10


class DeviceLost(Exception):
    """An error has spoiled the CUDA context, and only a new process can go on."""


class ReferenceFails(Failure):
    pass


class Steps:
    def __init__(self, job: Job, device: Device, link: Link, avoid: Collection[str]) -> None:
        self.ran_out_of_memory = False
        """Whether an optional step was left out for want of memory."""
        self._job, self._device, self._link, self._avoid = job, device, link, avoid

    @contextlib.contextmanager
    def run(
        self,
        name: str,
        optional: str | None = None,
        limit_s: float | None = None,
        *,
        blame: Blame = "reference",
    ) -> Iterator[None]:
        """Raises `ReferenceFails`, or `MemoryError` from a step that is not `optional`.

        `optional` names a step that the verdict can do without. If it crashes the judge, the
        next judge leaves it out.
        """
        if optional in self._avoid:
            raise ReferenceFails(Status.PROBLEM_ERROR, f"the reference crashes in {name}")
        limit_s = (limit_s or self._job.settings.timeout_s) + _GRACE_S
        self._link.announce(Step(name=name, limit_s=limit_s, blame=blame, optional=optional))
        try:
            yield
        except (Failure, NothingToChange):
            raise
        except (Exception, SystemExit) as error:
            reason, detail = explain(error, {"problem": self._job.reference})
            needs_gpu = self._device.lacks_gpu_for(error)
            # From Python 3.12 on it is in a cycle, which would keep the step's tensors alive.
            error.__traceback__ = None
            if is_out_of_memory(error):
                self.ran_out_of_memory = True
                if not optional:
                    raise MemoryError(name) from error
            try:
                self._device.synchronize()
            except RuntimeError:
                raise DeviceLost(reason) from error
            if needs_gpu and not optional:
                raise Failure(Status.SKIPPED, f"the reference needs a GPU: {reason}") from None
            if isinstance(error, ModuleNotFoundError) and error.name in OPTIONAL_PACKAGES:
                reason = f"the reference needs {error.name}, which is not installed"
                raise ReferenceFails(Status.SKIPPED, reason) from None
            subject = "the reference fails in " if blame == "reference" else ""
            raise ReferenceFails(
                Status.PROBLEM_ERROR, f"{subject}{name}: {reason}", detail
            ) from None
