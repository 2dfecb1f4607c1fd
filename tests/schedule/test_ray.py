"""Real Ray clusters, on loopback."""

import importlib.util
import subprocess

import pytest
from support import COMMAND, cli, eventually, judging, read_records, solution, suite

from harness.schedule.ray.connect import private_environment

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the ray extra")

BUILDS = "from torch.utils.cpp_extension import load_inline as build\n"
BUILDS += "ext = build('e', 'torch::Tensor f(torch::Tensor x) { return x + x; }', functions='f')"
SOLUTIONS = {
    "built": solution("ext.f(x)", BUILDS),
    "crashes": solution("os.abort()"),
    "unparsable": "def (",
    **{f"right{number}": solution(top="time.sleep(0.5)") for number in range(8)},
    "wrong": solution("x"),
}


def verdicts(folder):
    return sorted((record["solution"], record["status"]) for record in read_records(folder))


def test_two_nodes_agree_with_the_local_pool_though_one_is_killed(tmp_path):
    cli(suite(tmp_path, **SOLUTIONS), *judging(out="local"))
    with private_environment():
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "object_store_memory": 80 << 20}
        cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        try:
            second = cluster.add_node(**node)
            assert cluster.address.startswith("127.0.0.1:")
            command = [*COMMAND, *judging(), "--ray", cluster.address]
            with subprocess.Popen(command, cwd=tmp_path) as run:
                stored = tmp_path / "out/results.jsonl"
                eventually(lambda: stored.exists() and stored.read_text().count("\n") >= 3, 300)
                cluster.remove_node(second, allow_graceful=False)
                assert stored.read_text().count("\n") < len(SOLUTIONS)
                assert run.wait(300) == 0
        finally:
            cluster.shutdown()
    assert verdicts(tmp_path / "out") == verdicts(tmp_path / "local")


def test_ray_local_starts_a_cluster(tmp_path):
    cli(suite(tmp_path, right=solution(), wrong=solution("x")), *judging(), "--ray", "local")
    assert verdicts(tmp_path / "out") == [("right", "pass"), ("wrong", "wrong")]
