"""Runs a model under hooks and PyTorch's profiler, and finds which of its calls are alike."""

import contextlib
import copy
import functools
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import torch
from torch import Tensor, nn
from torch.profiler import ProfilerActivity, profile, record_function
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.flop_counter import FlopCounterMode

from harness.exporting.package.calls import Outline, Parameters, filled, outline, spec_of, specs_in
from harness.exporting.package.graphs import trace, weights_of
from harness.exporting.package.swap import call_by_name
from harness.judge.timing.peak_rates import DTYPES
from harness.runtime.tensors.values import invoke

_TIMED_RUNS = 5

Around = Callable[[nn.Module, tuple[Any, ...], dict[str, Any], list[Any]], Iterator[None]]
"""A generator that yields once, for the module's call. Its last argument then holds the output."""


@dataclass(eq=False)
class Example:
    model: nn.Module
    inputs: Sequence[Any] | dict[str, Any]

    @property
    def device(self) -> torch.device:
        tensors = [*weights_of(self.model).values(), *tensors_in(self.inputs)]
        return next((one.device for one in tensors if one.is_cuda), torch.device("cpu"))

    def apart(self) -> contextlib.AbstractContextManager[object]:
        """From the caller's random numbers."""
        return torch.random.fork_rng([self.device] if self.device.type == "cuda" else [])

    def run(
        self, modules: Iterable[nn.Module] = (), around: Around = lambda *_: iter([None])
    ) -> None:
        """It leaves the model's buffers, the inputs and the random numbers as they were."""
        stack: list[tuple[Iterator[None], list[Any]]] = []

        def before(module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
            output: list[Any] = []
            stack.append((steps := around(module, args, kwargs, output), output))
            next(steps)

        def after(_module: nn.Module, _args: object, returned: object) -> None:
            steps, output = stack.pop()
            output.append(returned)
            next(steps, None)

        state = {
            (inner, key): (one, one.clone())
            for inner in self.model.modules()
            for key, one in inner.named_buffers(recurse=False)
            if not nn.parameter.is_lazy(one)
        }
        with contextlib.ExitStack() as hooks, torch.no_grad(), self.apart():
            for module in modules:
                if not isinstance(module, torch.jit.ScriptModule):
                    hooks.enter_context(module.register_forward_pre_hook(before, with_kwargs=True))
                    hooks.enter_context(
                        module.register_forward_hook(after, prepend=True, always_call=True)
                    )
            try:
                invoke(self.model, copy_of(self.inputs))
            finally:
                for (inner, key), (buffer, values) in state.items():
                    inner._buffers[key] = (
                        buffer if torch.equal(buffer, values) else buffer.copy_(values)
                    )


@dataclass(eq=False)
class Call:
    example: Example
    module: nn.Module
    name: str
    inputs: Outline
    """Of a dict, by the names of the parameters."""
    by_keyword: bool
    caller: "Call | None"
    moved_bytes: int = 0
    flops: Counter[str] = field(default_factory=Counter)
    ms: float = 0


def tensors_in(value: object) -> list[Tensor]:
    return [one for one in tree_leaves(value) if isinstance(one, Tensor)]


def copy_of(inputs: Any) -> Any:
    """With the same strides, and sharing memory where they do."""
    return copy.deepcopy(tree_map_only(Tensor, functools.cache(Tensor.detach), inputs))


def watch(example: Example) -> list[Call]:
    """Every call of a module, in order. The first is the model's own."""
    calls = _count(example)
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # Or the profiler prints each start and stop.
    runs = [_time(example) for _ in range(1 + _TIMED_RUNS)][1:]
    turns: Counter[nn.Module] = Counter()
    for call in calls:
        label = _label(call.module, turns)
        call.ms = median(run.get(label, 0) for run in runs)
    return calls


def _count(example: Example) -> list[Call]:
    names = {module: name for name, module in example.model.named_modules()}
    calls: list[Call] = []
    running: list[Call] = []
    counter = FlopCounterMode(display=False)

    def note(
        module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any], output: list[Any]
    ) -> Iterator[None]:
        inputs = outline(Parameters(module.forward).named(args, kwargs), [])
        caller = running[-1] if running else None
        calls.append(call := Call(example, module, names[module], inputs, bool(kwargs), caller))
        running.append(call)
        before = Counter(counter.flop_counts["Global"])
        yield
        running.pop()
        tensors = {*weights_of(module).values(), *tensors_in([args, kwargs, output])}
        call.moved_bytes = sum(one.nbytes for one in tensors if spec_of(one))
        # As the judge has it: on a GPU, PyTorch's float32 convolutions use the tensor cores.
        dtypes = {str(one.dtype).removeprefix("torch.") for one in tensors}
        dtype = next((one for one in DTYPES if one in dtypes), "float32")
        for operator, count in (Counter(counter.flop_counts["Global"]) - before).items():
            tf32 = example.device.type == "cuda" and dtype == "float32" and "conv" in str(operator)
            call.flops["tf32" if tf32 else dtype] += count

    with counter:
        example.run(names, note)
    return calls


