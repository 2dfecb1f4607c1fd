"""Counts the bytes and operations that a problem needs, and the least time that they take."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor
from torch._ops import OpOverload
from torch.utils.flop_counter import flop_registry

from harness.core.records import Profile, Roofline
from harness.device import Device
from harness.judge.context import Context
from harness.judge.profiling.operators import OperatorTimer
from harness.judge.reference.steps import ReferenceFails
from harness.judge.reference.trials import FIRST
from harness.judge.timing.peak_rates import DTYPES, PeakRates
from harness.runtime.call import call
from harness.runtime.weights import weights

# Counting holds the whole device, so it is given up if it takes this many times a plain call.
_SLOWDOWN = 100


class _FlopCounter(OperatorTimer):
    """PyTorch's own formulas, totalled by the arithmetic that each operator may use."""

    def __init__(self, device: Device, *, timed: bool) -> None:
        super().__init__(device, enabled=timed)
        self.flops: Counter[str] = Counter()

    def run(self, operator: OpOverload, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        result = super().run(operator, args, kwargs)
        formula = flop_registry.get(operator.overloadpacket)
        if formula and isinstance(first := args[0], Tensor):
            dtype = str(first.dtype).removeprefix("torch.")
            if dtype in DTYPES:
                tf32 = first.is_cuda and dtype == "float32" and "conv" in operator.name()
                self.flops["tf32" if tf32 else dtype] += formula(*args, **kwargs, out_val=result)
        return result


@dataclass(frozen=True)
class Cost:
    moved_bytes: int
    flops: Counter[str]
    launches: int = 0
    """Roughly, as one for each operator. The CPU has none."""
    operators: Profile | None = None

    def roofline(self, rates: PeakRates, *, tf32: bool) -> Roofline:
        """With `tf32`, float32 products may use the tensor cores too."""
        compute_ms = sum(
            count / rates.flops_per_ms("tf32" if tf32 and name == "float32" else name)
            for name, count in self.flops.items()
        )
        return Roofline(
            moved_bytes=self.moved_bytes,
            flops=self.flops.total(),
            memory_ms=self.moved_bytes / rates.bytes_per_ms(),
            compute_ms=compute_ms,
            launch_ms=rates.launch_ms(),
        )


def count_cost(context: Context) -> Cost:
    model = context.reference.fresh()
    counter = _FlopCounter(context.device, timed=context.settings.diagnose)
    expected = context.reference.expect(model, FIRST)
    inputs, seed = expected.inputs, expected.seed
    # Slices read less than their storage holds, and expanded or aliased inputs less than they span.
    input_bytes = min(sum(one.nbytes for one in side) for side in (inputs.tensors, inputs.storages))
    others = [*weights(model).values(), *expected.call.produced.values()]
    moved_bytes = input_bytes + sum(tensor.nbytes for tensor in others)
    limit_s = min(_SLOWDOWN * expected.wall_ms / 1e3, context.settings.timeout_s)
    del expected, others
    operators = None
    with contextlib.suppress(ReferenceFails), context.steps.run("counting", "counting", limit_s):
        call(model, inputs, seed, context.device, around=counter)
        operators = counter.profile()
    launches = 0 if context.device.kind.is_host else counter.launches
    return Cost(moved_bytes, counter.flops, launches, operators)
