"""Turns each trainer's call into a reward."""

import asyncio
import logging
import os
import secrets
import threading
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from harness.api import Evaluator
from harness.client import Client
from harness.core.errors import UserError
from harness.core.records import Result
from harness.problem.completion import Completion
from harness.reward import blame
from harness.reward.scoring import REJECTED, score

Value = TypeVar("Value")
Answer = str | Sequence[Mapping[str, Any]]
"""A model's raw answer, or a conversation that ends with one."""

URL_VARIABLE = "KERNEL_HARNESS_URL"

_PROBLEM_COLUMNS = ("problem", "reference_code", "code", "ground_truth")

_log = logging.getLogger(__name__)


class Reward(NamedTuple):
    score: float | None
    """None where the machine or the problem is at fault."""
    result: Result


class Rewards:
    """The trainers' functions, with choices of your own.

    `judge` is a `Client` or an `Evaluator`, and `settings` go to each of its calls. `unjudged`
    stands in for None where a trainer needs a number. No call takes longer than `wait_s`.
    """

    def __init__(
        self,
        judge: Client | Evaluator | None = None,
        *,
        score: Callable[[Result], float | None] = score,
        unjudged: float = 0.0,
        wait_s: float = 3600,
        **settings: Any,
    ) -> None:
        self._judge, self._score, self._unjudged, self._wait_s = judge, score, unjudged, wait_s
        self._settings = {"reject": REJECTED, "seed": None} | settings | {"sandbox": True}
        self._lock = threading.Lock()

    async def reward(self, problem: str, answer: Answer) -> Reward:
        """`problem` is its source, or its path."""

        async def ask(solution: Completion, *, anew: bool) -> Result:
            judge, settings = await asyncio.to_thread(self._open), self._settings
            if anew and isinstance(judge, Client):
                settings = settings | {"attempt": secrets.token_hex(8)}
            return await judge.aevaluate(problem, solution, **settings)

        result = await blame.settle(ask, Completion(_text(answer)), self._wait_s)
        value = self._score(result)
        if value is None:
            _log.warning("no reward: %s", result.feedback.partition("\n")[0])
        return Reward(value, result.without_seed())

    def compute_score(
        self,
        data_source: str,
        solution_str: str,
        ground_truth: str,
        extra_info: object = None,
        **_: object,
    ) -> dict[str, float]:
        """For verl. `ground_truth` is the problem."""
        value, result = _finish(self.reward(ground_truth, solution_str))
        return {
            "score": self._unjudged if value is None else value,
            "judged": float(value is not None),
            "correct": float(result.correct),
            "speedup": result.speedup or 0.0,
        }

    def trl_reward(
        self, prompts: object, completions: Sequence[Answer], **columns: Any
    ) -> list[float | None]:
        """For TRL. The data set's `problem` column holds the problems."""
        problems = next((columns[name] for name in _PROBLEM_COLUMNS if name in columns), None)
        if problems is None:
            raise UserError("the data set needs a 'problem' column, with each problem's source")
        return _finish(self._scores(zip(problems, completions, strict=True)))

    async def slime_reward(self, args: object, sample: Any, **_: object) -> Any:
        """For slime. `sample.label` is the problem. A list of samples gets a list of rewards."""
        samples = sample if isinstance(sample, list) else [sample]
        scores = await self._scores((one.label, one.response) for one in samples)
        values = [self._unjudged if value is None else value for value in scores]
        return values if isinstance(sample, list) else values[0]

    async def _scores(self, pairs: Iterable[tuple[str, Answer]]) -> list[float | None]:
        """Equal answers are judged once, or the noise between their times would be an advantage."""
        asked = [(problem, _text(answer)) for problem, answer in pairs]
        distinct = list(dict.fromkeys(asked))
        rewards = await asyncio.gather(*(self.reward(*pair) for pair in distinct))
        scores = {pair: reward.score for pair, reward in zip(distinct, rewards, strict=True)}
        return [scores[pair] for pair in asked]

    def _open(self) -> Client | Evaluator:
        with self._lock:
            if self._judge is None:
                url = os.environ.get(URL_VARIABLE)
                self._judge = Client(url) if url else Evaluator(sandbox=True)
            return self._judge


def _text(answer: Answer) -> str:
    if isinstance(answer, str):
        return answer
    said = [one.get("content") for one in answer if one.get("role", "assistant") == "assistant"]
    last = (said[-1] if said else None) or ""
    return last if isinstance(last, str) else "".join(part.get("text", "") for part in last)


def _finish(work: Coroutine[Any, Any, Value]) -> Value:
    """On a thread of its own, since the caller's may be running an event loop."""
    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(asyncio.run, work).result()
    finally:
        thread.shutdown(wait=False)
