"""A result with no verdict costs the model only if the model brought it about."""

import asyncio
from types import SimpleNamespace

import pytest
from support import PROBLEM, made_result, solution

import harness
from harness import reward
from harness.process.sandbox import policy

confined = pytest.mark.skipif(bool(policy.obstacle()), reason=policy.describe())


class ScriptedJudge:
    """Gives these statuses in turn. `silent` never answers, and the other two are errors."""

    def __init__(self, statuses):
        self.left, self.asked = statuses.split(), []

    async def aevaluate(self, problem, answer, **settings):
        self.asked.append((problem, answer.text, settings))
        status = self.left.pop(0)
        if status == "silent":
            await asyncio.Event().wait()
        if status in ("late", "unreachable"):
            raise asyncio.TimeoutError if status == "late" else harness.MachineFault("no answer")
        return made_result("p", "s", None, status=status)


@pytest.mark.parametrize(
    ("statuses", "value"),
    [  # The answer, the control, and the answer again.
        ("correct", 1),
        ("timeout", -1),
        ("unreachable", None),
        ("problem_error problem_error", None),
        ("harness_error out_of_memory", None),
        ("skipped build_error", None),
        ("late late", None),
        ("harness_error rejected correct", 1),
        ("harness_error rejected harness_error", -1),
        ("problem_error correct problem_error", -1),
        ("late rejected late", -1),
    ],
)
def test_the_answer_is_to_blame_only_if_a_harmless_one_gets_through(statuses, value):
    judge = ScriptedJudge(statuses)
    assert reward.Rewards(judge).trl_reward([""], [solution()], problem=[PROBLEM]) == [value]
    assert judge.left == []


def test_a_call_ends_even_if_the_judge_never_answers():
    rewards = reward.Rewards(ScriptedJudge("silent silent"), wait_s=0.1)
    assert rewards.trl_reward([""], [solution()], problem=[PROBLEM]) == [None]


def test_trainers_that_need_a_number_get_the_one_for_no_verdict():
    rewards = reward.Rewards(ScriptedJudge("unreachable " * 2), unjudged=0.25)
    verl = rewards.compute_score("", solution(), PROBLEM)
    assert verl == {"score": 0.25, "judged": 0, "correct": 0, "speedup": 0}
    samples = [SimpleNamespace(response=solution(), label=PROBLEM)] * 2
    assert asyncio.run(rewards.slime_reward(None, samples)) == [0.25, 0.25]


def test_the_models_last_message_is_judged_in_the_sandbox_with_stricts_rejections():
    judge = ScriptedJudge("wrong")
    chat = [
        {"role": "assistant", "content": "a draft"},
        {"role": "assistant", "content": [{"type": "text", "text": "the answer"}]},
        {"role": "tool", "content": "its output"},
    ]

    async def inside_an_event_loop():
        return reward.Rewards(judge, sandbox=False).trl_reward([""], [chat], code=[PROBLEM])

    assert asyncio.run(inside_an_event_loop()) == [-1]
    ((problem, text, settings),) = judge.asked
    assert (problem, text, settings["sandbox"]) == (PROBLEM, "the answer", True)
    assert {"fragile", "no_custom_kernel"} <= set(settings["reject"])


def test_equal_answers_in_a_batch_get_one_verdict():
    judge, answers = ScriptedJudge("wrong wrong"), [solution(), solution("x"), solution()]
    assert reward.Rewards(judge).trl_reward([""] * 3, answers, problem=[PROBLEM] * 3) == [-1] * 3
    assert sorted(text for _, text, _ in judge.asked) == sorted(answers[:2])


def test_a_data_set_with_no_problems_is_refused():
    with pytest.raises(harness.UserError, match="'problem' column"):
        reward.trl_reward([""], [solution()], question=[PROBLEM])


@confined
def test_a_solution_that_brings_about_a_fault_gets_the_penalty(cpu, tmp_path):
    """The file stands for anything that the two share, such as a card's memory."""
    marker = str(tmp_path / "spoiled")
    problem = PROBLEM.replace("return 2 * x", "return 2 * x if not spoiled() else None + 1")
    problem += f"""
def spoiled():
    import os
    if os.path.exists({marker!r}):
        os.remove({marker!r})
        os.kill(os.getpid(), 9)
"""
    spoils = solution(f"open({marker!r}, 'w').close() or x + x")
    value, result = asyncio.run(
        reward.Rewards(cpu, sandbox_write=[str(tmp_path)]).reward(problem, spoils)
    )
    assert value == -1
    assert "only this solution" in result.reason


@confined
@pytest.mark.parametrize(
    ("top", "value"),
    [
        ("raise ModuleNotFoundError('', name='cupy')", -1),
        ("import triton\n@triton.jit\ndef kernel(): pass", None),
    ],
)
def test_a_skip_is_the_machines_fault_only_if_it_lacks_the_language(cpu, top, value):
    assert reward.Rewards(cpu).trl_reward([""], [solution(top=top)], problem=[PROBLEM]) == [value]
