"""From a task to its result: the order in which a solution is examined."""

from statistics import median
from typing import Any

from harness import languages
from harness.candidate.protocol import Returned
from harness.core.findings import Finding
from harness.core.records import Failure, Outcome, Status
from harness.core.text import duration
from harness.device import is_out_of_memory
from harness.judge.client import Candidate
from harness.judge.context import Context
from harness.judge.correctness import own_code, robustness, sanitizer
from harness.judge.correctness.checker import Checker
from harness.judge.pair import Pair
from harness.judge.protocol import Task
from harness.judge.reference import trials
from harness.judge.reference.trials import Trial
from harness.judge.timing import clock_check
from harness.judge.timing.sampler import Sampler
from harness.problem.split import parse
from harness.runtime import flags

# Writes that stay in the cache can beat the memory limit a little, but not by this much.
_IMPLAUSIBLE_SHARE = 2.0


def judge(task: Task, context: Context) -> Outcome:
    with context.start_candidate(task) as candidate:
        return _Examination(task, context, candidate).outcome()


class _Examination:
    def __init__(self, task: Task, context: Context, candidate: Candidate) -> None:
        self._task, self._context, self._candidate = task, context, candidate
        self._settings, self._gpu = task.job.settings, context.hardware.kind.runs_cuda
        self._builds = candidate.builds.values()
        self._checker = Checker(self._settings)
        self._findings = dict(task.job.findings)
        self._figures: dict[str, Any] = {}
        self._pairs: list[Pair] = []

    def outcome(self) -> Outcome:
        try:
            self._examine()
            status, ending = Status.PASS, self._figures
        except Exception as error:
            failure = own_code.root_cause(self._as_failure(error), self._builds, self._gpu)
            status, ending = failure.status, {"reason": failure.reason, "detail": failure.detail}
        self._candidate.stop()
        for pair in self._pairs:
            pair.release()
        compared = status is Status.PASS or self._checker.max_abs_error > 0
        result = self._task.job.result(
            status,
            findings=self._all_findings(),
            device=self._context.hardware.device,
            hardware=self._context.hardware.name,
            max_abs_error=self._checker.max_abs_error if compared else None,
            build_s=round(sum(build.seconds for build in self._builds), 3),
            build="+".join(sorted({b.way for b in self._builds if b.status is not Status.SKIPPED})),
            why_stock="; ".join(sorted({build.why_stock for build in self._builds} - {""})),
            **ending,
        )
        return Outcome(result=result, log=self._candidate.log())

    def _examine(self) -> None:
        pair = self._load()
        usual_non_finite = pair.match_weights(lambda: self._first_trial(pair))
        pair.check_varied(self._settings.trials, self._checker, guarded=True)
        self._measure(pair)
        if self._settings.extra_trials and (
            how := robustness.find_fragility(pair, usual_non_finite)
        ):
            self._findings[Finding.FRAGILE] = how
        if self._settings.sanitize:
            self._candidate.stop()
            self._sanitize(pair)
        for code, seen in self._all_findings().items():
            if code in self._settings.reject:
                raise Failure(Status.REJECTED, f"the settings reject {code}: {seen}")

    def _load(self) -> Pair:
        pair = Pair(self._context.reference, self._candidate)
        self._pairs.append(pair)
        if self._candidate.load().class_name == "Model":
            self._findings[Finding.CLASS_NAMED_MODEL] = "there is no ModelNew"
        self._require_runnable(called=False)
        pair.construct(pair.matching)
        self._require_runnable(called=False)
        return pair

    def _require_runnable(self, *, called: bool) -> None:
        """A GPU solution that falls back to PyTorch on the CPU has not passed anything."""
        if failure := own_code.unrunnable(self._builds, self._gpu):
            raise failure
        parts = (
            set()
            if self._gpu or self._builds
            else {one.name for one in languages.used_in(parse(self._task.job.solution.text))}
        )
        # Until its first call, a CUDA solution may still build, and so be `built`.
        if "Triton" in parts or (parts and called):
            raise Failure(Status.SKIPPED, f"its {min(parts)} code needs a GPU")

    def _first_trial(self, pair: Pair) -> float:
        """Returns the usual share of non-finite outputs."""
        self._checker = Checker(self._settings)
        answer = pair.reference.answer(pair.model, trials.FIRST)
        try:
            pair.check(answer, self._checker, watch="guards")
        except Failure as failure:
            if failure.status in (Status.WRONG, Status.RUNTIME_ERROR):
                self._require_runnable(called=True)
            raise
        self._require_runnable(called=True)
        return robustness.non_finite_share(answer)

    def _measure(self, pair: Pair) -> None:
        context = self._context
        baselines, work = context.baselines, context.work
        sampler = Sampler(pair, self._checker, baselines.runners)
        with context.quiet():
            bytes_per_ms = context.ceilings.bytes_per_ms()
            self._figures["timing"] = times = sampler.measure()
            clock_check.require_honest_clock(sampler, bytes_per_ms)
            profiled = self._profile(pair)
            clock_check.require_consistent_profile(
                profiled, times, shared=sampler.has_shared_card()
            )
            tf32 = self._figures["new_flags"].get("cuda.matmul.fp32_precision") == "tf32"
            self._figures["limit"] = limit = work.limit(context.ceilings, tf32=tf32 and self._gpu)
        self._findings |= baselines.findings | sampler.findings
        if self._gpu and limit.least_ms > _IMPLAUSIBLE_SHARE * median(times.new_ms):
            least = duration(limit.least_ms)
            self._findings[Finding.BELOW_LIMIT] = f"the {limit.bound} limit is {least}"

    def _profile(self, pair: Pair) -> Returned:
        """After the timing, since CUPTI slows launches for the rest of a process's life."""
        calls = []
        for number in (1, 2):  # The first pays for the profiler's start.
            answer = pair.reference.answer(pair.model, Trial(f"profiled call {number}"))
            cold = self._settings.cold
            calls.append(pair.check(answer, self._checker, cold=cold, watch="profile").returned)
            ref_peak_bytes = answer.peak_bytes
            del answer
        best = min(calls, key=lambda call: call.profile.busy_ms if call.profile else 0)
        self._findings |= own_code.what_ran(calls[-1], self._builds)
        ours = flags.current()
        if changed := [
            f"{name}={value}" for name, value in best.flags.items() if ours.get(name) != value
        ]:
            self._findings[Finding.BACKEND_FLAGS] = f"it sets {', '.join(changed)}"
        self._figures.update(
            profile=best.profile,
            ref_peak_bytes=ref_peak_bytes,
            new_peak_bytes=best.peak_bytes,
            ref_flags=ours,
            new_flags=best.flags,
        )
        return best

    def _sanitize(self, passed: Pair) -> None:
        context, job = self._context, self._task.job
        if not (self._gpu and context.toolchain.sanitizer):
            missing = "compute-sanitizer" if self._gpu else "GPU"
            self._findings[Finding.NOT_SANITIZED] = f"there is no {missing}"
            return
        patient = job.settings.replace(timeout_s=job.settings.timeout_s * sanitizer.SLOWDOWN)
        task = self._task.replace(job=job.replace(settings=patient))
        for tool, launcher in sanitizer.launchers(context.toolchain).items():
            with context.start_candidate(task, launcher, sanitizer.ENVIRONMENT) as candidate:
                pair = Pair(context.reference, candidate)
                self._pairs.append(pair)
                if failure := sanitizer.run_under(tool, pair, passed.matching):
                    self._findings[Finding.NOT_SANITIZED] = failure

    def _as_failure(self, error: Exception) -> Failure:
        if isinstance(error, Failure):
            return error
        if not is_out_of_memory(error):
            raise error
        device = self._context.device
        before = device.free_share()
        self._candidate.stop()
        if (held := device.free_share() - before) > 0.5:
            reason = f"it holds {held:.0%} of the GPU's memory, and leaves the reference too little"
            return Failure(Status.OUT_OF_MEMORY, reason)
        return Failure(Status.PROBLEM_ERROR, "the reference and its inputs do not fit in memory")

    def _all_findings(self) -> dict[Finding, str]:
        found = self._findings | self._checker.findings
        for pair in self._pairs[:1]:
            found |= pair.findings | pair.reference.findings
            failed = [build for build in self._builds if build.status is not None]
            if failed and pair.has_returned:
                found[Finding.SWALLOWED_BUILD_FAILURE] = failed[0].reason
        return found
