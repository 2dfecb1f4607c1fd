"""The worker that says what this machine has. It is a worker because asking starts CUDA."""

import contextlib
import importlib.metadata

import psutil
import pynvml
import torch

from harness import languages
from harness.build.toolchain import find_toolchain
from harness.core.hardware import Hardware
from harness.device.cuda import driver
from harness.judge.protocol import Machine
from harness.process.channel import Channel

# These cards have instructions of their own, which only an architecture with an "a" admits.
_OWN_INSTRUCTIONS = ("9.0", "10.0", "10.3", "11.0", "12.0", "12.1")


def main(channel: Channel) -> None:
    toolchain = find_toolchain(str(torch.__version__), torch.version.cuda)
    versions = {
        "python": toolchain.python,
        "torch": toolchain.torch,
        "compiler": toolchain.compiler,
        "nvcc": toolchain.toolkit and toolchain.toolkit.version,
    }
    for package in ("kernel-harness", *filter(None, (one.package for one in languages.LANGUAGES))):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    with contextlib.suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        versions["driver"] = pynvml.nvmlSystemGetDriverVersion()
    cards = driver.cards() if torch.cuda.is_available() else []
    channel.send(
        Machine(
            toolchain=toolchain,
            cpu=Hardware(
                device="cpu",
                name=f"{toolchain.processor} ({torch.get_num_threads()} threads)",
                memory_bytes=psutil.virtual_memory().total,
            ),
            gpus=list(map(_card, range(len(cards)))),
            single_process_gpus=[
                f"cuda:{n}"
                for n, card in enumerate(cards)
                if not driver.allows_many_processes(card)
            ],
            versions={name: version for name, version in versions.items() if version},
        )
    )


def _card(index: int) -> Hardware:
    card = torch.cuda.get_device_properties(index)
    arch = f"{card.major}.{card.minor}"
    arch += "a" if arch in _OWN_INSTRUCTIONS else ""
    return Hardware(
        device=f"cuda:{index}",
        name=card.name,
        uuid=f"GPU-{card.uuid}",
        arch=arch,
        memory_bytes=card.total_memory,
    )
