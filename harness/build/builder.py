"""Gets a build from the cache, or else the light way, or else the stock way."""

import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.build import light
from harness.build.cache import Cache
from harness.build.diagnostics import diagnose
from harness.build.light import names, screen
from harness.build.protocol import Compile, Compiled
from harness.build.spec import Build, BuildSpec
from harness.build.toolchain import DEFAULT_ARCH, Toolchain
from harness.core.errors import MachineFault
from harness.core.jobs import digest
from harness.core.records import Failure, Status
from harness.core.settings import Settings
from harness.process.channel import Closed
from harness.process.protocol import ResourceLimits, Role
from harness.process.worker import Spawner

# The limits in the settings are for solutions. The library is ours, and is built only once.
_LIBRARY_TIMEOUT_S = 1800


@dataclass(frozen=True)
class Builder:
    spawner: Spawner
    toolchain: Toolchain
    cache: Cache
    settings: Settings
    card_arch: str | None = None
    known: Sequence[Build] = ()
    """Builds that were just made for this solution. They keep their times and are not retried."""

    @property
    def arch(self) -> str:
        return self.settings.cuda_arch or self.card_arch or DEFAULT_ARCH

    @property
    def library_key(self) -> str:
        return digest(self.toolchain.identity, light.identity())

    def key(self, spec: BuildSpec) -> str:
        way = "stock" if self.settings.stock_build else light.identity()
        arch = self.arch if spec.with_cuda else None
        native = any("=native" in flag for flag in (*spec.cflags, *spec.cuda_cflags))
        processor = self.toolchain.processor if native else None
        return digest(spec.model_dump(), self.toolchain.identity, arch, processor, way)

    def build(self, spec: BuildSpec, into: Path) -> Build:
        """Leaves the extension in `into`, with the library too if it is a light one."""
        key = self.key(spec)
        blank = Build(key=key, name=spec.name, with_cuda=spec.with_cuda)
        earlier = next((build for build in self.known if build.key == key), None)
        if earlier and earlier.status:
            return earlier
        if missing := self.toolchain.lacks(cuda=spec.with_cuda):
            return blank.replace(status=Status.SKIPPED, reason="; ".join(missing))
        try:
            build = self.cache.fetch(key, into)
            if build is None:
                # Before the lock: the library's key may share a lock file with this one.
                blank = blank.replace(why_stock=self._why_stock(spec, into))
                build = self._once(key, into, lambda: self._make(blank, spec, into))
            elif build.way == "light":
                self.library(into)
        except OSError as error:
            raise MachineFault(f"cannot write a build: {error}") from error
        return earlier or build

    def _why_stock(self, spec: BuildSpec, into: Path) -> str:
        if self.settings.stock_build:
            return "stock_build is set"
        if objection := screen.objection_to_form(spec):
            return objection
        library = self.library(into)
        if library.status:
            return f"the library behind the light headers did not build: {library.reason}"
        return screen.objection_to_names(spec, names.read_names(into))

    def library(self, into: Path) -> Build:
        """The library behind the light headers, with the names that `screen` needs."""
        blank = Build(key=self.library_key, name=light.LIBRARY, with_cuda=False)
        request = Compile(toolchain=self.toolchain, arch=self.arch, spec=None)
        return self.cache.fetch(blank.key, into) or self._once(
            blank.key, into, lambda: self._compile(blank, request, into)
        )

    def _once(self, key: str, into: Path, make: Callable[[], tuple[Build, list[Path]]]) -> Build:
        """Of all who want this key at the same time, one makes it and the rest wait."""
        with self.cache.lock(key):
            if found := self.cache.fetch(key, into):
                return found
            build, files = make()
            # A refusal by the compiler would come again. A timeout or a missing header may not.
            if build.status in (None, Status.BUILD_ERROR):
                self.cache.publish(build.replace(seconds=0, cpu_seconds=0), files)
        self.cache.prune(self.settings.cache_limit_gib)
        return build

    def _make(self, blank: Build, spec: BuildSpec, into: Path) -> tuple[Build, list[Path]]:
        request = Compile(toolchain=self.toolchain, arch=self.arch, spec=spec)
        if not blank.why_stock:
            build, files = self._compile(blank, request.replace(library=into), into)
            if build.status in (None, Status.TIMEOUT):
                return build.replace(way="light"), files
            blank = build.replace(why_stock=f"the light build failed: {build.reason}")
        return self._compile(blank, request, into)

    def _compile(self, before: Build, request: Compile, into: Path) -> tuple[Build, list[Path]]:
        """One attempt. Its times add to those of `before`."""
        timeout_s = self.settings.build_timeout_s if request.spec else _LIBRARY_TIMEOUT_S
        limits = ResourceLimits.of(self.settings) if request.spec else None
        began = time.monotonic()
        compiled, failure = Compiled(files=[], cpu_seconds=0), None
        hidden_gpus = {"CUDA_VISIBLE_DEVICES": ""}
        with self.spawner.spawn(Role.COMPILER, hidden_gpus, limits=limits) as worker:
            try:
                worker.channel.send(request)
                compiled = worker.channel.receive(Compiled, timeout_s=timeout_s)
            except TimeoutError:
                reason = f"the build passed the limit of {timeout_s:g} s (build_timeout_s)"
                failure = Failure(Status.TIMEOUT, reason)
            except Closed:
                if (ending := worker.wait()).code is None and not ending.exceeded:
                    raise MachineFault("a build's process was killed from outside") from None
                failure = ending.failure("the build")
            log = worker.log()
            into.mkdir(parents=True, exist_ok=True)
            files = [Path(shutil.move(file, into / file.name)) for file in compiled.files]
        if not files and not failure:
            failure = diagnose(log, request.spec.files if request.spec else {})
        if failure and failure.status is Status.HARNESS_ERROR:
            raise MachineFault(failure.reason)
        build = before.replace(
            status=failure and failure.status,
            reason=failure.reason if failure else "",
            detail=failure.detail if failure else "",
            log=log,
            seconds=before.seconds + time.monotonic() - began,
            cpu_seconds=before.cpu_seconds + compiled.cpu_seconds,
        )
        return build, files
