"""PyTorch's global switches that trade exactness for speed."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from typing import Any

import torch

# PyTorch's own defaults, since those are what the reference's users get. They are read through
# `fp32_precision` because reading `allow_tf32` raises once that has been set.
REFERENCE: Mapping[str, object] = {
    "cuda.matmul.fp32_precision": "ieee",
    "cudnn.conv.fp32_precision": "tf32",
    "cudnn.rnn.fp32_precision": "tf32",
    "mkldnn.matmul.fp32_precision": "ieee",
    "cuda.matmul.allow_fp16_accumulation": False,
    "cudnn.enabled": True,
    "cudnn.benchmark": False,
    "cudnn.deterministic": False,
}


def current() -> dict[str, str]:
    return {name: str(_get(name)) for name in REFERENCE}


def reset() -> None:
    """Undo whatever a problem's file has set."""
    if _get("cuda.matmul.fp32_precision") != "ieee":
        torch.set_float32_matmul_precision("highest")
    if _get("cudnn.conv.fp32_precision") != "tf32":
        torch.backends.cudnn.allow_tf32 = True
    for name, value in REFERENCE.items():
        if _get(name) != value:
            setattr(*_locate(name), value)


@contextlib.contextmanager
def tf32() -> Iterator[None]:
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        yield
    finally:
        reset()


@contextlib.contextmanager
def without_tf32() -> Iterator[None]:
    torch.backends.cudnn.allow_tf32 = False
    try:
        yield
    finally:
        reset()


def _locate(name: str) -> tuple[Any, str]:
    *owners, attribute = name.split(".")
    return functools.reduce(getattr, owners, torch.backends), attribute


def _get(name: str) -> object:
    value = getattr(*_locate(name))
    return "ieee" if value == "none" else value
