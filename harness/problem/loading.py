"""Runs a source as a module, in the scratch folder of the process that needs it."""

import importlib
import re
import shutil
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from harness import languages
from harness.core.jobs import Source
from harness.core.text import printable

# PyTorch adds these to every CUDA error. They are of no use to someone who only sends a file.
_CUDA_ADVICE = re.compile(
    r"^(Search for `cudaError|For debugging consider passing|Compile with `TORCH_USE_CUDA_DSA).*\n",
    re.MULTILINE,
)


def load_module(source: Source, name: str, names: Mapping[str, Any]) -> ModuleType:
    """Write the source and its companions to real files, which Triton needs, and run it.

    `names` are in scope from the start.
    """
    folder = Path.cwd()
    path = folder / f"{name}.py"
    for below, text in (source.companions | {path.name: source.text}).items():
        (folder / below).parent.mkdir(parents=True, exist_ok=True)
        (folder / below).write_text(text, encoding="utf-8")
    # A problem and its solution may each bring a helper of the same name.
    for below in source.companions:
        helper = below.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        if str(getattr(sys.modules.get(helper), "__file__", "")).startswith(str(folder)):
            del sys.modules[helper]
    for stale in folder.rglob("__pycache__"):
        shutil.rmtree(stale)
    importlib.invalidate_caches()
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    module = sys.modules[name] = ModuleType(name)
    vars(module).update({key: value for key, value in names.items() if not key.startswith("__")})
    module.__file__ = str(path)
    exec(compile(source.text, str(path), "exec", dont_inherit=True), vars(module))
    return module


def numbers_of(module: ModuleType) -> dict[str, str]:
    """Its module-level numbers, by which two processes' copies of a problem can be compared."""
    members = vars(module).items()
    return {name: repr(value) for name, value in members if type(value) in (bool, int, float)}


def explain(error: BaseException, sources: Mapping[str, Source]) -> tuple[str, str]:
    """One line and a traceback for `error`, in terms of the user's files, by module name."""
    loaded = {name: sys.modules[name] for name in sources if name in sys.modules}
    shown = {str(module.__file__): sources[name].path for name, module in loaded.items()}
    for name, module in loaded.items():
        folder = Path(str(module.__file__)).parent
        shown = {str(folder / below): below for below in sources[name].companions} | shown
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in shown
    ]
    if isinstance(error, SyntaxError) and error.filename in shown:
        where = f"{error.filename}:{error.lineno}: "
        message = f"{error.msg}: {(error.text or '').strip()}"
    else:
        where = f"{frames[-1].filename}:{frames[-1].lineno}: " if frames else ""
        # One line is enough: the later lines of torch's messages are general advice.
        language = languages.maker_of(error)
        lines = str(error).strip().splitlines() or [""]
        message = lines[-1] if language and language.message_is_last else lines[0]
    reason = f"{where}{type(error).__name__}: {message}".removesuffix(": ")
    detail = "".join(traceback.format_list(frames) + traceback.format_exception_only(error))
    for file, path in shown.items():
        reason, detail = reason.replace(file, path), detail.replace(file, path)
    return printable(reason), printable(_CUDA_ADVICE.sub("", detail))
