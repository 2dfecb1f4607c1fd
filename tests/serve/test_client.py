"""`Client`, and the rewards that trainers get through it."""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import PROBLEM, eventually, solution, write

import harness
from harness import Completion, reward

CPP = """from torch.utils.cpp_extension import load_inline
code = '''torch::Tensor twice(torch::Tensor x) {
  auto y = torch::empty_like(x);
  for (int i = 0; i < x.numel(); ++i) y.data_ptr<float>()[i] = 2 * x.data_ptr<float>()[i];
  return y;
}'''
module = load_inline("rewarded", code, functions=["twice"])"""
GOOD = f"<think>Easy.</think>\n```python\n{solution('module.twice(x)', CPP)}```"


@pytest.fixture
def client(server):
    with harness.Client(server.url) as opened:
        yield opened


def test_files_travel_with_their_helpers_and_results_keep_their_names(client, tmp_path):
    files = {
        "double.py": PROBLEM,
        "own.py": solution("two.TWO * x", "import two"),
        "two.py": "TWO=2",
    }
    write(tmp_path, files)
    pairs = [(tmp_path / "double.py", tmp_path / "own.py"), (PROBLEM, Completion("own.py"))]
    found = [(one.problem, one.solution, one.status) for one in client.map(pairs, timing=False)]
    assert found == [("double", "own", "correct"), ("problem", "completion", "build_error")]


def test_mistakes_and_sizes_come_back_as_from_an_evaluator(client):
    with pytest.raises(harness.UserError, match="did you mean 'trials'"):
        asyncio.run(client.aevaluate(PROBLEM, solution(), trails=1))
    assert client.evaluate(PROBLEM, Completion("#" * (1 << 20))).status == "rejected"


def test_cancelling_a_future_stops_its_job(client, server):
    eventually(lambda: not server.open_jobs())
    future = client.submit(PROBLEM, solution(top="time.sleep(601)"))
    eventually(server.open_jobs)
    assert future.cancel()
    eventually(lambda: not server.open_jobs(), seconds=30)


def test_more_calls_than_a_process_may_have_files_all_end(server):
    script = f"""
import resource, harness, harness.client
harness.client._MOST_UNDER_WAY = 8
resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
with harness.Client({server.url!r}, retry_s=0) as client:
    futures = [client.submit({PROBLEM!r}, {solution("x", "time.sleep(0.3)")!r}) for _ in range(64)]
    assert {{future.result().status for future in futures}} == {{"wrong"}}"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_forked_child_can_use_it(client):
    assert client.evaluate(PROBLEM, Completion("")).status == "build_error"
    if (child := os.fork()) == 0:
        try:
            os._exit(client.submit(PROBLEM, Completion(" ")).result(60).status != "build_error")
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_no_server_or_a_silent_one_is_a_fault_and_no_penalty():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with harness.Client(url, retry_s=0.2) as client:
            rewards = reward.Rewards(client)
            assert rewards.trl_reward([""], [GOOD], problem=[PROBLEM]) == [None]
            assert rewards.compute_score("", GOOD, PROBLEM)["score"] == 0
        silent.listen()
        with harness.Client(url, wait_s=0.2) as client, pytest.raises(harness.MachineFault):
            client.evaluate(PROBLEM, solution())


def test_it_imports_no_torch():
    script = (
        "import sys, harness; harness.Client, harness.reward; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_each_trainer_gets_its_own_shape_of_reward(client):
    rewards = reward.Rewards(client)
    chat = [{"role": "assistant", "content": GOOD}]
    answers = [chat, solution(), "No.", GOOD]
    problems = [PROBLEM] * 3 + [PROBLEM.replace("2 * x", "2 * y")]
    good, *others = rewards.trl_reward([""] * 4, answers, problem=problems, trainer_state=None)
    assert 1 < good <= 2
    assert others == [-1, -1, None]

    verl = rewards.compute_score(data_source="", solution_str=GOOD, ground_truth=PROBLEM, more=1)
    assert (verl["score"], verl["judged"], verl["correct"]) == (good, 1, 1)
    sample = SimpleNamespace(response=GOOD, label=PROBLEM)
    assert asyncio.run(rewards.slime_reward(None, sample)) == good
    assert pickle.loads(pickle.dumps(reward.compute_score)) is reward.compute_score
