"""Checks a problem for the flaws that make a pass mean little."""

import contextlib

import torch
from torch import Tensor

from harness.core.findings import Finding
from harness.judge.correctness import tolerance
from harness.judge.correctness.tolerance import Tolerance
from harness.judge.protocol import Audit, Flaw
from harness.judge.reference import trials
from harness.judge.reference.model import Reference, ReferenceFails
from harness.judge.reference.trials import Trial
from harness.runtime.call import call
from harness.runtime.values import Values, same_bits

_Outputs = dict[str, Tensor]


def audit(reference: Reference) -> Audit:
    first = reference.answer(reference.fresh(), trials.FIRST)
    other = reference.inputs.draw(Trial("audit"))
    outputs = first.call.produced

    def rerun(inputs: Values, seed: int = first.seed) -> _Outputs:
        with reference.step("the audit", optional="audit"):
            return call(reference.fresh(), inputs, seed, reference.device).produced

    def unchanged(again: _Outputs) -> list[str]:
        return [
            path
            for path in outputs
            if path in again and tolerance.matches(again[path], outputs[path], reference.settings)
        ]

    flaws: dict[Flaw, str] = {}
    if moving := sorted(set(outputs) - set(unchanged(rerun(first.inputs, first.seed + 1)))):
        flaws["random"] = f"{moving[0]} changes with the seed, on the same inputs"
    if constant := unchanged(rerun(other)):
        flaws["constant_output"] = f"{constant[0]} is the same for other inputs"
    ignored = []
    for index, (ours, theirs) in enumerate(zip(first.inputs.tensors, other.tensors, strict=False)):
        if outputs and ours.shape == theirs.shape and not same_bits(ours, theirs):
            mixed = [theirs if one is ours else one for one in first.inputs.tensors]
            with contextlib.suppress(ReferenceFails):  # Then that input is anything but ignored.
                if len(unchanged(rerun(Values(first.inputs.layout, mixed)))) == len(outputs):
                    ignored.append(f"input {index}")
    if ignored:
        flaws["ignored_input"] = f"no output depends on {', '.join(ignored)}"
    for path, tensor in outputs.items():
        if share := tolerance.non_finite_share(tensor):
            flaws["not_finite"] = f"{share:.1%} of {path} is NaN or infinite"
        if _zeros_match(tensor):
            flaws["zeros_match"] = f"zeros match {path} under KernelBench's tolerance"
    for trial in trials.later_trials(reference.settings.trials):
        reference.varied(first.model, trial)
    shared: dict[Finding, Flaw] = {
        Finding.TIED_DRAWS: "tied_draws",
        Finding.TRIAL_LEFT_OUT: "trial_left_out",
        Finding.FIXED_INPUTS: "fixed_inputs",
    }
    return Audit(flaws=flaws | {shared[code]: seen for code, seen in reference.findings.items()})


def _zeros_match(tensor: Tensor) -> bool:
    base = 1e-2 if tensor.dtype in (torch.float16, torch.bfloat16) else 1e-4
    zeros = tensor.new_zeros(()).expand(tensor.shape)
    return tensor.numel() > 0 and tolerance.measure(zeros, tensor, Tolerance(base, base)).worst <= 1
