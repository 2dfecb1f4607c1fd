"""The candidate process: answers its owner's requests until the owner hangs up."""

import os
import re
import sys
from collections.abc import Mapping

import torch

from harness import languages
from harness.build.spec import BuildSpec
from harness.candidate.activity import Activity
from harness.candidate.problem import load_problem, weigh_inputs
from harness.candidate.protocol import (
    Done,
    Failed,
    Forward,
    LoadProblem,
    LoadSolution,
    ProblemLoaded,
    Returned,
    Start,
)
from harness.candidate.solution import REQUESTS, Solution
from harness.candidate.tamper import TamperCheck
from harness.core.jobs import Source
from harness.core.records import Failure, Record, Status
from harness.core.text import printable
from harness.device import Device, is_out_of_memory, open_device
from harness.problem.loading import explain, numbers_of
from harness.process.channel import Channel
from harness.runtime.extensions import Extensions
from harness.runtime.protocol import BuildReply, BuildRequest
from harness.runtime.tensors.values import NotPlain

_IMPORT_REMEDY = "if it is your own, put it beside the solution or on PYTHONPATH"


def main(channel: Channel) -> None:
    def build(spec: BuildSpec) -> BuildReply:
        channel.send(BuildRequest(spec=spec))
        reply = channel.receive(BuildReply)
        activity.build_logs.append(reply.build.log)
        return reply

    start = channel.receive(Start)
    device = open_device(start.kind, reverse_threads=start.reverse_threads)
    activity = Activity(channel)
    if start.pretended_arch:
        _pretend_to_have(start.pretended_arch)
    extensions = Extensions(build, device, activity.watch)
    channel.send(Done())

    request = channel.receive(LoadProblem)
    sources = {"problem": request.reference}
    try:
        problem = load_problem(request.reference, device)
    except BaseException as error:
        channel.send(_failure(error, device, sources))
        return
    input_bytes = weigh_inputs(problem) if request.weigh_inputs else 0
    channel.send(ProblemLoaded(numbers=numbers_of(problem), input_bytes=input_bytes))
    solution = Solution(problem, request.reference.text, device, extensions, activity, channel.lent)
    _serve(channel, solution, device, sources)


def _serve(
    channel: Channel, solution: Solution, device: Device, sources: dict[str, Source]
) -> None:
    tamper_check = TamperCheck(sys.modules[__name__], device, channel, solution)
    own_pid, send, replaced = os.getpid(), channel.send, None
    while True:
        request: Record = channel.receive(*REQUESTS)
        if isinstance(request, LoadSolution):
            sources["solution"] = request.solution
        try:
            reply = solution.answer(request)
        except BaseException as error:
            reply = _failure(error, device, sources)
        if isinstance(reply, Returned | Failed) and (findings := device.findings()):
            reply = reply.replace(findings=findings)
        if os.getpid() != own_pid:  # The solution forked, and this is the copy.
            os._exit(0)
        # The judge's clock is running on a timed call, so there the check comes after the reply.
        is_timed = isinstance(request, Forward) and not request.watch
        replaced = replaced or (None if is_timed else tamper_check.replaced())
        send(
            Failed(status=Status.REJECTED, reason=f"it replaced {replaced}") if replaced else reply
        )
        replaced = tamper_check.replaced() if is_timed else None


def _pretend_to_have(arch: str) -> None:
    major, minor = map(int, re.findall(r"\d+", arch)[:2])
    torch.cuda.is_available = lambda: True
    torch.cuda.get_device_capability = lambda device=None: (major, minor)


def _failure(error: BaseException, device: Device, sources: Mapping[str, Source]) -> Failed:
    if isinstance(error, Failure):
        return Failed(status=error.status, reason=printable(error.reason))
    if isinstance(error, NotPlain):
        return Failed(status=Status.REJECTED, reason=f"its output is refused: {error}")
    reason, detail = explain(error, sources)
    if device.lacks_gpu_for(error):
        status, reason = Status.SKIPPED, f"it needs a GPU: {reason}"
    elif isinstance(error, ModuleNotFoundError) and error.name in languages.OPTIONAL_PACKAGES:
        status, reason = Status.SKIPPED, f"it needs {error.name}, which is not installed"
    elif isinstance(error, ModuleNotFoundError) and "." not in str(error.name):
        status, reason = Status.BUILD_ERROR, f"{reason}; {_IMPORT_REMEDY}"
    elif isinstance(error, SyntaxError | ImportError) or languages.is_compile_error(error):
        status = Status.BUILD_ERROR
    else:
        status = Status.OUT_OF_MEMORY if is_out_of_memory(error) else Status.RUNTIME_ERROR
    return Failed(status=status, reason=reason, detail=detail)
