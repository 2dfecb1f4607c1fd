from scripted import Queue, command
from support import solution, suite


def test_a_repeated_option_is_never_dropped_in_silence(tmp_path):
    twice = ["--precision", "fp16", "--precision=bf16", "--only", "double", "--only", "double/a"]
    queue = Queue()
    said = command(suite(tmp_path, a=solution()), "problems", *twice, "--json", queue=queue)
    assert queue.jobs[0].settings.precision == "bf16"
    assert said.errors.count("is given 2 times") == 1
    assert "--precision is given 2 times; only the last counts: bf16" in said.errors
    assert len(said.splitlines()) == 1
