"""The tamper check covers all the code that a call passes through, wherever it is moved."""

import inspect
import sys

import pytest

from harness.candidate import main
from harness.candidate.tamper import TamperCheck
from harness.device.cuda.driver import Driver
from harness.device.cuda.gpu import Cuda
from harness.process.channel import Channel


def test_a_function_replaced_anywhere_on_the_path_of_a_call_is_named():
    check = TamperCheck(main)
    packages = ("harness.candidate.", "harness.device.", "harness.runtime.")
    names = [name for name in sys.modules if name.startswith(packages)]
    # A format's adapter runs inside `ModelNew`, so it is part of what is timed.
    owners = [sys.modules[name] for name in names if not name.startswith("harness.runtime.formats")]
    tried = 0
    for owner in (*owners, Channel, Cuda, Driver):
        own = (key for key, value in vars(owner).items() if inspect.isfunction(value))
        if member := next(own, None):
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(owner, member, lambda: None)
                assert str(check.replaced()).endswith(f"{owner.__name__}.{member}")
            tried += 1
    assert tried > 20
    assert check.replaced() is None
