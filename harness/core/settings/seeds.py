"""Seeds. A result names its own, so that must say nothing about any other job's."""

import secrets

from harness.core.jobs import digest
from harness.core.records import Key

_JOB_SEED_BITS = 48
# A seed in this range is a run's, from which each job gets its own. Any other is used as it is,
# which is how the seed that a result names reproduces that result.
_RUN_SEEDS = range(1 << 52, 1 << 53)


def new_run_seed() -> int:
    return _RUN_SEEDS.start + secrets.randbelow(len(_RUN_SEEDS))


def job_seed(seed: int | None, key: Key) -> int:
    """What the setting `seed` means for one job."""
    if seed is None:
        return secrets.randbits(_JOB_SEED_BITS)
    return int(digest(seed, key), 16) % (1 << _JOB_SEED_BITS) if seed in _RUN_SEEDS else seed
