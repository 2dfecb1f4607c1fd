"""Decides whether a result with no verdict is really the machine's or the problem's fault.

An answer can make the judge fail, as by taking all the memory, or can ask for a package that is not
there. If that spared it the penalty, a model would learn to do it. So a harmless answer in the same
languages is judged too, as a control.
"""

import asyncio
from typing import Protocol

from harness.core.errors import MachineFault
from harness.core.records import Result, Status
from harness.problem.completion import Completion, final_code
from harness.reward.scoring import FAULTS

# The answer is judged at most twice, and the control once.
_ANSWER_SHARE, _CONTROL_SHARE = 0.4, 0.2
_EXTENSION = "from torch.utils.cpp_extension import load_inline\nload_inline"
# The least use of each language that a judge should have, by a word that such code holds. Other
# languages are left out: importing one that is not installed must not be a way out of the penalty.
_LEAST_USES = {
    "cpp_extension": f"{_EXTENSION}('control', 'void f() {{}}', functions=['f'])\n",
    "__global__": f"{_EXTENSION}('on_gpu', 'void f() {{}}', '__global__ void g() {{}}', "
    "functions=['f'])\n",
    "triton": "import triton\n@triton.jit\ndef control(): pass\n",
}


class Ask(Protocol):
    async def __call__(self, solution: Completion, *, anew: bool) -> Result:
        """With `anew`, a server's stored result will not do."""


async def settle(ask: Ask, answer: Completion, wait_s: float) -> Result:
    """The answer's result. If it is to blame for a fault, that becomes a `runtime_error`."""

    async def judged(solution: Completion, share: float) -> Result:
        try:
            return await asyncio.wait_for(ask(solution, anew=solution != answer), share * wait_s)
        except asyncio.TimeoutError:
            return _fault(f"no result within {share * wait_s:g} s")

    try:
        result = await judged(answer, _ANSWER_SHARE)
        if _has_verdict(result) or not _ran_through(await judged(_control(answer), _CONTROL_SHARE)):
            return result
        result = await judged(answer, _ANSWER_SHARE)  # The fault may have passed by now.
    except MachineFault as error:
        return _fault(str(error))
    if _has_verdict(result):
        return result
    reason = f"only this solution cannot be judged here: {result.reason}"
    return result.replace(status=Status.RUNTIME_ERROR, reason=reason)


def _has_verdict(result: Result) -> bool:
    return not (result.status in FAULTS or result.status.unrun)


def _ran_through(control: Result) -> bool:
    """It calls no kernel, so it may be rejected. Any other failure is not the answer's doing."""
    return control.correct or control.status is Status.REJECTED


def _control(answer: Completion) -> Completion:
    code = final_code(answer.text) or ""
    uses = "".join(use for word, use in _LEAST_USES.items() if word in code)
    return Completion(f"{uses}ModelNew = Model\n")


def _fault(reason: str) -> Result:
    return Result(problem="", solution="", status=Status.HARNESS_ERROR, reason=reason)
