"""The judge process: answers the scheduler's requests for one problem."""

import gc
import os
import traceback

from harness.errors import MachineFault
from harness.judge.audit import audit
from harness.judge.context import Context
from harness.judge.protocol import Audit, Judge, Lost, Open, Ready
from harness.judge.reference import DeviceLost
from harness.judge.verdict import judge
from harness.process.channel import Channel, Closed
from harness.process.worker import Spawner
from harness.records import Record, Verdict


def main(channel: Channel, spawner: Spawner) -> None:
    opened = channel.receive(Open)
    os.environ.update(opened.environment)
    try:
        context = Context(opened, spawner, channel.send)
        while True:
            context.device.synchronize()
            channel.send(Ready())
            channel.send(_answer(channel.receive(Judge), context))
            gc.collect()
            context.device.trim(always=True)
    except Closed:
        raise
    except DeviceLost as error:
        channel.send(Lost(reason=str(error), by_reference=True))
    except MachineFault as error:
        channel.send(Lost(reason=str(error), by_reference=False))
    except Exception as error:
        traceback.print_exc()
        channel.send(Lost(reason=f"{type(error).__name__}: {error}", by_reference=False))


def _answer(request: Judge, context: Context) -> Record:
    context.avoid.update(request.avoid)
    if request.task:
        return judge(request.task, context)
    try:
        return audit(context.reference)
    except Verdict as verdict:
        return Audit(flaws={"fails": verdict.reason})
    except MemoryError:
        return Audit(flaws={"fails": "the reference and its inputs do not fit in memory"})
