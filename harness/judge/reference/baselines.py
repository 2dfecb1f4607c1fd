"""Stronger versions of the reference to time a solution against."""

import contextlib
from collections.abc import Callable

import torch

from harness.core.findings import Finding
from harness.judge.reference.model import Expected, Reference, ReferenceFails
from harness.judge.reference.trials import FIRST
from harness.runtime import flags
from harness.runtime.call import call


class Baselines:
    """Made once for a problem. torch.compile's own cache makes later runs quick too."""

    def __init__(self, reference: Reference) -> None:
        self.runners: dict[str, Callable[[Expected], float]] = {}
        self.findings: dict[Finding, str] = {}
        for name in dict.fromkeys(reference.settings.baselines):
            if name != "eager":
                try:
                    self.runners[name] = _prepare(name, reference)
                except ReferenceFails as failure:
                    self.findings[Finding.BASELINE_FAILED] = failure.reason


def _prepare(name: str, reference: Reference) -> Callable[[Expected], float]:
    settings = reference.settings
    model: Callable[..., object] = reference.fresh()

    def run(answer: Expected) -> float:
        with (
            reference.step(f"the {name} baseline", name, settings.build_timeout_s),
            flags.tf32() if name == "tf32" else contextlib.nullcontext(),
        ):
            return call(model, answer.inputs, answer.seed, reference.device, cold=settings.cold).ms

    if name == "compile":
        with reference.step("torch.compile", name, settings.build_timeout_s):
            model = torch.compile(model, dynamic=False)
    run(reference.answer(reference.fresh(), FIRST))
    return run
