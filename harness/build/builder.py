"""Gets a build from the cache, or else the light way, or else the stock way."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.build import diagnostics, light, trivial
from harness.build.cache import Cache
from harness.build.light import names, refusal, screen
from harness.build.protocol import Compile, Compiled
from harness.build.spec import Build, BuildSpec
from harness.build.toolchain import DEFAULT_ARCH, Toolchain
from harness.core.errors import MachineFault
from harness.core.jobs import digest
from harness.core.records import Failure, Status
from harness.core.settings.fields import Settings
from harness.process.channel import Closed, Malformed
from harness.process.protocol import ResourceLimits, Role
from harness.process.sandbox.policy import Sandbox
from harness.process.worker import Spawner

# The limits in the settings are for solutions. The library is ours, and is built only once.
_LIBRARY_TIMEOUT_S = 1800

_Made = tuple[Build, list[Path]]


@dataclass(frozen=True)
class Builder:
    spawner: Spawner
    toolchain: Toolchain
    cache: Cache
    settings: Settings
    card_arch: str | None = None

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
        if missing := self.toolchain.lacks(cuda=spec.with_cuda):
            return blank.replace(status=Status.SKIPPED, reason="; ".join(missing))
        try:
            build = self.cache.fetch(key, into)
            if build is None:
                # Before the lock: the library's key may share a lock file with this one.
                needs_library = not (self.settings.stock_build or screen.objection_to_kind(spec))
                library = self.library(into) if needs_library else None
                build = self._once(key, into, lambda: self._make(blank, spec, library, into))
            elif build.way == "light" and not build.status:
                self.library(into)
        except OSError as error:
            raise MachineFault(f"cannot write a build: {error}") from error
        return build

    def library(self, into: Path) -> Build:
        """The library behind the light headers, with its generated headers and its `Names`."""
        blank = Build(key=self.library_key, name=light.LIBRARY, with_cuda=False)

        def make() -> _Made:
            build, files = self._compile(blank, None, into)
            with_cuda = not self.toolchain.lacks(cuda=True)
            return self._unless_broken(build, with_cuda, with_torch=True), files

        return self.cache.fetch(blank.key, into) or self._once(blank.key, into, make)

    def toolchain_fault(self, with_cuda: bool, with_torch: bool = False) -> Failure | None:
        """Builds a source that has no error. The answer is never cached."""
        blank = Build(key="", name=trivial.NAME, with_cuda=with_cuda)
        with tempfile.TemporaryDirectory() as folder:
            build, _ = self._compile(blank, trivial.spec(with_cuda, with_torch), Path(folder))
        if build.status not in (Status.BUILD_ERROR, Status.SKIPPED):
            return None
        reason = f"this machine cannot build even a trivial source: {build.reason}"
        return Failure(Status.SKIPPED, reason, build.detail)

    def _once(self, key: str, into: Path, make: Callable[[], _Made]) -> Build:
        """Of all who want this key at the same time, one makes it and the rest wait."""
        with self.cache.lock(key):
            if found := self.cache.fetch(key, into):
                return found
            build, files = make()
            # A refusal by the compiler would come again. A timeout or a missing header may not.
            lasting = build.status is Status.BUILD_ERROR and not diagnostics.may_change(build)
            if lasting or not build.status:
                self.cache.publish(build.replace(seconds=0, cpu_seconds=0), files)
        self.cache.prune_when_due(self.settings.cache_limit_gib)
        return build

    def _make(self, build: Build, spec: BuildSpec, library: Build | None, into: Path) -> _Made:
        if library is None:
            forced = self.settings.stock_build
            why = "stock_build is set" if forced else screen.objection_to_kind(spec)
            build = build.replace(why_stock=why)
        elif library.status:
            why = f"the library behind the light headers did not build: {library.reason}"
            build = build.replace(why_stock=why)
        else:
            build, files = self._try_light(build, spec, into)
            if build.way == "light":
                return build, files
        build, files = self._compile(build, spec, into)
        in_headers = diagnostics.spares_the_sources(build.log, spec)
        return self._unless_broken(build, spec.with_cuda, with_torch=in_headers), files

    def _try_light(self, blank: Build, spec: BuildSpec, into: Path) -> _Made:
        """The build's way is "light" if that settles it, and else it says why not."""
        known = names.read_names(into)
        objection = screen.objection(spec, known)
        # A source that must go to stock may still have an error that a light compile can show.
        sources = [
            one for one in spec.sources if not screen.objection_to_text(spec.unit(one), known)
        ]
        if not sources:
            return blank.replace(why_stock=objection), []
        build, files = self._compile(blank, spec.replace(sources=sources), into, library=into)
        if not objection and build.status in (None, Status.TIMEOUT):
            return build.replace(way="light"), files
        if build.status and (failure := refusal.certain_failure(build.log, spec, known)):
            build = build.failed(failure).replace(way="light")
            doubted = diagnostics.may_change(build)
            return self._unless_broken(build, spec.with_cuda) if doubted else build, []
        # Find a broken toolchain before a stock build is spent on it.
        doubted = build.status is not None and diagnostics.spares_the_sources(build.log, spec)
        if doubted and (fault := self.toolchain_fault(spec.with_cuda)):
            return build.failed(fault).replace(way="light"), []
        for file in files:
            file.unlink()
        return build.replace(why_stock=objection or f"the light build failed: {build.reason}"), []

    def _unless_broken(self, build: Build, with_cuda: bool, with_torch: bool = False) -> Build:
        """An error is the source's only if the toolchain can build something else."""
        if build.status is not Status.BUILD_ERROR:
            return build
        fault = self.toolchain_fault(with_cuda)
        if with_torch and not fault:
            fault = self.toolchain_fault(with_cuda, with_torch=True)
        return build.failed(fault) if fault else build

    def _compile(
        self, before: Build, spec: BuildSpec | None, into: Path, library: Path | None = None
    ) -> _Made:
        """One attempt. Its times add to those of `before`."""
        request = Compile(toolchain=self.toolchain, arch=self.arch, spec=spec, library=library)
        timeout_s = self.settings.build_timeout_s if spec else _LIBRARY_TIMEOUT_S
        limits = ResourceLimits.of(self.settings) if spec else None
        compiled, failure = Compiled(files=[], cpu_seconds=0), None
        files: list[Path] = []
        toolkit = self.toolchain.toolkit
        with self.spawner.spawn(
            Role.COMPILER,
            {"CUDA_VISIBLE_DEVICES": ""},
            limits=limits,
            reply_limit_mib=1,
            background=True,
            # What it links against is in `into`: the library, or the emulator's runtime.
            sandbox=Sandbox.of(self.settings, read=[into, toolkit.home if toolkit else None]),
        ) as worker:
            began = worker.clock()
            try:
                worker.channel.send(request)
                compiled = worker.channel.receive(Compiled, timeout_s=timeout_s)
                into.mkdir(parents=True, exist_ok=True)
                files = [worker.take(file, into) for file in compiled.files]
            except TimeoutError:
                reason = f"the build passed the limit of {timeout_s:g} s (build_timeout_s)"
                failure = Failure(Status.TIMEOUT, reason)
            except Malformed as error:  # It has loaded the extension, which may be hostile.
                failure = Failure(Status.REJECTED, f"the build sent {error}")
            except Closed:
                if (ending := worker.wait()).code is None and not ending.exceeded:
                    raise MachineFault("a build's process was killed from outside") from None
                failure = ending.failure("the build")
            log, seconds = worker.log(), worker.clock() - began
        if not files and not failure:
            failure = diagnostics.diagnose(log, spec)
        if failure and failure.status is Status.HARNESS_ERROR:
            raise MachineFault(failure.reason)
        if failure:
            failure = Failure(failure.status, worker.explain(failure.reason), failure.detail)
        build = before.failed(failure).replace(
            log=log,
            seconds=before.seconds + seconds,
            cpu_seconds=before.cpu_seconds + compiled.cpu_seconds,
        )
        return build, files
