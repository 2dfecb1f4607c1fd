"""The tamper check covers whatever the package holds, wherever it is moved."""

import sys

import pytest

import harness.candidate.main  # noqa: F401
from harness.candidate.tamper import TamperCheck


def test_a_function_replaced_in_any_module_of_ours_is_named():
    check = TamperCheck()
    modules = {name: one for name, one in sys.modules.items() if name.startswith("harness.")}
    tried = 0
    for name, module in modules.items():
        if member := next((key for key, value in vars(module).items() if callable(value)), None):
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(module, member, lambda: None)
                assert check.replaced() == f"{name}.{member}"
            tried += 1
    assert tried > 30
    assert check.replaced() is None
