"""Reads `--device`."""

import os
import re

from harness.core.errors import UserError
from harness.core.hardware import Hardware
from harness.judge.protocol import Machine


def check_choice(choice: str) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,4}(,[0-9]{1,4})*)?", choice):
        raise UserError(f"--device {choice}: expected auto, cpu, cuda or cuda:N[,N...]")


def choose(choice: str, machine: Machine) -> list[Hardware]:
    if choice == "cpu" or (choice == "auto" and not machine.gpus):
        return [machine.cpu]
    if not machine.gpus:
        raise UserError(f"--device {choice}: no GPU is visible to torch; run doctor")
    listed = choice.partition(":")[2]
    indices = dict.fromkeys(map(int, listed.split(","))) if listed else range(len(machine.gpus))
    if max(indices) >= len(machine.gpus):
        raise UserError(f"--device {choice}: the last visible GPU is {machine.gpus[-1].device}")
    chosen = [machine.gpus[index] for index in indices]
    for gpu in chosen:
        if gpu.device in machine.single_process_gpus:
            raise UserError(
                f"{gpu.device} is in a compute mode that allows one process at most, and judging "
                "takes two; have it set to DEFAULT, or choose another with --device"
            )
    return chosen


def visibility(hardware: Hardware) -> dict[str, str]:
    """The environment in which a process sees this device and no other card."""
    if hardware.kind.is_host:
        return {"CUDA_VISIBLE_DEVICES": ""}
    index = int(hardware.device.partition(":")[2])
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return {"CUDA_VISIBLE_DEVICES": visible.split(",")[index].strip() if visible else str(index)}