def _time(example: Example) -> dict[str, float]:
    """On a GPU, the time of a call is that of its kernels."""
    turns: Counter[nn.Module] = Counter()
    on_card = example.device.type == "cuda"

    def mark(module: nn.Module, *_: object) -> Iterator[None]:
        with record_function(_label(module, turns)):
            yield

    activities = [ProfilerActivity.CPU, *[ProfilerActivity.CUDA] * on_card]
    with profile(activities=activities, acc_events=True) as taken:  # Or torch 2.11 warns.
        example.run(example.model.modules(), mark)
        if on_card:
            torch.cuda.synchronize(example.device)
    return {
        event.name: (event.device_time_total if on_card else event.cpu_time_total) / 1e3
        for event in taken.events()
        if event.name.startswith("module ") and event.device_type.name == "CPU"
    }


def _label(module: nn.Module, turns: Counter[nn.Module]) -> str:
    turns[module] += 1
    return f"module {id(module)} call {turns[module]}"


def alike(calls: Iterable[Call]) -> list[list[Call]]:
    """The calls of modules that compute the same, at whatever sizes. The earliest come first."""
    firsts: dict[object, Call] = {}
    kinds: dict[Call, object] = {}
    members: dict[object, set[nn.Module]] = defaultdict(set)
    for call in calls:
        module = call.module
        weights = tuple((name, spec_of(one)) for name, one in weights_of(module).items())
        kind: object = type(module), module.training, weights, _without_sizes(call.inputs)
        kinds[call] = kind
        firsts.setdefault(kind, call)
        members[kind].add(module)
    groups, computed = defaultdict(list), functools.cache(_computed)
    for call, kind in kinds.items():
        groups[kind, len(members[kind]) > 1 and computed(call.module, firsts[kind])].append(call)
    return list(groups.values())


def _without_sizes(described: Outline) -> Hashable:
    kind, content = described
    if kind is Tensor:
        return content[0], len(content[1].shape), content[1].dtype, content[1].device
    if kind is dict:
        return tuple((key, _without_sizes(item)) for key, item in content)
    return (kind, *map(_without_sizes, content)) if kind in (tuple, list) else described


def _computed(module: nn.Module, like: Call) -> Hashable:
    """Its graph for inputs like these, or how it describes itself if it has none."""

    def call(forward: Callable[..., Any], tensors: Sequence[Tensor]) -> Any:
        return call_by_name(forward, filled(like.inputs, lambda number, _: tensors[number]))

    try:
        weights = {name: spec for name, one in weights_of(module).items() if (spec := spec_of(one))}
        return trace(module, weights, specs_in(like.inputs), call).steps
    except Exception:
        return repr(module)
