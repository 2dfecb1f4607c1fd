"""Why a card has lowered its clocks, as NVML tells it."""

import functools

import pynvml

_THROTTLES = {
    0x04: "its power cap",
    0x08: "a hardware slowdown",
    0x20: "heat",
    0x40: "heat",
    0x80: "the power supply's brake",
}


def throttling(uuid: str) -> str:
    try:
        return causes(pynvml.nvmlDeviceGetCurrentClocksThrottleReasons(_card(uuid)))
    except pynvml.NVMLError:  # MIG slices and WSL do not answer.
        return ""


def causes(throttles: int) -> str:
    return " and ".join(sorted({cause for bit, cause in _THROTTLES.items() if throttles & bit}))


@functools.cache
def _card(uuid: str) -> object:
    pynvml.nvmlInit()
    return pynvml.nvmlDeviceGetHandleByUUID(uuid)
