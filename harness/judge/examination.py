"""The order in which a solution is examined. A new check is one more step in `_phases`."""

from collections.abc import Generator

from harness.core.findings import Finding
from harness.core.records import Failure, Status
from harness.core.text import duration
from harness.device import is_out_of_memory
from harness.judge.context import Context
from harness.judge.correctness import trials
from harness.judge.correctness.own_code import check_own_code
from harness.judge.correctness.robustness import check_robustness
from harness.judge.correctness.sanitizer import sanitize
from harness.judge.correctness.state import check_state
from harness.judge.correctness.variation import check_variation
from harness.judge.diagnosis.postmortem import investigate
from harness.judge.footprint import reserve_memory
from harness.judge.outcome import Doubtful, Evidence, Measurements, conclude
from harness.judge.pair import Pair, Wrong
from harness.judge.profiling.counters import add_counters
from harness.judge.protocol import Judged
from harness.judge.reference.trials import Trial, later_trials
from harness.judge.solution import loading
from harness.judge.solution.client import Candidate
from harness.judge.timing.measure import measure
from harness.judge.timing.profile import profile

# With less of the card free than this, a failure may be an allocation that nobody checked.
_CROWDED_SHARE = 0.05


def examine(context: Context, candidate: Candidate) -> Judged:
    pair, evidence = Pair(context, candidate), Evidence()
    ending: Failure | Measurements | None
    doubtful = False
    phases = _phases(context, pair)
    try:
        while True:
            evidence |= next(phases)
    except StopIteration as end:
        ending = end.value
    except Exception as error:
        failure = _as_failure(error, context, candidate)
        evidence |= failure.evidence if isinstance(failure, Wrong) else Evidence()
        doubtful = (
            isinstance(failure, Doubtful)
            or failure.status is Status.OUT_OF_MEMORY
            or candidate.was_killed
        )
        context.steps.ran_out_of_memory |= context.device.free_share() < _CROWDED_SHARE
        ending = loading.root_cause(failure, candidate.builds.values(), context.job.kind)
    if isinstance(ending, Failure):
        investigate(pair, ending)
    candidate.stop()
    pair.transport.release()
    outcome = conclude(context.job, context.setup.hardware, candidate, evidence, ending)
    return Judged(
        outcome=outcome, doubtful=doubtful, short_of_memory=context.steps.ran_out_of_memory
    )


def _phases(context: Context, pair: Pair) -> Generator[Evidence, None, Measurements | None]:
    """Yields what each phase saw, so that it is kept if a later one raises `Failure`."""
    job, settings, candidate = context.job, context.settings, pair.candidate
    problem = loading.load_problem(candidate, job)
    with loading.blaming_the_environment(job, problem.numbers, context.problem.numbers):
        yield loading.load_solution(candidate, job)
        loading.require_runnable(candidate, job, called=False)
        pair.construct("seed")
        loading.require_runnable(candidate, job, called=False)
        reserve_memory(context)
        with context.link.using("shared"):
            first, weights = pair.match_weights(lambda: trials.first_trial(pair))
            yield first.evidence | weights
            later = trials.LaterTrials(Evidence(), None, later_trials(settings.trials))
            if not (first.looks_slow and context.job.is_timed):
                needed = (
                    later.postponed[:1] if _samples_will_do(context, first) else later.postponed
                )
                later = trials.run_trials(pair, first.checker, needed, may_postpone=True)
                yield later.evidence
            if job.kind.can_time and not job.is_timed:
                later = trials.go_on_unguarded(pair, first.checker, later)
                yield later.evidence
            yield check_variation(context)

    last, too_slow, timed = later.returned or first.returned, bool(later.postponed), None
    traffic = last.traffic
    if context.job.is_timed:
        timed = measure(pair, first.checker)
        last, too_slow = timed.profiled, timed.too_slow
        yield timed.evidence

    with context.link.using("shared"):
        if not timed and job.kind.can_time:
            profiled = profile(pair, first.checker)
            last = profiled.returned
            yield profiled.evidence
        left = list(later.postponed)
        if too_slow:
            yield Evidence({Finding.FEW_CALLS: f"one call takes {duration(last.ms)}"})
            varies = left and context.problem.popcorn.is_used
            left = [Trial("trial 3", "awkward")] if varies else []
        yield trials.run_trials(pair, first.checker, left, may_postpone=False).evidence
        yield check_own_code(
            last,
            traffic,
            candidate.builds.values(),
            settings,
            timed.bytes_per_ms if timed else None,
        )
        yield check_state(pair)
        if settings.extra_trials:
            yield check_robustness(pair, first.non_finite_share, in_one_call=too_slow)

    if settings.sanitize:
        candidate.stop()
        yield sanitize(pair, last.profile.kernels if last.profile else [])
    if timed and settings.ncu:
        candidate.stop()
        counted, evidence = add_counters(context, pair.matching, timed.measurements.profile)
        yield evidence
        return timed.measurements.replace(profile=counted)
    return timed.measurements if timed else None


def _samples_will_do(context: Context, first: trials.FirstTrial) -> bool:
    """Where the shape is fixed, the timed calls can stand in for costly trials."""
    settings = context.settings
    same_shape = context.job.is_timed and not context.problem.popcorn.is_used
    return same_shape and settings.slow_budget_s is not None and first.is_costly


def _as_failure(error: Exception, context: Context, candidate: Candidate) -> Failure:
    """If the judge runs out of memory, only a solution that holds most of it is to blame."""
    if isinstance(error, Failure):
        return error
    if not is_out_of_memory(error):
        raise error
    before = context.device.free_share()
    candidate.stop()
    if (held := context.device.free_share() - before) > 0.5:
        reason = f"it holds {held:.0%} of the GPU's memory, and leaves the reference too little"
        return Failure(Status.OUT_OF_MEMORY, reason)
    return Doubtful(Status.PROBLEM_ERROR, "the reference and its inputs do not fit in memory")
