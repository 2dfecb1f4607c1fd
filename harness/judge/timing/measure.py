"""The timing phase: the reference and the solution take turns, with the device to themselves."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from statistics import median
from typing import NamedTuple

from harness.candidate.protocol import Returned
from harness.core import stats
from harness.core.findings import Finding
from harness.core.records import Clock, Profile, Timing
from harness.core.text import duration
from harness.judge.comparison.checker import Checker
from harness.judge.context import Context
from harness.judge.outcome import Evidence
from harness.judge.pair import Pair
from harness.judge.protocol import WHOLE_CARD, Measurements
from harness.judge.timing import clock_check
from harness.judge.timing.baselines import prepare_baselines
from harness.judge.timing.block import Block
from harness.judge.timing.peak_rates import MEASURING, PeakRates
from harness.judge.timing.profile import profile
from harness.judge.timing.roofline import count_cost
from harness.judge.timing.sampler import (
    Pace,
    Sample,
    Samples,
    Turn,
    has_converged,
    noise,
    of_the_reference,
    take_undisturbed,
)
from harness.runtime import flags

# Writes that stay in the cache can beat the memory limit a little, but not by this much.
_IMPLAUSIBLE_SHARE = 2.0
_PROBES_IN_DOUBT = 10


class Timed(NamedTuple):
    evidence: Evidence
    measurements: Measurements
    watched: Returned
    """The profiled call. A slow solution has none yet, and here it is its first."""
    bytes_per_ms: float
    is_rough: bool


def measure(pair: Pair, checker: Checker, first: Returned, pace: Callable[[], Pace]) -> Timed:
    """Call it with the device shared."""
    context, device = pair.context, pair.context.device
    baselines = prepare_baselines(context)
    rates = PeakRates(device, context.setup.hardware.name, context.setup.cache)
    device.throttling()  # The first question is slow.
    with Block(pair, checker, baselines) as block, context.link.using("exclusive"):
        key = "cost", context.settings.precision, context.settings.diagnose
        cost = context.problem.remember(key, lambda: count_cost(context))
        context.link.announce(MEASURING)
        bytes_per_ms = rates.bytes_per_ms()

        take = functools.partial(block.take, cost.launches)
        samples = _sample(pair, take, pace)
        turns = [sample.ref for sample in samples.taken]
        if samples.is_rough:
            turns = of_the_reference(turns[0], block.take_references_turn, context.settings)
        throttling = device.throttling()

        def may_be_shared() -> bool:
            return samples.shared or any(device.is_shared() for _ in range(_PROBES_IN_DOUBT))

        clock_check.require_honest_clock(
            samples.taken, take, may_be_shared, bytes_per_ms, device.hold_ms
        )
        profiled = None if samples.is_rough else profile(pair, checker)
        watched = profiled.returned if profiled else first
        timing = _timing(turns, samples.taken, _clock(context, samples.taken, watched.profile))
        clock_check.require_consistent_profile(watched, timing, may_be_shared)
        tf32 = watched.flags.get("cuda.matmul.fp32_precision") == "tf32"
        context.link.announce(MEASURING)
        roofline = cost.roofline(rates, tf32=tf32 and not device.kind.is_host)

    findings = _noise_findings(samples, context, throttling)
    # The launch does not count, since an empty workload needs none.
    if not device.kind.is_host and roofline.work_ms > _IMPLAUSIBLE_SHARE * median(timing.new_ms):
        findings[Finding.BELOW_LIMIT] = (
            f"the {roofline.bound} limit is {duration(roofline.least_ms)}"
        )
    evidence = baselines.evidence | block.evidence | Evidence(findings)
    measured = Measurements(
        timing=timing,
        ref_profile=cost.operators,
        limit=roofline,
        ref_flags=flags.current(),
        new_flags=watched.flags,
    )
    if profiled:
        evidence, measured = evidence | profiled.evidence, profiled.add_to(measured)
    return Timed(evidence, measured, watched, bytes_per_ms, samples.is_rough)


def _sample(pair: Pair, take: Callable[[], Sample], pace: Callable[[], Pace]) -> Samples:
    context, link = pair.context, pair.context.link

    def undisturbed() -> Samples:
        is_shared, settings = context.device.is_shared, context.settings
        return take_undisturbed(take, is_shared, pace, settings, lambda: pair.candidate.spent_s)

    samples = undisturbed()
    if _waited_for_memory(samples) and link.has_neighbours():
        with link.using("none"):
            link.reserve(WHOLE_CARD)
        return undisturbed()
    return samples


def _waited_for_memory(samples: Samples) -> bool:
    waited = sum(sample.waited_for_memory for sample in samples.taken)
    return 2 * waited >= len(samples.taken) and not samples.is_rough


def _noise_findings(samples: Samples, context: Context, throttling: str) -> dict[Finding, str]:
    findings = {}
    if throttling:
        findings[Finding.THROTTLED] = f"the card was slowed by {throttling}"
    if samples.shared:
        findings[Finding.GPU_SHARED] = "another process was running work on the card"
    if _waited_for_memory(samples):
        findings[Finding.GPU_FULL] = "most samples waited for memory"
    if not (samples.is_rough or has_converged(samples.taken, context.settings)):
        margin = noise(samples.taken)
        findings[Finding.UNCONVERGED] = f"noise is ±{margin:.1%} after {len(samples.taken)} samples"
    return findings


def _clock(context: Context, samples: Sequence[Sample], profiled: Profile | None) -> Clock:
    """The device's clock, with the bias that each side's launches add to it."""
    clock = context.device.clock(context.settings.l2)
    kernels = profiled.kernels if profiled and not context.device.kind.is_host else []
    ref = stats.launch_bias(samples[0].ref_launches, median(one.ref.ms for one in samples))
    new = stats.launch_bias(sum(k.launches for k in kernels), median(one.new_ms for one in samples))
    return clock.replace(bias=math.hypot(clock.bias, ref, new))


def _timing(turns: Sequence[Turn], samples: Sequence[Sample], clock: Clock) -> Timing:
    return Timing(
        clock=clock,
        ref_ms=_rounded(turn.ms for turn in turns),
        new_ms=_rounded(sample.new_ms for sample in samples),
        ref_host_ms=_rounded(turn.host_ms for turn in turns),
        new_host_ms=_rounded(sample.new_host_ms for sample in samples),
        baselines_ms={
            name: _rounded(turn.baselines_ms[name] for turn in turns)
            for name in turns[0].baselines_ms
        },
    )


def _rounded(times_ms: Iterable[float]) -> list[float]:
    return [float(f"{ms:.6g}") for ms in times_ms]
