"""Opening run folders that are large, or partly unreadable."""

import random
import tracemalloc

import pytest
from support import made_result, made_run

from harness.store import open_run


@pytest.mark.parametrize("log", ["logs/" + "x" * 300, "logs/a\0b", "logs/loop"])
def test_a_log_that_cannot_be_read_is_no_crash(tmp_path, log):
    run = open_run(made_run(tmp_path, [made_result("p", "s", None, log=log)]))
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/loop").symlink_to("loop")
    text = run.log(run.results[0])
    assert text == "" or "cannot be read" in text


def test_results_take_less_memory_than_their_file(tmp_path):
    generator, result = random.Random(0), made_result("p", "s", 2.0)

    def sampled(name):
        sides = ("ref_ms", "new_ms", "ref_host_ms", "new_host_ms")
        times = {side: [round(generator.gauss(1, 0.01), 5) for _ in range(100)] for side in sides}
        return result.replace(solution=name, timing=result.timing.replace(**times))

    made_run(tmp_path, [sampled(f"s{n}") for n in range(500)])
    tracemalloc.start()
    try:
        results = open_run(tmp_path).results
        assert sum(one.passed for one in results) == 500
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < (tmp_path / "results.jsonl").stat().st_size
    assert [one.solution for one in (results[-1], *results[9:11])] == ["s499", "s9", "s10"]
