"""The judge process: answers a device worker's requests, one job at a time."""

import functools
import gc
import os
import sys
import traceback
from pathlib import Path

import torch

from harness.core.errors import MachineFault
from harness.core.failure import Failure
from harness.core.jobs import Source
from harness.device import Device, open_device
from harness.feedback.reason import reason
from harness.judge.audit import audit
from harness.judge.context import Context, start_candidate
from harness.judge.examination import TOO_LARGE, examine
from harness.judge.footprint import reserve_weights
from harness.judge.link import Link
from harness.judge.probe import dry_run, probe
from harness.judge.protocol import (
    Examined,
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
        channel.send(JudgeLost(seen=str(error), in_step=True))
    except MachineFault as error:
        channel.send(JudgeLost(seen=str(error), in_step=False))
    except Exception as error:
        traceback.print_exc()
        channel.send(JudgeLost(seen=f"{type(error).__name__}: {error}", in_step=False))


class _Judge:
    """What stays from one job to the next: the open device and the loaded problem."""

    def __init__(self, setup: JudgeSetup, link: Link, spawner: Spawner) -> None:
        self._setup, self._link, self._spawner = setup, link, spawner
        self._device: Device | None = None
        self._problem: Problem | None = None
        self._has_loaded = False

    def answer(self, request: JudgeRequest) -> Examined:
        tasks = {
            "examine": self._examine,
            "probe": self._examine,
            "dry run": self._dry_run,
            "audit": self._audit,
            "calibrate": self._calibrate,
        }
        try:
            reply = tasks[request.task](request)
        except MemoryError:
            reply = Examined(failure=TOO_LARGE)
        except Failure as failure:
            reply = Examined(failure=failure.replace(), findings=request.job.findings)
        gc.collect()
        if self._device:
            self._device.trim(always=True)
        return reply

    def _examine(self, request: JudgeRequest) -> Examined:
        with start_candidate(self._spawner, self._link, request) as candidate:
            with self._link.using("shared"):  # Opening a context would disturb a timed call.
                candidate.start(meanwhile=lambda: self._open_device(request))
            look = probe if request.task == "probe" else examine
            return look(self._context(request), candidate)

    def _dry_run(self, request: JudgeRequest) -> Examined:
        with start_candidate(self._spawner, self._link, request) as candidate:
            return dry_run(request.job, candidate)

    def _audit(self, request: JudgeRequest) -> Examined:
        context = self._context(request)
        _ = context.reference.pristine  # Its constructor is not to hold the device.
        with self._link.using("shared"):
            return Examined(flaws=audit(context))

    def _calibrate(self, request: JudgeRequest) -> Examined:
        rates = PeakRates(self._open_device(request), self._setup.hardware.name, self._setup.cache)
        with self._link.using("exclusive"):
            self._link.announce(MEASURING)
            rates.measure_all()
        return Examined()

    def _context(self, request: JudgeRequest) -> Context:
        job, link, device = request.job, self._link, self._open_device(request)
        steps = Steps(job, device, link, request.avoid)
        if self._problem is None or self._problem.source != job.reference:
            self._problem = self._load(job.reference, device, steps)
        with steps.run("loading"):
            self._problem.resize({})  # The last job may have failed at other sizes.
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
                raise DeviceLost(reason(failure)) from None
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
