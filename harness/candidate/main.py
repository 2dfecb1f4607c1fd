"""The candidate process: answers its owner's requests until the owner hangs up."""

import os
from collections.abc import Mapping

from harness import languages
from harness.candidate.extensions import Extensions
from harness.candidate.protocol import Construct, Failed, Forward, Load, Start, Started
from harness.candidate.solution import Solution
from harness.candidate.tamper import TamperCheck
from harness.core.jobs import Source
from harness.core.records import Failure, Record, Status
from harness.core.text import printable
from harness.device import Device, is_out_of_memory, open_device
from harness.problem.loading import explain
from harness.process.channel import Channel
from harness.runtime.values import NotPlain


def main(channel: Channel) -> None:
    gpu = channel.receive(Start).gpu
    device = open_device(gpu)
    extensions = Extensions(channel, gpu)
    channel.send(Started())
    load = channel.receive(Load)
    solution = Solution(load, device, extensions)
    tamper_check = TamperCheck(device, channel, solution)
    own_pid, send = os.getpid(), channel.send
    request: Record = load
    while True:
        reply: Record
        try:
            if isinstance(request, Forward):
                reply = solution.forward(request)
            elif isinstance(request, Construct):
                reply = solution.construct(request)
            else:
                reply = solution.load()
        except BaseException as error:
            reply = _failure(error, device, {"problem": load.reference, "solution": load.solution})
        if os.getpid() != own_pid:  # The solution forked, and this is the copy.
            os._exit(0)
        if name := tamper_check.replaced():
            reply = Failed(status=Status.REJECTED, reason=f"it replaced {name}")
        send(reply)
        request = channel.receive(Construct, Forward)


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
    elif isinstance(error, SyntaxError | ImportError) or languages.is_compile_error(error):
        status = Status.BUILD_ERROR
    else:
        status = Status.OUT_OF_MEMORY if is_out_of_memory(error) else Status.RUNTIME_ERROR
    return Failed(status=status, reason=reason, detail=detail)
