"""Whatever a candidate sends, the judge gives it a verdict and goes on."""

import json
import random
import socket
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import PROBLEM, solution

from harness.candidate.protocol import BuildRequest, Failed, Returned
from harness.process.channel import Channel, Closed, Malformed

HONEST = {"layout": {"dtype": "float32", "shape": [64]}, "changed": [], "ms": 1, "host_ms": 1}
ODD = [None, -1, 2**70, 1e999, "x", "float32", [], [-64], [2**40] * 3, [7], {}, [[[]]], True]
ODD += [{"type": "list", "keys": [0, 1], "items": []}, {"type": "int", "text": "no"}]


def frame(name, body, length=None):
    data = f"{name}\n".encode() + (body if isinstance(body, bytes) else json.dumps(body).encode())
    return struct.pack("!4sQ", b"KHM1", length or len(data)) + data


def sender(data):
    """A solution that writes `data` to its channel in place of a reply."""
    top = f"""
import gc
def send():
    (channel,) = (one for one in gc.get_objects() if type(one).__name__ == "Channel")
    channel.connection.sendall({data!r})
    time.sleep(100)
"""
    return solution("send()", top)


@given(
    st.binary()
    | st.builds(frame, st.sampled_from(["Returned", "Failed", "BuildRequest", "x"]), st.binary())
    | st.builds(frame, st.just("Returned"), st.just(b"[" * 5000))
)
def test_noise_is_never_a_message(data):
    ours, theirs = socket.socketpair()
    with ours, pytest.raises((Closed, Malformed)):
        with theirs:
            theirs.sendall(data)
        Channel(ours, limit_mib=1).receive(Returned, Failed, BuildRequest, timeout_s=5)


@pytest.mark.parametrize("seed", range(30))
def test_a_mutated_reply_never_passes_and_never_harms_the_judge(cpu, seed):
    generator = random.Random(seed)
    reply = json.loads(json.dumps(HONEST))
    target = generator.choice([reply, reply["layout"]])
    target[generator.choice([*target, "strides", "profile", "breach"])] = generator.choice(ODD)
    result = cpu.evaluate(PROBLEM, sender(frame("Returned", reply)))
    assert result.status in ("rejected", "wrong"), result.feedback


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"pickle or worse", "no message"),
        (frame("Returned", {}, length=1 << 60), "reply_limit_mib"),
        (frame("Failed", {"status": "pass", "reason": ""}), "invalid reply"),
        (
            frame("BuildRequest", {"spec": {"name": "x", "files": {"../x": ""}, "sources": []}}),
            "below",
        ),
    ],
)
def test_a_refusal_names_its_cause(cpu, data, said):
    result = cpu.evaluate(PROBLEM, sender(data))
    assert result.status == "rejected"
    assert said in result.reason
    assert cpu.evaluate(PROBLEM, solution()).passed
