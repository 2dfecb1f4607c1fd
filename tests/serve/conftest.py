import contextlib

import pytest
from serving import Server

from harness.process.sandbox import policy


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    if policy.obstacle():
        pytest.skip(policy.describe())
    with contextlib.closing(Server(tmp_path_factory.mktemp("server"))) as started:
        yield started
