"""The reference and a solution, called in step on the same inputs."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import TypeVar, get_args

from torch import Tensor

from harness.candidate.protocol import (
    Construct,
    Constructed,
    Done,
    Forward,
    Install,
    Returned,
    Watch,
)
from harness.core.facts import WeightMatching
from harness.core.failure import Failure
from harness.core.findings import Finding
from harness.judge.answer import Answer
from harness.judge.comparison.checker import Checker, Mismatch
from harness.judge.context import Context, start_candidate
from harness.judge.diagnosis.history import Called
from harness.judge.diagnosis.saving import snapshot
from harness.judge.outcome import Evidence
from harness.judge.plan import Cost
from harness.judge.protocol import Step
from harness.judge.reference.model import Expected
from harness.judge.solution import loading
from harness.judge.solution.client import Candidate
from harness.judge.solution.transport import Transport
from harness.judge.solution.watchdog import Watchdog
from harness.judge.wrong import Wrong
from harness.problem.sizes.search import label
from harness.runtime.protocol import Blank, Constant
from harness.runtime.tensors.arguments import Arguments
from harness.runtime.tensors.values import Parts, Values, packed_bytes, same_bits
from harness.runtime.weights import is_constant, trained, weights

Checks = TypeVar("Checks")

_MATCHINGS: tuple[WeightMatching, ...] = get_args(WeightMatching)
_COMPARISON_S = 600


def _copied(constructed: Constructed) -> Evidence:
    differed = f"{len(constructed.copied)} tensors differed after construction"
    return Evidence({Finding.WEIGHTS_COPIED: differed} if constructed.copied else {})


def _called(expected: Expected) -> Called:
    return Called(expected.trial, [list(tensor.shape) for tensor in expected.inputs.tensors])


class Pair:
    def __init__(self, context: Context, candidate: Candidate) -> None:
        self.context, self.candidate = context, candidate
        self.transport = Transport(context.device, candidate)
        self.matching: WeightMatching = "seed"
        self.keeps_names = False
        """Whether each of the solution's parameters is named as one of the reference's."""
        self.passed: list[Called] = []
        self.unfinished: Called | None = None
        """The latest call, unless it has passed."""
        self.latest_ms = 0.0
        self.called: list[str] = []
        """Its extensions and languages that any call so far has used."""
        self.costs: dict[str, Cost] = {}
        """For each of the sizes at which it has been called, by its label."""
        self._blank: Mapping[str, Blank] = {}
        self._watchdog = Watchdog(context, candidate)

    def begin(self) -> Evidence:
        """Constructs both sides. Weights that the solution only declares are filled at once."""
        blank = set(self.construct("seed").blank)
        theirs = weights(self.model)
        if not any(name in theirs and not is_constant(theirs[name]) for name in blank):
            return Evidence()
        self.matching = "name"
        return _copied(self.construct("name"))

    def move_to(self, point: Mapping[str, int]) -> None:
        """Constructs both sides at other sizes."""
        self.context = self.context.at(point)
        self.model = self.context.reference.fresh()  # First, since it may refuse these sizes.
        self.construct(self.matching)

    def construct(
        self, matching: WeightMatching, perturbed: Sequence[Constant] = (), *, trains: bool = False
    ) -> Constructed:
        """Starts both sides afresh, at once. Constructors work on the host, and hold no device."""
        reference, self.unfinished = self.context.reference, None

        def ours() -> None:
            self.model = reference.construct(perturbed) if perturbed else reference.fresh()

        with self.context.link.using("none"):
            sizes, seed = dict(self.context.point), reference.weights_seed
            theirs = Construct(seed=seed, sizes=sizes, perturbed=list(perturbed))
            self.candidate.ask(theirs, Done, meanwhile=ours)
            request = Install(training=None if self.context.job.is_check else self.model.training)
            if matching != "seed":
                reference.materialise(self.model)
                request = request.replace(kept=self._kept(), matching=matching)
            wanted = list(trained(self.model)) if trains or self.context.settings.backward else []
            if wanted or matching != "seed":
                values = Values.of(weights(self.model, in_creation_order=matching != "name"))
                request = request.replace(weights=self.transport.share(values), trained=wanted)
            constructed = self.candidate.ask(request, Constructed)
        self.keeps_names = set(constructed.parameters) <= set(dict(self.model.named_parameters()))
        self._blank = self._blank if perturbed else constructed.blank
        return constructed

    def _kept(self) -> list[str]:
        """The buffers that the solution must make itself, since it does more than declare them.

        Zeros declare. So do ones and the like, unless they may be a wrong mask or table.
        """
        reference, theirs = self.context.reference, weights(self.model)

        def is_declared(name: str) -> bool:
            if name not in self._blank or name not in self.model.state_dict():
                return False
            return self._blank[name] == "empty" or name not in reference.computed_buffers

        # One that is perturbed no longer holds what the solution would have to compute.
        pristine = weights(reference.pristine)
        seedless = [n for n in reference.seedless_buffers if same_bits(theirs[n], pristine[n])]
        return [name for name in seedless if not is_declared(name)]

    def match_weights(
        self, attempt: Callable[[], Checks], perturbed: Sequence[Constant] = ()
    ) -> tuple[Checks, Evidence]:
        """Run `attempt` on the new models. While it is `Wrong`, try the matchings that are left."""
        try:
            return attempt(), Evidence()
        except Wrong as error:
            wrong = error.with_traceback(None)  # The traceback would keep the tensors alive.
        failed = self.unfinished
        has_weights = weights(self.model) or next(self.model.parameters(), None) is not None
        tried: list[Constructed] = []
        for matching in _MATCHINGS[_MATCHINGS.index(self.matching) + 1 :] if has_weights else ():
            constructed = self.construct(matching, perturbed)
            if constructed.copied and constructed.copied not in [one.copied for one in tried]:
                evidence = _copied(constructed)
                wrong.study = None  # Its tensors would share the device with the next call's.
                try:
                    checks = attempt()
                except Wrong as error:
                    # The first copy is the likeliest pairing, so its mismatch is the one to show.
                    wrong = wrong if tried else error.with_traceback(None)
                    wrong.evidence |= evidence
                    wrong.explain()
                else:
                    self.matching = self.matching if perturbed else matching
                    return checks, evidence
            tried.append(constructed)
            if not constructed.copied:
                break
        if tried and tried[0].unpaired and not perturbed:
            unpaired = ", ".join(tried[0].unpaired)
            wrong.remarks.append(f"it has no weight left to pair with the reference's {unpaired}")
        self.unfinished = failed
        wrong.explain()
        raise wrong

    def check(
        self, expected: Expected, checker: Checker, *, watch: Watch | None = None
    ) -> Evidence:
        """Call the solution on the inputs of `expected`. Raises `Wrong` unless it agrees."""
        return self.compare(self.answer(expected, watch=watch), checker)

    def answer(self, expected: Expected, *, watch: Watch | None = None) -> Answer:
        """Raises `Wrong` if its outputs are of another shape or type."""
        self.unfinished = _called(expected)
        at = label(self.context.point)
        cost = self.costs.setdefault(at, Cost())
        try:
            returned, wall_ms = self.call(expected, watch=watch)
        except Failure as failure:
            failure.trial = expected.trial.name
            raise
        if expected.trial.is_usual:
            self.costs[at] = cost.after(expected.call.ms, returned.ms, returned.host_ms)
        try:
            return Answer.read(self.context, expected, returned, wall_ms, self.transport.data)
        except Mismatch as mismatch:
            raise self._wrong(expected, mismatch, None) from None

    def compare(self, answer: Answer, checker: Checker) -> Evidence:
        """Raises `Wrong`."""
        called = _called(answer.expected)
        self.context.link.announce(Step(name="the comparison", limit_s=_COMPARISON_S))
        try:
            evidence = answer.compare(self.context, checker)
        except Mismatch as mismatch:
            self.unfinished = called
            raise self._wrong(answer.expected, mismatch, answer.outputs) from None
        self.passed.append(called)
        self.unfinished = None if self.unfinished == called else self.unfinished
        return evidence

    def call(
        self,
        expected: Expected,
        *,
        watch: Watch | None = None,
        watchdog: Callable[[], None] | None = None,
    ) -> tuple[Returned, float]:
        """The unchecked reply, and the milliseconds that it took by the judge's clock."""
        context, inputs, trial = self.context, expected.inputs, expected.trial
        self.model = expected.model
        outputs = expected.call.outputs.rebuild()
        request = self._request(inputs, packed_bytes(expected.call.outputs.layout)).replace(
            seed=expected.seed,
            l2=expected.l2,
            watch=watch,
            travel=trial.travel,
            launches=context.settings.diagnose,
            parts=list(outputs) if isinstance(outputs, Parts) else [],
            # Other sizes and layouts run backward only once the solution has shown that it can.
            demands_backward=context.settings.backward or bool(trial.at or trial.travel),
        )
        context.device.make_room(inputs.storages, expected.call.outputs.tensors)
        context.device.trim()
        watchdog = watchdog or self._watchdog.for_call(expected.call.ms)
        began = perf_counter()
        returned = self.candidate.ask(request, Returned, watchdog)
        wall_ms = (perf_counter() - began) * 1e3
        self.transport.release(keep=1)
        self.latest_ms, self.called = returned.ms, returned.called
        return returned, wall_ms

    def anew(self, context: Context, keep: contextlib.ExitStack) -> "Pair":
        """With the solution loaded in another process, which `keep` closes."""
        with context.link.using("none"):
            candidate = start_candidate(context.spawner, context.link, context.request)
            keep.enter_context(candidate)
            with context.link.using("shared"):
                candidate.start()
            loading.load_problem(candidate, context.job)
            loading.load_solution(candidate, context.job)
        another = Pair(context, candidate)
        another.matching = self.matching
        return another

    def stop(self) -> None:
        self.candidate.stop()
        self.transport.release()

    def call_unchecked(self, inputs: Arguments) -> None:
        """For what the device itself notices. The outputs stay in the solution's process."""
        self.candidate.ask(self._request(inputs, 0), Returned)

    def _request(self, inputs: Arguments, output_bytes: int) -> Forward:
        shared = self.transport.share(inputs.stored, output_bytes)
        return Forward(storages=shared, layout=inputs.layout, views=inputs.views)

    def _wrong(
        self, expected: Expected, mismatch: Mismatch, outputs: dict[str, Tensor] | None
    ) -> Wrong:
        wrong = Wrong(expected, mismatch, self.context.settings.seed)
        if self.context.settings.save_failures:
            wrong.tensors = snapshot(expected, outputs)
        return wrong
