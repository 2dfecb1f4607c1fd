"""Opens the queue that judges a run's jobs."""

from pathlib import Path

from harness.schedule.local import LocalPool
from harness.schedule.queue import Queue
from harness.schedule.ray.connect import connect


def open_queue(device: str, cache: Path | None, jobs: int | None, ray: str | None = None) -> Queue:
    """Over this machine's devices, or over those of the Ray cluster at the address `ray`."""
    return Queue(connect(ray, device, cache, jobs) if ray else LocalPool(device, cache, jobs))
