"""Opens a Ray cluster. Ray is an extra, and reads its environment as it is imported."""

import atexit
import contextlib
import importlib.util
import os
import shutil
import site
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.core.errors import UserError
from harness.process.environment import base_environment
from harness.schedule.work import Pool


def connect(address: str, device: str, cache: Path | None, jobs: int | None) -> Pool:
    if not importlib.util.find_spec("ray"):
        raise UserError("--ray needs Ray: pip install ray")
    own = address == "local"
    with private_environment() if own else contextlib.nullcontext():
        from harness.schedule.ray.cluster import RayPool

        return RayPool(address, device, cache, jobs)


@contextlib.contextmanager
def private_environment() -> Iterator[None]:
    """A Ray that starts in here listens on loopback, and contacts nothing beyond this machine.

    Even with usage statistics off, Ray asks the clouds' metadata services where it runs, unless it
    finds a cluster file in the home folder.
    """
    home = Path(tempfile.mkdtemp(prefix="kernel-harness-ray-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    changes = {
        "HOME": str(home),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
        "PYTHONPATH": base_environment()["PYTHONPATH"],
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Despite its name: use the loopback address.
    }
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in changes:
            os.environ.pop(name, None)
        os.environ.update(before)
