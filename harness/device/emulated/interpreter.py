"""Triton with no GPU: each kernel is compiled for a real card, and then interpreted.

The compiler refuses much that the interpreter would run, so it goes first. What it made also shows
whether the kernel uses something that the interpreter gets wrong.
"""
# mypy: disable-error-code="import-untyped, import-not-found"

import contextlib
import functools
import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import torch
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.runtime import driver, interpreter
from triton.runtime.jit import JITFunction

from harness.core.patching import patched
from harness.device.emulated.placement import side_of, storage_of, tensors_in
from harness.device.emulated.pretence import CAPABILITY
from harness.device.emulated.runtime import Kind

Fail = Callable[[Kind, str], NoReturn]

# In the compiler's first intermediate form.
_UNTRUSTED = {
    r"(?<![A-Za-z_])x?bf16\b|\dxbf16\b": "bfloat16, which Triton's interpreter computes wrongly",
    r"f8E\d": "float8, which Triton's interpreter computes wrongly",
    r"tt\.extern_elementwise": "libdevice, which Triton's interpreter lacks",
    r"tt\.elementwise_inline_asm": "inline PTX, which Triton's interpreter lacks",
}


class _Driver:
    """As much of a driver as compiling and autotuning need."""

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int) -> int:
        return 0

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("cuda", 10 * CAPABILITY[0] + CAPABILITY[1], 32)

    def get_active_torch_device(self) -> torch.device:
        return torch.device("cuda", 0)

    def get_benchmarker(self) -> Callable[..., list[float]]:
        """All configurations tie, so the autotuner takes the first."""
        return lambda *_args, **_kwargs: [1.0, 1.0, 1.0]


def install(fail: Fail) -> None:
    driver.set_active(_Driver())
    compile_kernel = JITFunction.run

    def run(kernel: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        compiled = compile_kernel(kernel, *args, grid=grid, warmup=True, **kwargs)
        if not warmup:
            _interpret(kernel, compiled.asm["ttir"], args, kwargs, grid, fail)
        return compiled

    JITFunction.run = run


def _interpret(kernel: Any, code: str, args: Any, kwargs: Any, grid: Any, fail: Fail) -> None:
    name, tensors = kernel.__name__, list(tensors_in((args, kwargs)))
    if any(side_of(tensor) == "host" for tensor in tensors):
        raise ValueError("Pointer argument cannot be accessed from Triton (cpu tensor?)")
    for pattern, feature in _UNTRUSTED.items():
        if re.search(pattern, code):
            fail(Kind.UNSUPPORTED, f"{name} uses {feature}")
    # A kernel that makes pointers of numbers can reach tensors that it was not given.
    bounds = (
        contextlib.nullcontext() if "tt.int_to_ptr" in code else _bounded(kernel, tensors, fail)
    )
    try:
        with torch._C.DisableTorchFunction(), np.errstate(all="ignore"), _language(), bounds:
            interpreted = interpreter.InterpretedFunction(kernel.fn)
            interpreted.run(
                *args, grid=_as_numbers(kernel, grid, args, kwargs), warmup=False, **kwargs
            )
    except Exception as error:
        fail(
            Kind.UNSUPPORTED, f"Triton's interpreter cannot run {name}: {error.__cause__ or error}"
        )


def _as_numbers(kernel: Any, grid: Any, args: Any, kwargs: Any) -> tuple[int, ...]:
    """The interpreter would give a grid's function its own tensors in place of numbers."""
    defaults = {one.name: one.default for one in kernel.params if one.has_default}
    named = defaults | dict(zip(kernel.arg_names, args, strict=False)) | kwargs
    return tuple(grid(named) if callable(grid) else grid)


@contextlib.contextmanager
def _language() -> Iterator[None]:
    """The interpreter rewires `triton.language`, which the compiler needs whole again later."""
    owners = [
        tl,
        tl.core,
        tl.math,
        tl.tensor,
        tl.dtype,
        tl.core.tensor_descriptor_base,
        JITFunction,
    ]
    saved = [(owner, dict(vars(owner))) for owner in owners]

    def call(helper: Any, *args: Any, **kwargs: Any) -> Any:
        return interpreter.InterpretedFunction(helper.fn).rewrite()(*args, **kwargs)

    def bind(helper: Any, subject: object, _owner: type) -> Any:
        return functools.partial(helper, subject) if isinstance(subject, tl.tensor) else helper

    try:
        # Kernels call helpers, among them Triton's own, as in `tl.sum(x)` and `x.sum()`.
        JITFunction.__call__, JITFunction.__get__ = call, bind
        interpreter._patch_lang(tl.standard.cdiv.fn)
        yield
    finally:
        for owner, members in saved:
            for name, member in list(vars(owner).items()):
                if name not in members:
                    delattr(owner, name)
                elif member is not members[name]:
                    setattr(owner, name, members[name])


@contextlib.contextmanager
def _bounded(kernel: Any, tensors: list[torch.Tensor], fail: Fail) -> Iterator[None]:
    """The interpreter follows any pointer, and would spoil this process's own memory."""
    spans = {(one.data_ptr(), one.data_ptr() + one.nbytes()) for one in map(storage_of, tensors)}
    builder = interpreter.interpreter_builder

    def checked(method: str, verb: str, pointers_at: int, mask_at: int) -> Any:
        access = getattr(builder, method)

        def check(*args: Any) -> Any:
            mask = args[mask_at].data.astype(bool)
            pointers, mask = np.broadcast_arrays(args[pointers_at].data, mask)
            for begin, end in spans:
                mask = mask & ((pointers < begin) | (pointers >= end))
            if mask.any():
                fail(Kind.OUT_OF_BOUNDS, _at_line(kernel, f"{verb} outside its tensors"))
            return access(*args)

        return patched(builder, method, check)

    with (
        checked("create_masked_load", "reads", 0, 1),
        checked("create_masked_store", "writes", 0, 2),
        checked("create_atomic_rmw", "writes", 1, 3),
    ):
        yield


def _at_line(kernel: Any, what: str) -> str:
    frames = (one for one in inspect.stack() if one.filename == kernel.fn.__code__.co_filename)
    frame = next(frames)
    line = "".join(frame.code_context or []).strip()
    return f"{Path(frame.filename).name}:{frame.lineno}: {kernel.__name__} {what} | {line}"
