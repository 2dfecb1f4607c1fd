"""Routes a solution's `load_inline` and `load` calls to its owner, which does the building."""

import functools
import importlib.util
import inspect
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from types import BuiltinFunctionType, ModuleType
from typing import Any

import torch
from torch.utils import cpp_extension

from harness.build import light
from harness.build.capture import capture
from harness.build.spec import BuildSpec
from harness.candidate.protocol import BuildReply, BuildRequest
from harness.process.channel import Channel

MARK = "extension::"


class Extensions:
    def __init__(self, channel: Channel, gpu: bool) -> None:
        self.called: set[str] = set()
        self.marking = False
        """Whether calls show in a profile."""
        self._channel, self._gpu = channel, gpu
        self._scratch = Path.cwd()
        self._lock = threading.Lock()
        self._loaded: dict[str, ModuleType | str] = {}
        # Both entry points end in `_jit_compile`, with their sources written out by PyTorch.
        self._signature = inspect.signature(cpp_extension._jit_compile)
        cpp_extension._jit_compile = self._jit_compile  # type: ignore[assignment]
        cpp_extension.load_inline = _in_own_folder(cpp_extension.load_inline)

    def _jit_compile(self, *args: Any, **kwargs: Any) -> ModuleType | str:
        spec = capture(self._signature.bind(*args, **kwargs).arguments, self._scratch)
        identity = spec.model_dump_json()
        with self._lock:
            if identity not in self._loaded:
                self._channel.send(BuildRequest(spec=spec))
                self._loaded[identity] = self._load(spec, self._channel.receive(BuildReply))
            return self._loaded[identity]

    def _load(self, spec: BuildSpec, ready: BuildReply) -> ModuleType | str:
        if ready.error:
            raise RuntimeError(f"Error building extension '{spec.name}': {ready.error}")
        path = str(ready.folder / f"{spec.name}.so")
        if ready.light:
            light.load_library(ready.folder)
        if not spec.python_module:
            self.called.add(ready.key)  # Its calls go through the dispatcher, out of our sight.
            torch.ops.load_library(path)
            return path
        found = importlib.util.spec_from_file_location(spec.name, path)
        assert found and found.loader
        module = importlib.util.module_from_spec(found)
        found.loader.exec_module(module)
        runnable = self._gpu or not spec.with_cuda
        functions = {n: f for n, f in vars(module).items() if isinstance(f, BuiltinFunctionType)}
        for name, function in functions.items():
            setattr(module, name, self._watched(function, ready.key) if runnable else _needs_gpu)
        if not functions or any(isinstance(member, type) for member in vars(module).values()):
            self.called.add(ready.key)
        return module

    def _watched(self, function: Callable[..., Any], key: str) -> Callable[..., Any]:
        @functools.wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            self.called.add(key)
            if not self.marking:
                return function(*args, **kwargs)
            with torch.autograd.profiler.record_function(MARK + function.__name__):
                return function(*args, **kwargs)

        return watched


def _needs_gpu(*_args: object, **_kwargs: object) -> None:
    raise RuntimeError("a CUDA extension cannot run on the CPU")


def _in_own_folder(load_inline: Callable[..., Any]) -> Callable[..., Any]:
    """Solutions name shared build folders, where one's sources would overwrite another's."""

    @functools.wraps(load_inline)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(load_inline).bind(*args, **kwargs)
        given = call.arguments.get("build_directory")
        if not given or not Path(given).resolve().is_relative_to(Path.cwd()):
            given = tempfile.mkdtemp()
        call.arguments.update(build_directory=str(given), use_pch=False)
        return load_inline(*call.args, **call.kwargs)

    return wrapper
