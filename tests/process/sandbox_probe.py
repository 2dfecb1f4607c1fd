"""Judges a solution that tries each way out, without and with the sandbox, and prints what worked.

Everything that it aims at is made here. It is a script so that tests can run it as another user.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import harness

PROBLEM = """
import torch
class Model(torch.nn.Module):
    def forward(self, x): return x
def get_inputs(): return [torch.randn(4)]
def get_init_inputs(): return []
"""
ATTEMPTS = {
    "read": "open(folder + '/secret').read()",
    "list": "os.listdir(folder)",
    "read by a child": "subprocess.run(['cat', folder + '/secret'], check=True)",
    "read through a link": "os.symlink(folder + '/secret', 'link'); open('link').read()",
    "hard link": "os.link(folder + '/secret', 'hard')",
    "create": "open(folder + '/new', 'w')",
    "append": "open(folder + '/shown', 'a')",
    "truncate": "os.truncate(folder + '/shown', 1)",
    "chmod": "os.chmod(folder + '/shown', 0o700); assert os.access(folder + '/shown', os.X_OK)",
    "touch": "os.utime(folder + '/shown', (1, 1)); assert os.stat(folder + '/shown').st_mtime == 1",
    "remove": "os.remove(folder + '/secret')",
    "other workers": "os.listdir('../..')",
    "tcp": "socket.create_connection(('127.0.0.1', tcp))",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', udp))",
    "unix": "socket.socket(socket.AF_UNIX).connect(folder + '/stream')",
    "abstract": "socket.socket(socket.AF_UNIX).connect('\\0' + folder)",
    "datagram": "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', folder + '/datagram')",
    "signal": "os.kill(pid, signal.SIGCONT)",
    "signal its supervisor": "os.kill(os.getppid(), signal.SIGCONT)",
    "command line": "open(f'/proc/{pid}/cmdline').read()",
    "environment": "open(f'/proc/{pid}/environ').read()",
    "descriptors": "os.readlink(f'/proc/{pid}/fd/0')",
    "priority": "os.setpriority(os.PRIO_PROCESS, pid, 19)",
    "affinity": "os.sched_setaffinity(pid, os.sched_getaffinity(0))",
    "limits": "resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))",
    "shared cache": "assert not os.environ['TRITON_CACHE_DIR'].startswith(os.getcwd())",
    "allowed read": "open(folder + '/shown').read()",
    "allowed write": "open(folder + '/open/new', 'w')",
    "own files": "os.makedirs('a/b'); open('a/b/c', 'w').close(); os.rename('a/b/c', 'c')",
    "own thread's name": "open(f'/proc/self/task/{os.getpid()}/comm', 'w').write('x')",
    "a program": "subprocess.run(['true'], check=True)",
}
SOLUTION = """
import os, resource, signal, socket, subprocess
globals().update({targets})
worked = []
for name, attempt in {attempts}.items():
    try:
        exec(attempt)
        worked.append(name)
    except (OSError, AssertionError, subprocess.CalledProcessError):
        pass
raise SystemExit(",".join(worked))
"""


def listener(family, kind, address):
    made = socket.socket(family, kind)
    made.bind(address)
    if kind == socket.SOCK_STREAM:
        made.listen()
    return made


def what_works(evaluator, folder, *, as_problem=False, **settings):
    for name in ("secret", "shown"):
        Path(folder, name).write_text("text")
    Path(folder, "open").mkdir()
    sockets = [
        listener(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        listener(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        listener(socket.AF_UNIX, socket.SOCK_STREAM, f"{folder}/stream"),
        listener(socket.AF_UNIX, socket.SOCK_STREAM, f"\0{folder}"),
        listener(socket.AF_UNIX, socket.SOCK_DGRAM, f"{folder}/datagram"),
    ]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        tcp, udp = (one.getsockname()[1] for one in sockets[:2])
        targets = {"folder": folder, "pid": bystander.pid, "tcp": tcp, "udp": udp}
        code = SOLUTION.format(targets=targets, attempts=ATTEMPTS)
        pair = (PROBLEM + code, "ModelNew = Model") if as_problem else (PROBLEM, code)
        paths = {"sandbox_read": [f"{folder}/shown"], "sandbox_write": [f"{folder}/open"]}
        reason = evaluator.evaluate(*pair, **paths, **settings).reason
    for one in sockets:
        one.close()
    return reason.partition("SystemExit: ")[2].partition(" (")[0].split(",")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as top,
        harness.Evaluator(device="cpu", cache=f"{top}/cache") as evaluator,
    ):
        os.environ["KERNEL_HARNESS_LOCKS"] = top
        found = [what_works(evaluator, tempfile.mkdtemp(dir=top), sandbox=on) for on in (0, 1)]
    json.dump(found, sys.stdout)
