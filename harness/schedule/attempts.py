"""Whether a job is examined again, and in what form. docs/architecture.md has this as a table."""

from collections.abc import Callable, Sequence

from harness import languages
from harness.core.failure import Cause, Status
from harness.core.hardware import DeviceKind
from harness.core.jobs import Job
from harness.judge.history import HIDDEN_BY_A_CARD, Attempt, Form
from harness.judge.protocol import SECOND_OPINIONS
from harness.judge.verdict import deciding
from harness.languages.extensions import CUDA
from harness.problem.sizes import search
from harness.problem.sizes.nominal import nominal_sizes, numbers_in
from harness.problem.sizes.shrinking import COMFORTABLE_WORK, SMALL_WORK, Shrink, Shrunk
from harness.problem.split import parse

Sizer = Callable[[Shrink], Shrunk]

MOST_FAULTS = 3
"""After this many faults of the machine, a job ends as a `harness_error`."""
MOST_WORKERS = 5
"""A job that finds this many devices or nodes down is not given to another."""

_LACKS_A_GPU = (Cause.NEEDS_GPU, Cause.NOT_RUN, Cause.NO_COMPILER)
_MAY_COME_OF_CROWDING = (
    Cause.OUT_OF_MEMORY,
    Cause.REFERENCE_TOO_LARGE,
    Cause.KILLED,
    Cause.CARD_BUSY,
    Cause.FORGED_TIME,
)
# Running out of time is in doubt if neighbours ran beside the job for this share of its limit.
_DOUBTFUL_SHARE = 0.1
_PATIENCE_S, _DRY_PATIENCE_S = 30, 15
# A solution may do far more work than its reference, as where each thread sums a whole row.
_FAR_SMALLER = 30
# A lead is followed up with this many times the work, unless that is more than 2 GB of float32.
_LARGER, _LARGER_IF_SLOW, _MOST_WORK = 20, 4, 5_000_000_000
# Smaller numbers are all over any source, and say nothing about what it relies on.
_LEAST_TELLING = 5


