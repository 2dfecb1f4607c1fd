"""Opens the queue that judges a run's jobs."""

from pathlib import Path

from harness.schedule.executor import Executor
from harness.schedule.local import LocalPool
from harness.schedule.ray.connect import connect


def open_queue(
    device: str, cache: Path | None, jobs: int | None, ray: str | None = None
) -> Executor:
    """Over this machine's devices, or over those of the Ray cluster at the address `ray`."""
    return connect(ray, device, cache) if ray else LocalPool(device, cache, jobs)
