"""`harness.check`."""

import functools
import inspect
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

import torch

from harness.checking.repeating import call_text
from harness.checking.session import SESSIONS, Checked, Session
from harness.checking.sources import name_of, sources
from harness.core.errors import UserError
from harness.core.findings import Finding
from harness.core.records import Key
from harness.core.runs import RunInfo, differences
from harness.core.settings.config import load_config
from harness.core.settings.fields import Settings
from harness.core.settings.seeds import job_seed
from harness.feedback.text import omissions, refusals
from harness.problem.planning import JobPlan
from harness.problem.sizes import search
from harness.process.sandbox import means
from harness.report.gate import Rules, decide
from harness.results import Outcome, Result
from harness.runtime.formats.callables import IS_LOADING
from harness.schedule.opening import KeptQueue
from harness.store import Run, open_run

_DEFAULTS = {"portable": True, "timing": False}
_OF_THE_QUEUE = ("device", "cache", "jobs")
# Each is kept until the process ends, so that later checks find their processes warm.
_config, _queue = functools.cache(load_config), functools.cache(KeptQueue)


def check(
    kernel: Callable[..., Any],
    reference: Callable[..., Any],
    inputs: object,
    *,
    sizes: Mapping[str, Sequence[int] | int] | None = None,
    **settings: Any,
) -> Result:
    """Raises `AssertionError`, with the feedback, unless `kernel` is as right as `reference`.

    `inputs` is a tuple or a dict of example arguments, or a function of the `sizes` that returns
    one. `settings` are those of `Evaluator`, and `allow_unrun`, which accepts having no verdict.
    """
    __tracebackhide__ = True
    frame, session = inspect.currentframe(), SESSIONS[-1]
    assert frame and frame.f_back
    roles = {"kernel": kernel, "reference": reference, "inputs": inputs}
    options = _DEFAULTS | session.options | settings | {"sizes": sizes or {}}
    allow_unrun = options.pop("allow_unrun", False)
    try:
        outcome, run, seed = _judge(roles, options, frame.f_back, session)
        result = outcome.result
        complaint = "" if result.status.unrun and allow_unrun else _complaint(result, run, session)
    except UserError as error:
        raise UserError(str(error)) from None  # Without our frames.
    if session.test:
        remarks = [] if complaint else _remarks(result)
        session.checked.append(Checked(outcome.model_dump_json(), run.model_dump_json(), remarks))
    if complaint and result.status.is_verdict and not result.correct:
        repeated = {"sizes": _only(result.failing_sizes) or sizes, **settings, "seed": seed}
        complaint += f"\nTo see it again: {call_text(frame.f_back, roles, repeated)}"
    if complaint:
        raise AssertionError(complaint)
    return result


def _judge(
    roles: Mapping[str, Any], options: dict[str, Any], caller: FrameType, session: Session
) -> tuple[Outcome, RunInfo, int]:
    if IS_LOADING.get():
        raise UserError("harness.check runs while its module is imported: put it in a function")
    if torch.is_autocast_enabled("cuda") or torch.is_autocast_enabled("cpu"):
        raise UserError("autocast does not reach the kernel's process: enter it inside the kernel")
    config = _config(options.pop("config", None))
    queue = _queue(**{name: options.pop(name) for name in _OF_THE_QUEUE if name in options}).get()
    key = _key(roles["kernel"], caller, session)
    settings = config.for_solution(key).changed(options)
    _require_callable(roles, settings)
    means.require(settings)
    # Other checks' kernels may lie in the same module, so one that is not run says nothing.
    leave_out, seed = [*settings.leave_out, "kernel_use"], job_seed(settings.seed, key)
    is_timed = settings.timing and queue.hardware[0].kind.can_time
    nominal = (search.round_and_large if is_timed else search.modest)(search.space_of(settings))
    with tempfile.TemporaryDirectory(prefix="kernel-harness-check-") as folder:
        made = sources(roles, nominal, caller, Path(folder))
        readable = [*settings.sandbox_read, *made.readable]
        settings = settings.replace(leave_out=leave_out, seed=seed, sandbox_read=readable)
        job = JobPlan(key, made.problem, made.solution).read(settings)
        if not isinstance(job, Outcome):
            job = job.replace(is_check=True, needs_gpu=made.needs_gpu, family=made.family)
        future = queue.submit(job, threading.get_ident())
        try:
            outcome = future.result()
        finally:
            future.cancel()
    place = {"path": caller.f_code.co_filename, "reference_digest": made.reference_digest}
    described = config.as_json() | {name: options[name] for name in _DEFAULTS}
    run = RunInfo.starting(described, queue.hardware, queue.versions)
    return outcome.replace(result=outcome.result.replace(**place)), run, seed


def _key(kernel: object, caller: FrameType, session: Session) -> Key:
    """A test's later checks are numbered, so that each is known again in another run."""
    name, number = name_of(kernel) or "kernel", next(session.numbers) if session.test else 1
    return Key(session.test or caller.f_code.co_name, name + f"#{number}" * (number > 1))


def _require_callable(roles: Mapping[str, Any], settings: Settings) -> None:
    for role in ("kernel", "reference"):
        if not callable(roles[role]):
            raise UserError(f"the {role} must be callable, not a {type(roles[role]).__name__}")
    if not callable(roles["inputs"]):
        if settings.sizes:
            raise UserError("with sizes, inputs must be a function of them")
        return
    try:
        inspect.signature(roles["inputs"]).bind(**settings.sizes)
    except TypeError as error:
        raise UserError(f"inputs is called with the sizes, by name: {error}") from None


def _complaint(result: Result, run: RunInfo, session: Session) -> str:
    if result.status.unrun:
        return f"no verdict: {result.reason}\nTo accept that, pass allow_unrun=True."
    if not result.correct:
        return result.without_seed().feedback
    if not session.against:
        return ""
    earlier = _earlier(session.against)
    if unlike := [str(one) for one in differences(earlier.info, run) if one.bars_ranking]:
        raise UserError(f"{session.against} cannot be compared with this run: {'; '.join(unlike)}")
    before = earlier.results.get(result.key)
    rules = Rules(
        against={result.key: before} if before else {},
        max_slowdown_percent=session.max_slowdown_percent,
    )
    return "".join(one.message for one in decide([result], rules).failures)


@functools.cache
def _earlier(folder: Path) -> Run:
    return open_run(folder)


def _remarks(result: Result) -> list[str]:
    if result.status.unrun:
        return [f"No verdict: {result.reason}"]
    remarks = [result.feedback.partition("\n")[0]] if result.passed else []
    remarks += ["Only PyTorch's own kernels ran."] * (Finding.NO_CUSTOM_KERNEL in result.findings)
    return [*remarks, *refusals(result), *omissions(result)]


def _only(sizes: Mapping[str, int]) -> dict[str, list[int]]:
    return {name: [size] for name, size in sizes.items()}
