"""Runs a source as a module, in the scratch folder of the process that needs it."""

import importlib
import shutil
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.jobs import Source
from harness.text import printable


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


def explain(error: BaseException, sources: Mapping[str, Source]) -> tuple[str, str]:
    """One line and a traceback for `error`, in terms of the user's files, by module name."""
    shown = {f"{name}.py": source.path for name, source in sources.items()}
    frames = traceback.extract_tb(error.__traceback__)
    own = [index for index, frame in enumerate(frames) if Path(frame.filename).name in shown]
    if isinstance(error, SyntaxError) and Path(error.filename or "").name in shown:
        where = f"{shown[Path(error.filename or '').name]}:{error.lineno}: "
        message = f"{error.msg}: {(error.text or '').strip()}"
    else:
        last = frames[own[-1]] if own else None
        where = f"{shown[Path(last.filename).name]}:{last.lineno}: " if last else ""
        # Later lines of torch's messages are general advice. Triton's last line is its point.
        lines = str(error).strip().splitlines() or [""]
        message = lines[-1] if type(error).__module__.startswith("triton") else lines[0]
    steps = traceback.format_list(frames[own[0] :] if own else [])
    detail = "".join(steps + traceback.format_exception_only(error))
    for file, path in shown.items():
        detail = detail.replace(str(Path.cwd() / file), path)
    return printable(f"{where}{type(error).__name__}: {message}".removesuffix(": ")), printable(
        detail
    )
