"""A definition's random inputs. SOL-ExecBench gives a tensor the values that its name suggests."""

import math
import re

import torch
from torch import Tensor

_NORM = r"(.*norm\d*)"
_MASKS = ("x_mask", "text_mask", "aspect_ratio_mask", "drop_mask", "attention_mask")
_BINARY = ("binary", "{0, 1}", "0 or 1", "1.0 for valid", "0.0 for masked")
_DECAYS = {"A": (-1, -1e-3), "A_log": (-5, -1), "A_cumsum": (-0.1, 0), "g": (-5, 0)}
_PROBABILITIES = ("attn_weights", "attention_weights", "routing_weights")
# Half-way between the magnitudes that float4 holds: 0, 0.5, 1, 1.5, 2, 3, 4 and 6.
_FLOAT4_STEPS = (0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0)


def plain(shape: list[int], dtype: torch.dtype) -> Tensor:
    """Float4 comes as bytes, with two values of the last dimension in each."""
    if dtype == torch.float4_e2m1fn_x2:
        values = torch.randn(shape)
        codes = torch.bucketize(values.abs(), torch.tensor(_FLOAT4_STEPS)) + 8 * (values < 0)
        return (codes[..., ::2] + 16 * codes[..., 1::2]).to(torch.uint8)
    if dtype.is_floating_point and dtype.itemsize == 1:
        return torch.randn(shape).clamp_(-2, 2).to(dtype)
    if dtype.is_floating_point:
        return torch.randn(shape, dtype=dtype)
    ranges = {torch.bool: (0, 2), torch.int8: (-128, 128), torch.uint8: (0, 256)}
    return torch.randint(*ranges.get(dtype, (-1024, 1024)), shape, dtype=dtype)


def by_name(name: str, description: str, shape: list[int], dtype: torch.dtype) -> Tensor:
    if not dtype.is_floating_point or dtype.itemsize == 1:
        return plain(shape, dtype)
    description = description.lower()

    def says(*words: str) -> bool:
        return all(word in description for word in words)

    if re.fullmatch(f"{_NORM}_weight", name):
        return torch.ones(shape, dtype=dtype)
    if re.fullmatch(f"{_NORM}_bias", name):
        return torch.zeros(shape, dtype=dtype)
    is_square = len(shape) > 1 and shape[-1] == shape[-2]
    if is_square and (
        name in ("attention_mask", "causal_mask") or says("attention mask", "causal")
    ):
        return torch.full(shape, torch.finfo(dtype).min, dtype=dtype).triu_(1)
    if name in _MASKS or (name.endswith("_mask") and any(map(says, _BINARY))):
        return torch.randint(2, shape).to(dtype)
    if re.fullmatch(r"(cos|sin)(_cached)?|rope_(cos|sin)", name):
        angles = torch.randn(shape).clamp_(-math.pi, math.pi)
        return (angles.cos() if "cos" in name else angles.sin()).to(dtype)
    if re.fullmatch(r"(.*_)?(r?std|var)\d*|variance\d*|.*_variance", name):
        return plain(shape, dtype).abs_().add_(0.1)
    if name in _DECAYS:
        decay = torch.empty(shape, dtype=dtype).uniform_(*_DECAYS[name])
        return decay.cumsum(-1) if name == "A_cumsum" else decay
    if name in _PROBABILITIES or says("softmax", "output"):
        return torch.randn(shape).softmax(-1).to(dtype)
    if len(shape) > 1 and re.fullmatch(r"(weight|.*_(weights?|projs?|weight_matrix))\d*", name):
        return plain(shape, dtype).div_(math.sqrt(shape[-1]))
    return plain(shape, dtype)
