"""The candidate process: answers its owner's requests until the owner hangs up."""

import os
import sys
from collections.abc import Mapping

from harness import languages, patches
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
from harness.core.failure import Cause, Failure, Status
from harness.core.jobs import Source
from harness.core.records import Record
from harness.core.text import printable
from harness.device import Device, is_out_of_memory, open_device
from harness.languages.importing import watch_for_kernels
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
    if start.spares_cores:
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[len(cores) // 2 :])
    device = open_device(start.kind)
    activity = Activity(channel)
    if start.pretended_arch:
        patches.pretend_to_have(start.pretended_arch)
    extensions = Extensions(build, device, activity.watch)
    # With no GPU, a package that brings kernels would fail, or fall back to PyTorch and be timed.
    unrunnable = {} if start.kind.runs_cuda or start.pretended_arch else watch_for_kernels()
    channel.send(Done())

    request = channel.receive(LoadProblem)
    sources = {"problem": request.reference}
    try:
        problem = load_problem(request.reference, device)
    except BaseException as error:
        channel.send(Failed(failure=_failure(error, device, sources)))
        return
    input_bytes = weigh_inputs(problem) if request.weigh_inputs else 0
    channel.send(ProblemLoaded(numbers=numbers_of(problem), input_bytes=input_bytes))
    solution = Solution(problem, request.reference.text, device, extensions, activity, channel.lent)
    _serve(channel, solution, device, sources, unrunnable)


def _serve(
    channel: Channel,
    solution: Solution,
    device: Device,
    sources: dict[str, Source],
    unrunnable: Mapping[str, str],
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
            failure = _failure(error, device, sources)
            if isinstance(request, LoadSolution) and failure.status is Status.RUNTIME_ERROR:
                failure = failure.replace(cause=Cause.FAILS_TO_LOAD)
            reply = Failed(failure=failure)
        for package, language in unrunnable.items():
            seen = f"the {language} code in {package} needs a GPU"
            reply = Failed(failure=Failure(Cause.NEEDS_GPU, seen))
        if isinstance(reply, Returned | Failed) and (remark := device.remark()):
            reply = reply.replace(remark=remark)
        if os.getpid() != own_pid:  # The solution forked, and this is the copy.
            os._exit(0)
        # The judge's clock is running on a timed call, so there the check comes after the reply.
        is_timed = isinstance(request, Forward) and not request.watch
        replaced = replaced or (None if is_timed else tamper_check.replaced())
        if replaced:
            reply = Failed(failure=Failure(Cause.TAMPERING, f"it replaced {replaced}"))
        send(reply)
        replaced = tamper_check.replaced() if is_timed else None
        if isinstance(request, Forward) and request.l2 and not device.kind.is_host:
            channel.stay_awake()


def _failure(error: BaseException, device: Device, sources: Mapping[str, Source]) -> Failure:
    if isinstance(error, Failure):
        return error.replace(seen=printable(error.seen))
    if isinstance(error, NotPlain):
        return Failure(Cause.TAMPERING, f"its output is refused: {error}")
    failure = explain(error, sources)
    if device.lacks_gpu_for(error):
        return failure.within(Cause.NEEDS_GPU, "it needs a GPU")
    if isinstance(error, ModuleNotFoundError) and error.name in languages.OPTIONAL_PACKAGES:
        seen = f"it needs {error.name}, which is not installed"
        return Failure(Cause.NOT_INSTALLED, seen, failure.detail)
    if isinstance(error, ModuleNotFoundError) and "." not in str(error.name):
        failure = failure.remarking(_IMPORT_REMEDY)
    causes = {
        Cause.SYNTAX_ERROR: isinstance(error, SyntaxError),
        Cause.IMPORT_ERROR: isinstance(error, ImportError),
        Cause.COMPILER_ERROR: languages.is_compile_error(error),
        Cause.OUT_OF_MEMORY: is_out_of_memory(error),
    }
    return failure.replace(cause=next(filter(causes.get, causes), failure.cause))
