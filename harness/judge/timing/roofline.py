"""Counts the bytes and operations that a problem needs, and the least time that they take."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch._ops import OpOverload
from torch.utils.flop_counter import flop_registry

from harness.core.records import Roofline
from harness.judge.reference.model import Reference, ReferenceFails
from harness.judge.reference.trials import FIRST
from harness.judge.timing.peak_rates import PeakRates
from harness.runtime.call import call
from harness.runtime.operators import OperatorHook
from harness.runtime.weights import weights

_MEASURABLE = ("float16", "bfloat16", "float32", "float64")


class _FlopCounter(OperatorHook):
    """PyTorch's own formulas, totalled by the arithmetic that each operator may use."""

    def __init__(self) -> None:
        super().__init__()
        self.flops: Counter[str] = Counter()

    def run(self, operator: OpOverload, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        result = operator(*args, **kwargs)
        formula = flop_registry.get(operator.overloadpacket)
        if formula and isinstance(first := args[0], Tensor):
            dtype = str(first.dtype).removeprefix("torch.")
            if dtype in _MEASURABLE:
                tf32 = first.is_cuda and dtype == "float32" and "conv" in operator.name()
                self.flops["tf32" if tf32 else dtype] += formula(*args, **kwargs, out_val=result)
        return result


class Work:
    def __init__(self, reference: Reference) -> None:
        model, counter = reference.fresh(), _FlopCounter()
        answer = reference.answer(model, FIRST)
        tensors = [*answer.inputs.tensors, *weights(model).values(), *answer.call.produced.values()]
        self._bytes = sum(tensor.nbytes for tensor in tensors)
        inputs, seed = answer.inputs, answer.seed
        del answer, tensors
        with contextlib.suppress(ReferenceFails), reference.step("counting", optional="counting"):
            call(model, inputs, seed, reference.device, around=counter)
        self._flops = counter.flops

    def limit(self, ceilings: PeakRates, *, tf32: bool) -> Roofline:
        """With `tf32`, float32 products may use the tensor cores too."""
        compute_ms = sum(
            count / ceilings.flops_per_ms("tf32" if tf32 and name == "float32" else name)
            for name, count in self._flops.items()
        )
        return Roofline(
            moved_bytes=self._bytes,
            flops=self._flops.total(),
            memory_ms=self._bytes / ceilings.bytes_per_ms(),
            compute_ms=compute_ms,
            launch_ms=ceilings.launch_ms(),
        )
