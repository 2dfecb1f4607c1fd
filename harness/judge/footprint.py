"""How much of a card's memory a job needs, by the reference's weights and its first call."""

from torch import nn

from harness.core.records import Failure, Status
from harness.judge.comparison import tolerance
from harness.judge.context import Context
from harness.judge.link import Link
from harness.judge.reference.model import Expected
from harness.judge.reference.trials import FIRST
from harness.runtime.weights import weights

# The timed calls of both sides keep this many of their tensors, up to a limit (`hold_addresses`).
_HELD_CALLS, _MOST_HELD_BYTES = 32, 2 << 30


def reserve_weights(link: Link, model: nn.Module) -> None:
    """For the pristine model, and one on each side. They stay while the job waits for more."""
    link.reserve(3 * _bytes_of(model), lasting=True)


def reserve_memory(context: Context) -> None:
    """Waits until the device has room for the job beside its neighbours.

    The first job of a problem calls the reference to find out, so a broken one fails here.
    """
    key = "footprint", context.settings.precision
    context.link.reserve(context.problem.remember(key, lambda: _footprint(context)))


def _footprint(context: Context) -> int:
    context.link.reserve(4 * context.request.input_bytes + _bytes_of(context.reference.pristine))
    with context.link.using("shared"):
        expected = context.reference.expect(context.reference.fresh(), FIRST)
        _require_finite(expected)
    inputs = sum(storage.nbytes for storage in expected.inputs.storages)
    outputs = sum(tensor.nbytes for tensor in expected.call.outputs.tensors)
    model = _bytes_of(expected.model)
    call = expected.peak_bytes or inputs + outputs
    del expected
    context.device.trim(always=True)
    held = min(_HELD_CALLS * (inputs + outputs), _MOST_HELD_BYTES)
    # The draw and its shared copy; a call on each side; a rerun in float64, at twice the size.
    return 2 * inputs + outputs + 4 * call + 3 * model + held


def _bytes_of(model: nn.Module) -> int:
    return sum(tensor.nbytes for tensor in weights(model).values())


def _require_finite(expected: Expected) -> None:
    floats = [
        one for one in expected.call.produced.values() if tolerance.is_inexact(one) and one.numel()
    ]
    if floats and all(tolerance.non_finite_share(one) == 1 for one in floats):
        reason = (
            "every value that the reference gives is NaN or infinite, so a match proves nothing"
        )
        raise Failure(Status.PROBLEM_ERROR, reason)
