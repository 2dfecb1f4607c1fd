"""What the driver knows about noise on a card."""

import functools

import pynvml

from harness.core.findings import Finding

_THROTTLES = {
    0x04: "its power cap",
    0x08: "a hardware slowdown",
    0x20: "heat",
    0x40: "heat",
    0x80: "the power supply's brake",
}
# The judge and the candidate. Processes are counted, since a container sees other process ids.
_OWN_PROCESSES = 2


def disturbances(uuid: str) -> dict[Finding, str]:
    try:
        card = _card(uuid)
        throttles = pynvml.nvmlDeviceGetCurrentClocksThrottleReasons(card)
        processes = len(pynvml.nvmlDeviceGetComputeRunningProcesses(card))
    except pynvml.NVMLError:  # MIG slices and WSL do not answer.
        return {}
    return interpret(throttles, processes)


def interpret(throttles: int, processes: int) -> dict[Finding, str]:
    found = {}
    if causes := sorted({cause for bit, cause in _THROTTLES.items() if throttles & bit}):
        found[Finding.THROTTLED] = f"the card was slowed by {' and '.join(causes)}"
    if processes > _OWN_PROCESSES:
        found[Finding.GPU_SHARED] = f"other processes on the card: {processes - _OWN_PROCESSES}"
    return found


@functools.cache
def _card(uuid: str) -> object:
    pynvml.nvmlInit()
    return pynvml.nvmlDeviceGetHandleByUUID(uuid)
