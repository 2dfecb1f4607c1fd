"""Hints are functions of figures. Each has figures that get it, and a twin that does not."""

import csv
import io
import subprocess

import pytest
from support import made_result

from harness.candidate.launches import read_launches, read_spills
from harness.core.feedback.hints import hints
from harness.core.feedback.text import FOR_OPERATOR, MOST_CHARACTERS
from harness.core.findings import Finding
from harness.core.records import Counters, Kernel, Launch, Profile, Roofline
from harness.device.cuda.occupancy import Card, occupancy
from harness.judge.profiling import counters
from harness.report.results import detail

H100 = Card(132, 2048, 32, 65536, 228 << 10, 1024)
LAUNCH = Launch(
    grid=(1024, 1, 1),
    block=(256, 1, 1),
    registers=32,
    shared_bytes=0,
    spill_bytes=0,
    occupancy=1,
    multiprocessors=132,
)


def kernel(ms=0.95, launches=1, own=True, counted=None, name="void scale<float>(float*)", **launch):
    return Kernel(
        name=name,
        launches=launches,
        total_ms=ms,
        own=own,
        operator="" if own else "aten::mm",
        launch=LAUNCH.replace(**launch),
        counters=counted and Counters(**counted),
    )


def passing(*kernels, share=0.4, bound="memory", **fields):
    """One call of it takes a millisecond."""
    kernels = kernels or [kernel()]
    times = {"memory_ms": 0, "compute_ms": 0, "launch_ms": 0} | {f"{bound}_ms": share}
    busy_ms = sum(one.total_ms for one in kernels)
    profile = Profile(timer="cupti", kernels=kernels, busy_ms=busy_ms)
    limit = Roofline(moved_bytes=1, flops=1, **times)
    return made_result("p", "s", 2.0, profile=profile, limit=limit, **fields)


def counted(**figures):
    return passing(kernel(counted=figures))


WAITING = {"memory_throughput": 0.1, "stalls": {"barriers": 0.7}}
# The figure that the hint must name, the planted case, and its twin.
CASES = {
    "at_limit": ("90%", passing(share=0.9), passing(share=3)),
    "few_blocks": (
        "4 blocks for the card's 132",
        passing(kernel(grid=(2, 2, 1))),
        passing(kernel(), kernel(ms=0.01, grid=(4, 1, 1))),
    ),
    "small_blocks": ("8 of", passing(kernel(block=(8, 1, 1))), passing(kernel(block=(8, 8, 1)))),
    "spills": ("200 bytes", passing(kernel(spill_bytes=200)), passing(kernel(spill_bytes=8))),
    "launches": ("makes 300", passing(kernel(0.6, 300)), passing(kernel(0.95, 20))),
    "idle": ("100 µs", passing(kernel(0.1)), passing(kernel(0.8))),
    "pytorch_time": (
        "80%",
        passing(kernel(0.2), kernel(0.8, own=False, grid=(1, 1, 1))),
        passing(kernel(0.8), kernel(0.2, own=False)),
    ),
    "low_reuse": ("10%", passing(share=0.1, bound="compute"), passing(share=0.1)),
    "uncoalesced": ("12%", counted(store_efficiency=0.125), counted(store_efficiency=0.9)),
    "bank_conflicts": ("90%", counted(bank_conflicts=0.9), counted(bank_conflicts=0.05)),
    "extra_traffic": ("85%", counted(dram_throughput=0.85), counted(dram_throughput=0.4)),
    "latency": (
        "70% of its warps' time goes to barriers",
        counted(compute_throughput=0.1, **WAITING),
        counted(compute_throughput=0.8, **WAITING),
    ),
}


@pytest.mark.parametrize("code", CASES)
def test_a_hint_names_its_figure_and_spares_the_twin(code):
    figure, planted, twin = CASES[code]
    assert list(hints(planted)) == [code]
    assert figure in hints(planted)[code]
    assert hints(planted)[code] in planted.feedback
    assert hints(twin) == {}


def test_there_are_three_hints_at_most_and_the_weightiest_comes_first():
    flaws = {"grid": (1, 1, 1), "block": (8, 1, 1), "spill_bytes": 99}
    result = passing(kernel(counted={"load_efficiency": 0.4}, **flaws))
    assert list(hints(result)) == ["few_blocks", "small_blocks", "uncoalesced"]


def test_a_pass_lists_its_kernels():
    lines = passing(kernel(0.8, 2, grid=(64, 16, 1)), kernel(0.15, own=False)).feedback.split("\n")
    assert lines == [
        "pass: 2.00 times the speed of the reference (1.00 ms against 2.00 ms)",
        "It reaches 40% of the device's limit (400 µs, set by moving the data).",
        "Its time in one call, by the profiler:",
        "  800 µs in scale: 2 launches, grid 64x16, block 256, 32 registers, no spills, "
        "0 B shared, 100% occupancy",
        "  150 µs in PyTorch: aten::mm 100%",
    ]


