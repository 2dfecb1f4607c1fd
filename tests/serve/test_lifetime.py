"""A server with a token and a short queue is filled, killed, started again and drained."""

import contextlib
import signal

import psutil
import pytest
from serving import Server
from support import PROBLEM, eventually, read_csv, solution

import harness
from harness.process.sandbox import policy

pytestmark = pytest.mark.skipif(bool(policy.obstacle()), reason=policy.describe())

SLOW = solution(top="time.sleep(1.5)")


def test_from_start_to_drain(tmp_path):
    with contextlib.closing(Server(tmp_path, "--queue", 1, token="sesame")) as first:
        assert first.post(SLOW, headers={"Authorization": "Bearer no"}).status_code == 401
        with pytest.raises(harness.UserError, match="TOKEN"), harness.Client(first.url) as client:
            client.evaluate(PROBLEM, SLOW)
        assert first.http.get("/", auth=("anyone", "sesame")).status_code == 200

        answered = first.post(solution("x")).json()
        accepted = first.post(SLOW, wait=0).json()
        full = first.post(solution())
        assert (full.status_code, full.headers["Retry-After"]) == (429, "1")
        family = psutil.Process(first.process.pid).children(recursive=True)
    assert not psutil.wait_procs(family, timeout=60)[1] or all(
        one.status() == psutil.STATUS_ZOMBIE for one in family if one.is_running()
    )

    with harness.Client(first.url, token="sesame") as client:
        waiting = client.submit(PROBLEM, solution())  # Through no server, then a full queue.
        again = Server(tmp_path, "--queue", 1, port=first.port, token="sesame")
        with contextlib.closing(again):
            assert again.http.get(f"/v1/jobs/{answered['id']}").json() == answered
            resumed = again.http.get(f"/v1/jobs/{accepted['id']}", params={"wait": 200})
            assert resumed.json()["result"]["status"] == "pass"
            assert waiting.result(200).passed

            last = again.post(SLOW, attempt="last", wait=0).json()
            again.process.send_signal(signal.SIGTERM)
            eventually(lambda: again.http.get("/health").status_code == 503)
            assert again.post(solution(top="# late")).status_code == 503
            drained = again.http.get(f"/v1/jobs/{last['id']}", params={"wait": 200})
            assert drained.json()["result"]["status"] == "pass"
            assert again.process.wait(60) == 0
    assert len(read_csv(again.out / "results.csv")) == 4
