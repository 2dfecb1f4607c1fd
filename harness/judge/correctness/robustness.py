"""Trials beyond the problem's own distribution: negated, rescaled, and with perturbed weights."""

import functools

from harness.core.records import Failure, Status
from harness.judge.correctness import tolerance
from harness.judge.correctness.checker import Checker
from harness.judge.pair import Pair, Wrong
from harness.judge.reference import trials
from harness.judge.reference.model import Expected, ReferenceFails
from harness.judge.reference.trials import Trial
from harness.runtime.perturbing import Constant, constants


def non_finite_share(answer: Expected) -> float:
    return max(map(tolerance.non_finite_share, answer.call.produced.values()), default=0)


def find_fragility(pair: Pair, usual_non_finite: float) -> str | None:
    """The first failure, if any. A crash counts, so nothing else may need the candidate later."""
    for trial in (trials.NEGATED, trials.RESCALED, trials.PERTURBED):
        attempt = functools.partial(_attempt, pair, trial, usual_non_finite)
        try:
            if trial is not trials.PERTURBED:
                attempt()
            elif chosen := _constants_to_perturb(pair):
                pair.construct(pair.matching, chosen)
                pair.match_weights(attempt, chosen)
        except Wrong as wrong:
            if not wrong.undecided:
                return wrong.reason
        except Failure as failure:
            if failure.status is Status.REJECTED:
                raise
            if failure.status in (Status.RUNTIME_ERROR, Status.TIMEOUT, Status.SKIPPED):
                return f"{trial.name}: {failure.reason}"
        except MemoryError:  # Changed inputs are one more copy, and may not fit.
            continue
    return None


def _constants_to_perturb(pair: Pair) -> list[Constant]:
    """Equal ones get different noise only where names say which is which."""
    found = constants(pair.reference.fresh())
    return found if pair.keeps_names else sorted(set(found))


def _attempt(pair: Pair, trial: Trial, usual_non_finite: float) -> None:
    reference = pair.reference
    try:
        answer = reference.attempt(pair.model, trial)
    except ReferenceFails:
        return
    if non_finite_share(answer) <= 1.5 * usual_non_finite:  # Otherwise it left the domain.
        pair.check(answer, Checker(reference.settings))
