"""What counts against a solution's memory and scratch space."""

import pytest
from support import PROBLEM, solution

BRIEF = {"trials": 1, "extra_trials": False}
FILL = "for at in range(0, len(block), 4096): block[at] = 1"


@pytest.mark.parametrize(
    "hoard",
    [
        f"import mmap\nblock = mmap.mmap(-1, 400 << 20)\n{FILL}",
        "kept = [torch.ones(5 << 20).share_memory_() for _ in range(20)]",
        "file = os.memfd_create('tensors')\nfor _ in range(400): os.write(file, bytes(1 << 20))",
    ],
    ids=["mapped", "tensors", "never mapped"],
)
def test_shared_memory_counts(cpu, hoard):
    result = cpu.evaluate(PROBLEM, solution(top=f"{hoard}\ntime.sleep(60)"), host_memory_gib=0.3)
    assert result.status == "out_of_memory"
    assert "host_memory_gib" in result.reason


def test_pages_that_forked_children_share_count_once(cpu):
    pool = """
kept = b"x" * (100 << 20)
for _ in range(6):
    if os.fork() == 0:
        time.sleep(1.5)
        os._exit(0)
for _ in range(6):
    os.wait()
"""
    assert cpu.evaluate(PROBLEM, solution(top=pool), host_memory_gib=0.3, **BRIEF).passed


@pytest.mark.parametrize(
    "write",
    [
        "os.makedirs('a/b'); open('a/b/c', 'wb').write(bytes(3 << 20))",
        "for n in range(1000): open(str(n), 'w').close()",
        "import tempfile; file = tempfile.TemporaryFile(); file.write(bytes(3 << 20))",
    ],
    ids=["large", "many", "deleted"],
)
def test_scratch_files_have_a_limit(cpu, write):
    result = cpu.evaluate(PROBLEM, solution(top=f"{write}\ntime.sleep(60)"), scratch_limit_mib=2)
    assert result.status == "rejected"
    assert "2 MiB (scratch_limit_mib)" in result.reason
