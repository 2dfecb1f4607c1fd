"""The judge process: answers a device worker's requests, one job at a time."""

import functools
import gc
import os
import sys
import traceback
from pathlib import Path

import torch

from harness.core.errors import MachineFault
from harness.core.jobs import Source
from harness.core.records import Failure, Record, Status
from harness.device import Device, open_device
from harness.judge.audit import audit
from harness.judge.context import Context, start_candidate
from harness.judge.examination import examine
from harness.judge.footprint import reserve_weights
from harness.judge.link import Link
from harness.judge.protocol import (
    Audit,
    Calibrated,
    Judged,
    JudgeLost,
    JudgeRequest,
    JudgeSetup,
    Step,
)
from harness.judge.reference.model import Reference
from harness.judge.reference.problem import Problem
from harness.judge.reference.steps import DeviceLost, Steps
from harness.judge.timing.peak_rates import MEASURING, PeakRates
from harness.process.channel import Channel, Closed
from harness.process.worker import Spawner
from harness.runtime.extensions import Extensions

_OPENING_S = 120
_TOO_LARGE = "the reference and its inputs do not fit in memory"


def main(channel: Channel, spawner: Spawner) -> None:
    setup = channel.receive(JudgeSetup)
    os.environ.update(setup.environment)
    judge = _Judge(setup, Link(channel), spawner)
    try:
        while True:
            channel.send(judge.answer(channel.receive(JudgeRequest)))
    except Closed:
        raise
    except DeviceLost as error:
        channel.send(JudgeLost(reason=str(error), in_step=True))
    except MachineFault as error:
        channel.send(JudgeLost(reason=str(error), in_step=False))
    except Exception as error:
        traceback.print_exc()
        channel.send(JudgeLost(reason=f"{type(error).__name__}: {error}", in_step=False))


class _Judge:
    """What stays from one job to the next: the open device and the loaded problem."""

    def __init__(self, setup: JudgeSetup, link: Link, spawner: Spawner) -> None:
        self._setup, self._link, self._spawner = setup, link, spawner
        self._device: Device | None = None
        self._problem: Problem | None = None
        self._has_loaded = False

    def answer(self, request: JudgeRequest) -> Record:
        tasks = {"examine": self._examine, "audit": self._audit, "calibrate": self._calibrate}
        try:
            reply = tasks[request.task](request)
        except MemoryError:
            reply = self._failed(request, Failure(Status.PROBLEM_ERROR, _TOO_LARGE), doubtful=True)
        except Failure as failure:
            reply = self._failed(request, failure, doubtful=False)
        gc.collect()
        if self._device:
            self._device.trim(always=True)
        return reply

    def _examine(self, request: JudgeRequest) -> Judged:
        # First, so that the two processes open the device at the same time.
        with start_candidate(self._spawner, self._link, request) as candidate:
            return examine(self._context(request), candidate)

    def _audit(self, request: JudgeRequest) -> Audit:
        context = self._context(request)
        with self._link.using("shared"):
            return audit(context)

    def _calibrate(self, request: JudgeRequest) -> Calibrated:
        rates = PeakRates(self._open_device(request), self._setup.hardware.name, self._setup.cache)
        with self._link.using("exclusive"):
            self._link.announce(MEASURING)
            rates.measure_all()
        return Calibrated()

    def _failed(self, request: JudgeRequest, failure: Failure, *, doubtful: bool) -> Record:
        if request.task == "audit":
            return Audit(flaws={"fails": failure.reason})
        if request.task == "calibrate":  # Each job's own judge will measure what is missing.
            return Calibrated()
        return Judged(outcome=request.job.failed(failure, self._setup.hardware), doubtful=doubtful)

    def _context(self, request: JudgeRequest) -> Context:
        job, link, device = request.job, self._link, self._open_device(request)
        steps = Steps(job, device, link, request.avoid)
        if self._problem is None or self._problem.source != job.reference:
            self._problem = self._load(job.reference, device, steps)
        reserve = functools.partial(reserve_weights, link)
        reference = Reference(self._problem, job.settings, device, steps, reserve)
        return Context(
            self._setup, request, link, self._spawner, device, steps, self._problem, reference
        )

    def _load(self, source: Source, device: Device, steps: Steps) -> Problem:
        is_again, self._has_loaded, self._problem = self._has_loaded, True, None
        if is_again and "torch._dynamo" in sys.modules:
            torch.compiler.reset()  # It compiles one function only so many times.
        try:
            with steps.run("loading"):
                return Problem(source, device)
        except Failure as failure:
            # Some problems load only once in a process, as an operator's library does.
            if is_again:
                raise DeviceLost(failure.reason) from None
            raise

    def _open_device(self, request: JudgeRequest) -> Device:
        self._link.announce(Step(name="opening the device", limit_s=_OPENING_S, blame="device"))
        try:
            if self._device is None:
                self._device, builds = open_device(request.job.kind), Path.cwd().parent / "builds"
                Extensions(lambda spec: self._link.build(spec, builds), self._device)
            self._device.synchronize()
        except Exception as error:
            raise DeviceLost(str(error)) from error
        return self._device