def test_the_operators_advice_is_in_detail_alone_and_feedback_is_bounded():
    result = passing(findings=dict.fromkeys(FOR_OPERATOR, "seen"))
    assert result.feedback == passing().feedback
    shown = "\n".join(item for item in detail(result) if isinstance(item, str))
    assert result.feedback in shown
    assert all(code.remedy in shown for code in FOR_OPERATOR)
    wordy = passing(*[kernel(name="k" * 999)] * 100, findings=dict.fromkeys(Finding, "x" * 999))
    assert len(wordy.feedback) <= MOST_CHARACTERS


def test_a_result_without_its_seed_holds_it_nowhere():
    reason = "trial 1: output differs; reproduce with --seed 987654"
    row = made_result("p", "s", None, reason=reason, findings={"fragile": reason}, command=reason)
    assert "987654" not in row.replace(workloads=[row]).without_seed().model_dump_json()


@pytest.mark.parametrize(
    ("blocks", "threads", "registers", "shared_bytes", "share"),
    [
        (9999, 256, 32, 0, 1),
        (9999, 256, 33, 0, 0.75),
        (9999, 128, 255, 0, 0.125),
        (9999, 32, 16, 0, 0.5),
        (9999, 128, 32, 100 << 10, 0.125),
        (66, 1024, 32, 0, 0.25),
    ],
)
def test_occupancy(blocks, threads, registers, shared_bytes, share):
    assert occupancy(H100, blocks, threads, registers, shared_bytes) == share


def test_a_kernels_longest_launch_is_read_from_the_trace():
    def event(microseconds, blocks):
        given = {"grid": [blocks, 1, 1], "block": [256, 1, 1], "shared memory": 0}
        given["registers per thread"] = 32
        return {"cat": "kernel", "name": "k", "dur": microseconds, "args": given}

    trace = {"traceEvents": [{"name": "other"}, event(9, 2048), event(2, 1)]}
    assert read_launches(trace, H100, {"k": 0}) == {"k": LAUNCH.replace(grid=(2048, 1, 1))}


@pytest.mark.nvcc
def test_spills_are_read_from_the_real_compiler(tmp_path):
    (tmp_path / "k.cu").write_text("""
        template <int N> __global__ void __launch_bounds__(1024, 2) hold(volatile float* x) {
          float held[N];
          #pragma unroll
          for (int k = 0; k < N; ++k) held[k] = x[k];
          #pragma unroll
          for (int k = 0; k < N; ++k) x[k + N] = held[k];
        }
        template __global__ void hold<4>(volatile float*);
        template __global__ void hold<64>(volatile float*);
    """)
    command = ["nvcc", "-arch=sm_90", "--cubin", "--resource-usage", "k.cu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    spills = read_spills([done.stdout + done.stderr])
    assert spills["void hold<4>(float volatile*)"] == 0
    assert spills["void hold<64>(float volatile*)"] > 100


def ncu_output(*launches):
    """Each launch gives values to the metrics whose names hold these words."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(
        ["ID", "Kernel Name", "Grid Size", "Metric Name", "Metric Unit", "Metric Value"]
    )
    for number, launch in enumerate(launches):
        for word, value in launch.items():
            (metric,) = (name for name in counters.METRICS if word in name)
            writer.writerow([number, "_Z5scalePf", "(1, 1, 1)", metric, "", value])
    return f'"printed by it\n==PROF== Connected\n{text.getvalue()}'


def test_counters_are_read_from_the_longest_launch():
    requests, sectors = "per_request_pipe_lsu_mem_global_op_", "per_sector_mem_global_op_"
    longest = {"duration": "1,420,832", "dram": "61.92", "lts": "100.40", "l1tex__t": "n/a"}
    longest |= {f"{requests}ld": 1, f"{sectors}ld": 12.5, f"{requests}st": 32, f"{sectors}st": 12.5}
    longest |= {"conflicts": 31, "wavefronts": 62, "shared_ld": 1}
    longest |= {"warp_latency": 20, "long_scoreboard": 15, "_barrier": 1}
    found = counters.read_counters(ncu_output(longest, {"duration": 9, "dram": 1}))
    assert counters.counters_of(kernel(), found) == found["_Z5scalePf"]
    assert counters.counters_of(kernel(name="cale(float*)"), found) is None
    assert found == {
        "_Z5scalePf": Counters(
            dram_throughput=61.92 / 100,
            l2_hits=1,
            load_efficiency=1,
            store_efficiency=0.125,
            bank_conflicts=0.5,
            stalls={"global memory": 0.75},
        )
    }


def test_a_lack_of_permission_is_named():
    log = "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission to access ..."
    assert counters.read_counters(log) == {}
    assert "does not let this user" in counters.complaint(log)


def test_a_vague_time_is_not_said_to_be_at_the_limit():
    precise = passing(share=0.9)
    timing = precise.timing.replace(new_ms=[0.5] * 9 + [1.0] * 2 + [2.0] * 9)
    assert "at_limit" not in hints(precise.replace(timing=timing))
