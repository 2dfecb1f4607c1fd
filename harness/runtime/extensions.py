"""Sends `load_inline` and `load` calls to the host, which builds, and loads the result."""

import functools
import importlib.util
import inspect
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from types import BuiltinFunctionType, ModuleType
from typing import Any

import torch
from torch.utils import cpp_extension

from harness.build import emulation, light
from harness.build.capture import capture
from harness.build.spec import BuildSpec
from harness.device import Device
from harness.device.emulated.device import Emulated
from harness.runtime.protocol import BuildReply

Function = Callable[..., Any]


class Extensions:
    """Making one takes over PyTorch's two entry points for the rest of the process.

    `wrap` is given each function of an extension, with the key of its build.
    """

    def __init__(
        self,
        build: Callable[[BuildSpec], BuildReply],
        device: Device,
        wrap: Callable[[Function, str], Function] = lambda function, key: function,
    ) -> None:
        self.opaque: set[str] = set()
        """The builds that can be used without a call that `wrap` sees, such as operators."""
        self._build, self._device, self._wrap = build, device, wrap
        self._scratch = Path.cwd()
        self._lock = threading.Lock()
        self._loaded: dict[str, ModuleType | str] = {}
        self._versions: Counter[str] = Counter()
        # Both entry points end in `_jit_compile`, with their sources written out by PyTorch.
        self._signature = inspect.signature(cpp_extension._jit_compile)
        cpp_extension._jit_compile = self._jit_compile  # type: ignore[assignment]
        cpp_extension.load_inline = _in_own_folder(cpp_extension.load_inline)

    def _jit_compile(self, *args: Any, **kwargs: Any) -> ModuleType | str:
        spec = capture(self._signature.bind(*args, **kwargs).arguments, self._scratch)
        identity = spec.model_dump_json()
        with self._lock:
            if identity not in self._loaded:
                # As in PyTorch, other sources under a name that is taken become `name_v1`.
                version = self._versions[spec.name]
                named = spec.replace(name=f"{spec.name}_v{version}") if version else spec
                self._loaded[identity] = self._load(named, self._build(named))
                self._versions[spec.name] += 1
            return self._loaded[identity]

    def _load(self, spec: BuildSpec, reply: BuildReply) -> ModuleType | str:
        build, path = reply.build, str(reply.folder / spec.product)
        if build.status:
            raise RuntimeError(
                f"Error building extension '{spec.name}': {build.reason}\n{build.detail}"
            )
        if spec.standalone:
            self.opaque.add(build.key)
            return path
        if build.way == "light":
            light.load_library(reply.folder)
        emulated = self._device if isinstance(self._device, Emulated) else None
        if emulated:
            emulated.add_extension(Path(path), reply.folder / emulation.RUNTIME, spec.files)
        if not spec.python_module:
            self.opaque.add(build.key)
            torch.ops.load_library(path)
            return path
        module = _import_from(path, spec.name)
        runnable = self._device.kind.runs_cuda or not spec.with_cuda
        functions = {n: f for n, f in vars(module).items() if isinstance(f, BuiltinFunctionType)}
        for name, function in functions.items():
            watched = self._wrap(emulated.watch(function) if emulated else function, build.key)
            setattr(module, name, watched if runnable else _needs_gpu)
        if not functions or any(isinstance(member, type) for member in vars(module).values()):
            self.opaque.add(build.key)
        return module


def _import_from(path: str, name: str) -> ModuleType:
    found = importlib.util.spec_from_file_location(name, path)
    assert found and found.loader
    earlier = sys.modules.get(name)
    module = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    # Loading a light extension enters it in `sys.modules`. Loading a stock one does not.
    sys.modules.pop(name, None)
    if earlier:
        sys.modules[name] = earlier
    return module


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