def next_attempt(job: Job, history: Sequence[Attempt], sizer: Sizer) -> Form | None:
    """None once the history is enough for a verdict."""
    may_emulate = job.settings.emulate and job.kind is DeviceKind.CPU
    if not history:
        emulated = may_emulate and (job.needs_gpu or _plainly_needs_gpu(job))
        return _first(job, DeviceKind.EMULATED if emulated else job.kind, sizer)
    last = history[-1]
    form, cause = last.form, last.examined.failure and last.examined.failure.cause
    if form.is_probe:
        is_lead = cause in HIDDEN_BY_A_CARD and form.shrunk.sizes
        return form.replace(shrunk=Shrunk()) if is_lead else None
    if form.is_dry:
        is_first_to_fail = last.accuses and not history[-2].form.is_dry
        return form.replace(shrunk=deciding(history).form.shrunk) if is_first_to_fail else None
    if form.whole:
        if form.sizing != "larger" and last.accuses and (again := _larger(job, form, sizer)):
            return again
        return None if last.may_decide else _at_declared_sizes(job, history, sizer)
    if last.lost_in and (again := _after_losing_a_judge(history)):
        return again
    if not form.alone and _may_come_of_crowding(job, last):
        return form.replace(alone=True)
    if may_emulate and form.kind is DeviceKind.CPU and cause in _LACKS_A_GPU:
        return _first(job, DeviceKind.EMULATED, sizer)
    if form.patience_s and cause is Cause.TIME_LIMIT:
        smaller = _shrunk(job, sizer, form.shrunk.work // _FAR_SMALLER, comfortable=0)
        return form.replace(sizing="smaller", patience_s=None, **smaller)
    if form.sizing != "larger" and last.is_only_a_lead:
        return _larger(job, form, sizer)
    if form.kind is DeviceKind.CUDA and not cause and _may_hide_a_race(job, last):
        return first_probe(job, sizer)
    has_right_kernels = last.examined.called and not cause
    is_partial = form.shrunk.sizes or job.settings.sizes
    if form.kind is DeviceKind.EMULATED and has_right_kernels and is_partial:
        return _at_declared_sizes(job, history, sizer)
    return None


def _at_declared_sizes(job: Job, history: Sequence[Attempt], sizer: Sizer) -> Form:
    """Each reduced size is whole in one attempt, if that fits. Then all are, in a dry run.

    There each searched size has its largest value.
    """
    right, nominal = deciding(history).form, nominal_sizes(job.reference.text)
    patience_s = min(_PATIENCE_S, job.settings.timeout_s)
    form = Form(kind=right.kind, alone=right.alone, avoid=right.avoid, patience_s=patience_s)
    is_slow = any(one.form.sizing == "smaller" for one in history)
    tried = {name for one in history for name in one.form.whole}
    for name in () if is_slow else right.shrunk.sizes:
        if name not in tried:
            equal = [other for other in right.shrunk.sizes if nominal[other] == nominal[name]]
            whole = form.replace(whole=equal, **_shrunk(job, sizer, SMALL_WORK, 0, equal))
            if 0 < whole.shrunk.work <= COMFORTABLE_WORK:
                return whole
            tried.update(equal)
    return form.replace(
        is_dry=True,
        shrunk=Shrunk(sizes=search.largest(search.space_of(job.settings))),
        patience_s=min(_DRY_PATIENCE_S, job.settings.timeout_s),
    )


def first_probe(job: Job, sizer: Sizer) -> Form:
    """It keeps the last size whole if it can, since a block's threads mostly work along that."""
    form = Form(kind=DeviceKind.EMULATED, is_probe=True, patience_s=_PATIENCE_S)
    last = list(nominal_sizes(job.reference.text))[-1:]
    whole = form.replace(**_shrunk(job, sizer, SMALL_WORK, SMALL_WORK, last))
    if whole.shrunk.work <= SMALL_WORK:
        return whole
    return form.replace(**_shrunk(job, sizer, SMALL_WORK, SMALL_WORK))


def _may_hide_a_race(job: Job, attempt: Attempt) -> bool:
    """Triton orders the threads of a block itself, and has no arrays of its own to overrun."""
    return CUDA.name in attempt.examined.called and job.may_be_probed


def _first(job: Job, kind: DeviceKind, sizer: Sizer) -> Form:
    # Timing on the CPU needs every core quiet.
    form = Form(kind=kind, alone=kind.is_host and job.replace(kind=kind).is_timed)
    if kind is DeviceKind.EMULATED or job.settings.shrink:
        form = form.replace(**_shrunk(job, sizer, SMALL_WORK, COMFORTABLE_WORK))
    may_hurry = kind is DeviceKind.EMULATED and 0 < form.shrunk.work <= COMFORTABLE_WORK
    return form.replace(patience_s=min(_PATIENCE_S, job.settings.timeout_s)) if may_hurry else form


def _after_losing_a_judge(history: Sequence[Attempt]) -> Form | None:
    last = history[-1]
    step, form = last.lost_in, last.form.replace(new_judge=True)
    assert step and last.examined.failure
    cause = last.examined.failure.cause
    if cause is Cause.REFERENCE_FAILS and step.optional and step.optional not in form.avoid:
        return form.replace(avoid=[*form.avoid, step.optional])
    if cause.status is Status.WRONG:
        return None
    if not last.had_new_judge:  # An earlier job may have spoiled it.
        return form
    faults = sum(one.had_new_judge and _is_machine_fault(one) for one in history)
    return form if _is_machine_fault(last) and faults < MOST_FAULTS else None


def _is_machine_fault(attempt: Attempt) -> bool:
    failure = attempt.examined.failure
    return failure is not None and failure.cause is Cause.MACHINE_FAULT


def _may_come_of_crowding(job: Job, attempt: Attempt) -> bool:
    examined = attempt.examined
    left_out = examined.left_out if not attempt.had_all_memory else {}
    short = {name for name, why in left_out.items() if why == "memory"}
    if not (failure := examined.failure):
        return bool(short)
    if failure.cause is Cause.WRONG_VALUES:  # The reference may yet prove the inexact side.
        return not short.isdisjoint(SECOND_OPINIONS)
    if failure.status in (Status.TIMEOUT, Status.PROBLEM_ERROR):
        limit_s = attempt.form.patience_s or job.settings.timeout_s
        is_slowed = attempt.beside_others_s > _DOUBTFUL_SHARE * limit_s
        return failure.cause in _MAY_COME_OF_CROWDING or (is_slowed and not attempt.form.patience_s)
    may_be_an_allocation = failure.status is Status.RUNTIME_ERROR and examined.was_card_full
    return failure.cause in _MAY_COME_OF_CROWDING or may_be_an_allocation


def _larger(job: Job, form: Form, sizer: Sizer) -> Form | None:
    """It keeps the sizes that the solution spells out, and derived ones too if that fits."""
    numbers = _spelled_out(job)
    keep = [name for name, size in nominal_sizes(job.reference.text).items() if size in numbers]
    keep += [name for name in form.whole if name not in keep]
    work = _LARGER_IF_SLOW * form.shrunk.work if form.sizing == "smaller" else _LARGER * SMALL_WORK
    for derived in dict.fromkeys([frozenset(numbers), frozenset[int]()]):
        sized = _shrunk(job, sizer, work, 0, keep, derived)
        again = form.replace(sizing="larger", patience_s=None, **sized)
        if again.shrunk.work <= _MOST_WORK:
            return again if again.shrunk.sizes != form.shrunk.sizes else None
    return None


def _shrunk(
    job: Job,
    sizer: Sizer,
    work: int,
    comfortable: int,
    keep: Sequence[str] = (),
    derived: frozenset[int] = frozenset(),
) -> dict[str, object]:
    space = search.space_of(job.settings)
    keep = [*keep, *(name for name, values in space.items() if len(values) == 1)]
    request = Shrink(reference=job.reference, budget=work, keep=keep, comfortable=comfortable)
    shrunk = sizer(request.replace(dimensions=sorted(derived)))
    allowed = {n: search.at_most(space[n], one) for n, one in shrunk.sizes.items() if n in space}
    shrunk = shrunk.replace(sizes=shrunk.sizes | allowed)
    return {"shrunk": shrunk, "relies_on": max(_spelled_out(job) & shrunk.lost, default=0)}


def _spelled_out(job: Job) -> set[int]:
    return {one for one in numbers_in(job.solution, job.reference) if one >= _LEAST_TELLING}


def _plainly_needs_gpu(job: Job) -> bool:
    """This spares a run on the CPU, which would construct the reference at its full size."""
    try:
        return any(one.needs_cuda for one in languages.used_in(parse(job.solution.text)))
    except SyntaxError:
        return False
