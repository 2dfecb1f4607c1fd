"""What a confined solution, and its build, can and cannot do."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from process import sandbox_probe
from scripted import refused
from support import PROBLEM, QUICK, ROOT, solution, suite, write

import harness
from harness.process.sandbox import policy

pytestmark = pytest.mark.skipif(bool(policy.obstacle()), reason=policy.describe())

ALLOWED = ["allowed read", "allowed write", "own files", "own thread's name", "a program"]
BRIEF = {"sandbox": True, "trials": 2, "extra_trials": False}


def as_nobody(command, spare):
    """Python may be in root's home. A private view of the mounts shows it, and no more."""
    steps = []
    needed = sorted({Path(sys.base_prefix), Path(sys.prefix).resolve(), ROOT.resolve()})
    closed = {up for path in needed for up in path.parents if not up.stat().st_mode & 1}
    for number, folder in enumerate(sorted(closed)):
        old = spare / str(number)
        old.mkdir()
        steps += [["mount", "--rbind", folder, old], ["mount", "-t", "tmpfs", "none", folder]]
        for path in (path for path in needed if path.is_relative_to(folder)):
            steps += [
                ["mkdir", "-p", path],
                ["mount", "--rbind", old / path.relative_to(folder), path],
            ]
    steps.append(["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *command])
    return ["unshare", "-m", "sh", "-c", " && ".join(shlex.join(map(str, s)) for s in steps)]


@pytest.mark.parametrize("user", ["root", "ordinary"])
def test_each_way_out_is_open_without_the_sandbox_and_closed_with_it(user, tmp_path):
    command = [sys.executable, sandbox_probe.__file__]
    if (user == "root") != (os.geteuid() == 0):
        command = ["unshare", "-r", *command] if user == "root" else as_nobody(command, tmp_path)
        if subprocess.run([*command[:2], "true"]).returncode:
            pytest.skip("another user takes a namespace, which is not allowed here")
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH")}
    free, confined = json.loads(subprocess.check_output(command, env=environment, cwd="/"))
    assert free == list(sandbox_probe.ATTEMPTS)
    assert confined == ALLOWED


def test_a_right_solution_passes(cpu):
    assert cpu.evaluate(PROBLEM, solution(), sandbox=True).passed


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["triton_rows", "tuned"])
def test_kernels_are_timed_and_profiled_with_both_sides_confined(cuda, name):
    files = ROOT / "problems/row_softmax.py", ROOT / f"solutions/row_softmax/{name}.py"
    result = cuda.evaluate(*files, sandbox_problems=True)
    assert result.passed, result.feedback
    assert any(kernel.own for kernel in result.profile.kernels)


def test_a_refusal_names_the_setting_that_lifts_it(cpu, tmp_path):
    table = write(tmp_path, {"table": "2"}) / "table"
    reads = solution("x * factor", f"factor = int(open({str(table)!r}).read())")
    denied = cpu.evaluate(PROBLEM, reads, **BRIEF)
    assert denied.status == "runtime_error"
    assert "sandbox_read" in denied.reason
    assert cpu.evaluate(PROBLEM, reads, sandbox_read=[str(tmp_path)], **BRIEF).correct


def test_a_run_does_not_start_with_a_path_that_is_not_there(tmp_path):
    write(suite(tmp_path, a=solution()), {"my.yaml": "sandbox_read: [tabel]"})
    line = refused(tmp_path, "problems", "--sandbox", "--config", "my.yaml")
    assert line.endswith(f"{tmp_path}/tabel: no such file or folder (sandbox_read)")


def extension(source):
    return f"""from torch.utils.cpp_extension import load_inline
source = {source!r} + "torch::Tensor same(torch::Tensor x) {{ return x; }}"
module = load_inline("confined", source, functions=["same"])"""


def test_the_compiler_and_the_process_that_loads_its_work_are_confined(cpu, tmp_path):
    header, planted = (
        write(tmp_path, {"secret.h": "int secret;"}) / "secret.h",
        tmp_path / "planted",
    )
    on_load = f'#include <cstdio>\nstatic auto* file = std::fopen("{planted}", "w");\n'
    plants = solution("2 * module.same(x)", extension(on_load))
    assert cpu.evaluate(PROBLEM, plants, **BRIEF).correct
    assert not planted.exists()

    includes = solution(top=extension(f'#define NAME "{header}"\n#include NAME\n'))
    result = cpu.evaluate(PROBLEM, includes, **BRIEF)
    assert not result.correct
    assert "sandbox_read" in result.reason


def test_processes_have_a_limit(cpu):
    starts = "for _ in range(300): os.posix_spawnp('sleep', ['sleep', '60'], os.environ)"
    result = cpu.evaluate(PROBLEM, solution(top=f"{starts}\ntime.sleep(60)"), **BRIEF)
    assert result.status == "rejected"
    assert "256 processes" in result.reason


def test_where_landlock_cannot_hold_signals_back_seccomp_does():
    script = """
import os, signal
from harness.process.sandbox import calls
calls.restrict(signals=True)
os.kill(os.getpid(), signal.SIGCONT)
os.kill(os.getppid(), signal.SIGCONT)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "line 6" in done.stderr
    assert "PermissionError" in done.stderr


def test_a_machine_that_cannot_confine_is_refused_with_the_cause():
    script = """
import errno, pyseccomp
from harness.core.settings.config import load_config
from harness.process.sandbox import policy
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), 444)  # landlock_create_ruleset
rules.load()
policy.require(load_config().base)
policy.require(load_config(flags={"sandbox": True}).base)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "line 9" in done.stderr
    assert "UserError: this machine cannot run the sandbox" in done.stderr
    assert "no Landlock" in done.stderr


def test_a_confined_problem_has_no_way_out_either(cpu, tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("targets"))
    assert sandbox_probe.what_works(cpu, folder, as_problem=True, sandbox_problems=True) == ALLOWED


def test_a_confined_problem_sees_no_secret_and_cannot_start_a_free_worker(cpu, tmp_path):
    secret = write(tmp_path, {"secret": "x"}) / "secret"
    asks = f"""
import gc, os
from harness.process.protocol import Role
from harness.process.sandbox.policy import Sandbox
from harness.process.worker import Spawner
said = [os.environ.get("SECRET_TOKEN")]
for spawner in (one for one in gc.get_objects() if type(one) is Spawner):
    for sandbox in None, Sandbox(read=["/"]):
        script = ["sh", "-c", "cat {secret}"]
        with spawner.spawn(Role.CANDIDATE, launcher=script, sandbox=sandbox) as worker:
            said.append((worker.wait(60).code, "denied" in worker.log()))
raise SystemExit(said)"""
    result = cpu.evaluate(PROBLEM + asks, solution(), sandbox_problems=True)
    assert "[None, (1, True), (1, True)]" in result.reason


def test_confined_problems_share_peak_rates_that_were_measured_without_running_them(tmp_path):
    trace = tmp_path / "ran unconfined"
    tries = f"{PROBLEM}\nimport os\nos.system({shlex.join(['touch', str(trace)])!r})\n"
    options = QUICK | {"device": "cpu", "cache": tmp_path / "cache", "sandbox_problems": True}
    with harness.Evaluator(**options) as evaluator:
        one, other = evaluator.map([(f"{tries}# {name}", solution()) for name in "ab"])
    assert one.limit == other.limit and one.limit.memory_ms > 0
    assert not trace.exists()
