"""Judges GPU kernels against a PyTorch reference: is it right, and how much faster?

What is named here, and `harness.kernelbench`, is the public API. Other modules may change.
"""

from harness.api import Evaluator, evaluate, load_run
from harness.core.errors import MachineFault, UserError
from harness.core.findings import Finding
from harness.core.records import Result, Status

__all__ = [
    "Evaluator",
    "Finding",
    "MachineFault",
    "Result",
    "Status",
    "UserError",
    "evaluate",
    "load_run",
]
