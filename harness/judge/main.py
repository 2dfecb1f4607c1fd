"""The judge process: answers the scheduler's requests for one problem."""

import gc
import os
import traceback

from harness.core.errors import MachineFault
from harness.core.records import Failure, Record
from harness.judge.audit import audit
from harness.judge.context import Context
from harness.judge.examination import judge
from harness.judge.protocol import Audit, JudgeLost, JudgeRequest, OpenProblem, Ready
from harness.judge.reference.model import DeviceLost
from harness.process.channel import Channel, Closed
from harness.process.worker import Spawner


def main(channel: Channel, spawner: Spawner) -> None:
    opened = channel.receive(OpenProblem)
    os.environ.update(opened.environment)
    try:
        context = Context(opened, spawner, channel.send)
        while True:
            context.device.synchronize()
            channel.send(Ready())
            channel.send(_answer(channel.receive(JudgeRequest), context))
            gc.collect()
            context.device.trim(always=True)
    except Closed:
        raise
    except DeviceLost as error:
        channel.send(JudgeLost(reason=str(error), by_reference=True))
    except MachineFault as error:
        channel.send(JudgeLost(reason=str(error), by_reference=False))
    except Exception as error:
        traceback.print_exc()
        channel.send(JudgeLost(reason=f"{type(error).__name__}: {error}", by_reference=False))


def _answer(request: JudgeRequest, context: Context) -> Record:
    context.avoid.update(request.avoid)
    if request.task:
        return judge(request.task, context)
    try:
        return audit(context.reference)
    except Failure as failure:
        return Audit(flaws={"fails": failure.reason})
    except MemoryError:
        return Audit(flaws={"fails": "the reference and its inputs do not fit in memory"})
