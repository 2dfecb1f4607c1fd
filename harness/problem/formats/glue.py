"""Writes the few lines of Python that join a format's own code to `harness.runtime.formats`."""

from collections.abc import Mapping

from harness.core.jobs import Source

_ADAPTER = "_harness_adapter"


def problem_text(adapter: str, arguments: str, sizes: Mapping[str, object]) -> str:
    """`adapter` is a class there, as `module.Name`. It gets the `arguments`, and then the sizes.

    The sizes are module-level names for as long as that takes, so that `--shrink` finds them.
    """
    module, _, name = adapter.rpartition(".")
    by_name = ", ".join(f"{size!r}: {size}" for size in sizes)
    lines = [
        f"from harness.runtime.formats.{module} import {name} as {_ADAPTER}",
        *(f"{size} = {value!r}" for size, value in sizes.items()),
        f"{_ADAPTER} = {_ADAPTER}({arguments}, {{{by_name}}})",
        *(f"del {size}" for size in sizes),
        f"globals().update({_ADAPTER}.problem())",
    ]
    return "\n".join(lines) + "\n"


def with_model(solution: Source, function: str, options: str = "") -> Source:
    """Adds a `ModelNew` that calls the module's `function`. Its own lines keep their numbers."""
    model = f"ModelNew = {_ADAPTER}.solution(globals(), {function!r}, {options})"
    return solution.replace(text=f"{solution.text}\n\n{model}\n")
