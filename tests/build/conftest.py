import contextlib

import pytest

from harness.schedule.host import Host


@pytest.fixture(scope="package")
def host():
    with contextlib.closing(Host()) as opened:
        yield opened
