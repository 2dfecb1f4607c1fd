"""The owner's side of the fork server."""

import contextlib
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from harness.core.errors import MachineFault
from harness.process import fork_server_main
from harness.process.environment import base_environment
from harness.process.worker import Spawner


class ForkServer:
    """Starts a fork server, and starts it again if it dies.

    It is a new interpreter and not a `multiprocessing` child, so the owner may be a notebook, a
    script with no `__main__` guard, or a process that has used CUDA.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._closed = False
        self._start()

    def _start(self) -> None:
        root = Path(tempfile.mkdtemp(prefix="kernel-harness-")).resolve()
        requests, far = socket.socketpair(type=socket.SOCK_SEQPACKET)
        module = ["-m", fork_server_main.__name__]
        with far, (root / "server.log").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, *module, str(far.fileno()), str(root)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[far.fileno()],
                cwd=root,
                env=base_environment(),
                start_new_session=True,
            )
        self._spawner = Spawner(requests, root)

    @property
    def spawner(self) -> Spawner:
        with self._lock:
            if self._closed:
                raise MachineFault("the run has ended")
            if self._process.poll() is not None:
                self._stop()
                self._start()
            return self._spawner

    def last_words(self) -> str:
        """The last line that the server printed, which says why if it could not start."""
        with contextlib.suppress(OSError, IndexError):
            return (self._spawner.root / "server.log").read_text().strip().splitlines()[-1]
        return ""

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._closed = True
                self._stop()

    def _stop(self) -> None:
        self._process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=30)
        self._spawner.requests.close()
        shutil.rmtree(self._spawner.root, ignore_errors=True)
