"""The reference and a solution, called in step on the same inputs."""

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Literal, NamedTuple, TypeVar, get_args

from harness.candidate.protocol import Construct, Constructed, Forward, Returned, Shared
from harness.core.findings import Finding
from harness.core.records import Failure, Status
from harness.device import SharedMemory
from harness.judge.client import Candidate
from harness.judge.correctness.arbiter import Arbiter
from harness.judge.correctness.checker import Checker, Mismatch, check_layout
from harness.judge.protocol import Step
from harness.judge.reference.model import Expected, Reference
from harness.judge.reference.trials import later_trials
from harness.runtime.perturbing import Constant
from harness.runtime.values import ALIGNMENT, Values, packed_bytes
from harness.runtime.weights import weights

WeightMatching = Literal["seed", "name", "order"]
"""How weights become equal: by the seed alone, or by a copy that pairs them by name or order."""
Checks = TypeVar("Checks")

_MATCHINGS: tuple[WeightMatching, ...] = get_args(WeightMatching)
# Room to spare, so that a slightly larger shape needs no new allocation.
_SPARE_SHARE, _MOST_SPARE_BYTES = 0.5, 256 << 20
_COMPARISON_S = 600


class Wrong(Failure):
    def __init__(self, answer: Expected, mismatch: Mismatch, seed: int | None) -> None:
        again = f"reproduce with --seed {seed}"
        detail = f"inputs: {answer.inputs.layout}"
        super().__init__(Status.WRONG, f"{answer.trial.name}: {mismatch}; {again}", detail)
        self.undecided = mismatch.undecided


class Checked(NamedTuple):
    """A call of the solution that was right."""

    returned: Returned
    wall_ms: float
    """From request to reply, by the judge's own clock."""


class Pair:
    def __init__(self, reference: Reference, candidate: Candidate) -> None:
        self.reference, self.candidate = reference, candidate
        self.findings: dict[Finding, str] = {}
        self.matching: WeightMatching = "seed"
        self.keeps_names = False
        """Whether each of the solution's parameters is named as one of the reference's."""
        self.has_returned = False
        self._memories: list[SharedMemory] = []

    def construct(
        self, matching: WeightMatching, perturbed: Sequence[Constant] = ()
    ) -> Constructed:
        """Start both sides afresh."""
        reference = self.reference
        self.model = reference.construct(perturbed) if perturbed else reference.fresh()
        request = Construct(
            seed=reference.weights_seed, training=self.model.training, perturbed=list(perturbed)
        )
        if matching != "seed":
            as_made = matching == "order"
            shared = self._share(Values.of(weights(self.model, as_made=as_made)), 0)
            request = request.replace(
                weights=shared, seedless_buffers=reference.seedless_buffers, as_made=as_made
            )
        constructed = self.candidate.ask(request, Constructed)
        self.keeps_names = set(constructed.parameters) <= set(dict(self.model.named_parameters()))
        return constructed

    def match_weights(
        self, attempt: Callable[[], Checks], perturbed: Sequence[Constant] = ()
    ) -> Checks:
        """Run `attempt` on the new models. If it is `Wrong`, try the matchings that are left."""
        unpaired = ""
        for matching in (*_MATCHINGS[_MATCHINGS.index(self.matching) + 1 :], None):
            try:
                return attempt()
            except Wrong as error:
                wrong = error.with_traceback(None)  # Or it would hold on to the tensors.
            if not matching or not weights(self.model):
                break
            constructed = self.construct(matching, perturbed)
            unpaired = constructed.unpaired
            if not constructed.copied:
                break
            if not perturbed:
                self.matching = matching
                differed = f"{constructed.copied} tensors differed after construction"
                self.findings[Finding.WEIGHTS_COPIED] = differed
        if unpaired and not perturbed:
            wrong.reason += f"; it has no weight shaped like the reference's {unpaired}"
        raise wrong

    def check(
        self,
        answer: Expected,
        checker: Checker,
        *,
        cold: bool = False,
        watch: Literal["guards", "profile"] | None = None,
    ) -> Checked:
        """Call the solution on the inputs of `answer`. Raises `Wrong` unless it agrees."""
        self.model = answer.model
        shared = self._share(answer.inputs, packed_bytes(answer.call.outputs.layout))
        request = Forward(inputs=shared, seed=answer.seed, cold=cold, watch=watch)
        self.reference.device.trim()
        began = perf_counter()
        returned = self.candidate.ask(request, Returned)
        wall_ms = (perf_counter() - began) * 1e3
        self.has_returned = True
        while len(self._memories) > 1:  # The candidate has now let go of the older ones.
            self._memories.pop(0).release()
        self.reference.announce(Step(name="the comparison", limit_s=_COMPARISON_S))
        try:
            self._compare(answer, returned, checker)
        except Mismatch as mismatch:
            raise Wrong(answer, mismatch, self.reference.settings.seed) from None
        return Checked(returned, wall_ms)

    def check_varied(self, count: int, checker: Checker, *, guarded: bool) -> None:
        """The trials after the first, on the shapes that the problem draws."""
        for trial in later_trials(count):
            if answer := self.reference.varied(self.model, trial):
                self.check(answer, checker, watch="guards" if guarded else None)
            del answer  # Or it would share the device with the next one.

    def release(self) -> None:
        """Call this once the candidate is gone."""
        while self._memories:
            self._memories.pop().release()

    def _share(self, values: Values, more_bytes: int) -> Shared:
        device, size = self.reference.device, packed_bytes(values.layout) + more_bytes
        if not self._memories or len(self._memories[-1].data) < size:
            spare = min(int(size * _SPARE_SHARE), _MOST_SPARE_BYTES)
            self._memories.append(device.create_shared(size + spare + ALIGNMENT))
        memory = self._memories[-1]
        values.copy_to(Values.at(memory.data, 0, values.layout))
        device.synchronize()
        return Shared(handle=memory.handle, size=len(memory.data), layout=values.layout)

    def _compare(self, answer: Expected, returned: Returned, checker: Checker) -> None:
        settings, expected = self.reference.settings, answer.call
        if returned.breach:
            raise Mismatch(f"it {returned.breach}")
        if extra := sorted(set(returned.changed) - set(expected.changed)):
            changed = f"it changed input {extra[0]}, which the reference leaves alone"
            if not settings.allow_input_changes:
                raise Mismatch(changed)
            self.findings[Finding.INPUT_CHANGED] = changed
        # Only after this check is the candidate's layout safe to read memory by.
        check_layout(returned.layout, expected.outputs.layout, settings)
        memory = self._memories[-1].data
        actual = Values.at(memory, packed_bytes(answer.inputs.layout), returned.layout).named(
            "output"
        )
        for index, after in expected.changed.items():
            ours = Values.at(memory, 0, answer.inputs.layout).tensors[index]
            if index not in returned.changed and expected.outputs.tensors:
                self.findings[Finding.INPUT_NOT_UPDATED] = f"it leaves input {index} as it was"
            elif ours.shape == after.shape:
                actual[f"input {index}"] = ours
        arbiter = Arbiter(self.reference, answer)
        for path, tensor in expected.produced.items():
            if path in actual:
                checker.check(path, actual[path], tensor.to(memory.device), arbiter)
