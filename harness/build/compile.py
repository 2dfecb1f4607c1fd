"""The worker that runs one build, through PyTorch's own `cpp_extension.load`.

A light build is that same call with two more include folders and our library, so the two ways
cannot differ in compilers or flags. Only its link needs that library.
"""

import functools
import gc
import os
import shlex
import subprocess
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from torch.utils import cpp_extension

from harness import patches
from harness.build import light
from harness.build.light import names, operators, parts
from harness.build.protocol import Compile, Compiled, Link
from harness.build.spec import BuildSpec
from harness.build.toolchain import Toolchain
from harness.process.channel import Channel

_REPORT_SPILLS = "--resource-usage"
_JOBS = "2"


def main(channel: Channel) -> None:
    request = channel.receive(Compile)
    _use(request.toolchain, request.arch)
    wait_for_library = functools.cache(lambda: channel.receive(Link))
    try:
        if isinstance(request.spec, BuildSpec):
            if request.library:
                _link_later(request.spec, request.library, wait_for_library)
            files = [_build(request.spec, request.library)]
        else:
            files = _build_part(request.spec, request.toolchain)
    except Exception as error:
        cause = error.__cause__ if isinstance(error.__cause__, OSError) else error
        print(*traceback.format_exception_only(cause), file=sys.stderr)
        files = []
    wait_for_library()
    times = os.times()
    channel.send(Compiled(files=files, cpu_seconds=sum(times[:4])))


def _use(toolchain: Toolchain, arch: str) -> None:
    patches.use_toolkit(toolchain.toolkit.home if toolchain.toolkit else None)
    # pip ships libcublas.so.13 and no libcublas.so, which is the name that -lcublas looks for.
    links = Path("links").absolute()
    links.mkdir()
    for library in (path for home in toolchain.pip_folders for path in home.glob("lib/lib*.so.*")):
        link = links / (library.name.partition(".so.")[0] + ".so")
        if not link.is_symlink():
            link.symlink_to(library)
    # Compilers search these two variables last, so the toolkit's own files win.
    _extend("LIBRARY_PATH", [links])
    _extend("CPLUS_INCLUDE_PATH", [home / "include" for home in toolchain.pip_folders])
    os.environ.update(TORCH_CUDA_ARCH_LIST=arch, MAX_JOBS=_JOBS, LC_ALL="C")


def _extend(variable: str, folders: list[Path]) -> None:
    if entries := list(filter(None, [os.environ.get(variable), *map(str, folders)])):
        os.environ[variable] = os.pathsep.join(entries)


def _link_later(spec: BuildSpec, library: Path, wait: Callable[[], object]) -> None:
    """Has `load` compile the sources, wait for the library, and only then link them with it."""

    def run(command: str) -> None:
        if subprocess.run(command, shell=True).returncode:
            raise RuntimeError(f"Error building extension '{spec.name}'")

    def in_two_steps(*_args: object, **_kwargs: object) -> None:
        # To ninja, `source^` is what is made from that source.
        objects = [f"{Path(source).absolute()}^" for source in spec.sources]
        run(shlex.join(["ninja", "-v", "-j", _JOBS, *objects]))
        wait()
        light.load_library(library)
        # ninja itself would compile again if a header's date lay in the future.
        link = subprocess.check_output(["ninja", "-t", "commands", "-s"], encoding="utf-8").strip()
        link += " " + shlex.join(map(str, light.libraries(library)))
        print(f"[1/1] {link}", flush=True)
        run(link)

    patches.wrap("torch.utils.cpp_extension:_run_ninja_build", lambda _: in_two_steps)


def _build(spec: BuildSpec, library: Path | None = None) -> Path:
    """Compile, link and load: a symbol that is missing only shows on loading."""
    here = Path.cwd()
    _write(spec.files)
    includes = [*spec.own_include_paths, *spec.other_include_paths]
    defines = light.defines(spec) if library else []
    if library:
        includes += light.include_paths(library)
    os.environ.update({str(name): value for name, value in spec.environment.items()})
    cpp_extension.load(
        spec.name,
        spec.sources,
        extra_cflags=spec.cflags + defines,
        extra_cuda_cflags=[*spec.cuda_cflags, *defines, _REPORT_SPILLS],
        extra_ldflags=list(spec.ldflags),
        extra_include_paths=includes,
        build_directory=str(here),
        verbose=True,
        with_cuda=spec.with_cuda,
        is_python_module=spec.python_module,
        is_standalone=spec.standalone,
    )
    return here / spec.product


def _build_part(part: parts.Part, toolchain: Toolchain) -> list[Path]:
    folders = cpp_extension.include_paths("cuda" if part.with_cuda else "cpu")
    generated = operators.generate(Path(folders[0]))
    headers = _write(generated)
    if part == parts.HEADERS:
        return headers
    if isinstance(part, names.Probe):
        gc.disable()  # It makes a million tuples, and no cycle.
        return [names.write_names(part, toolchain, folders, Path.cwd())]
    os.environ["MAX_JOBS"] = str(len(part.units))
    return [_build(part.spec(generated))]


def _write(files: dict[str, str]) -> list[Path]:
    paths = {Path(name).absolute(): text for name, text in files.items()}
    for path, text in paths.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return list(paths)
