"""Perturbed weights must be alike in two processes that share nothing but the seed."""

import torch
from torch import nn

from harness.runtime.perturbing import Perturber, constants


def two_norms():
    return nn.Sequential(nn.LayerNorm(8), nn.LayerNorm(8))


def perturbed(construct):
    chosen = constants(two_norms())
    with torch.no_grad(), Perturber(chosen, seed=1).constructing():
        return torch.stack(list(construct().parameters()))


def test_equal_constants_get_different_noise():
    assert len(perturbed(two_norms).unique(dim=0)) == 4


def test_initialising_twice_changes_nothing():
    def initialised_twice():
        model = two_norms()
        for norm in model:
            norm.reset_parameters()
        return model

    assert torch.equal(perturbed(initialised_twice), perturbed(two_norms))


def test_unwritten_memory_is_no_constant():
    with Perturber(constants(two_norms()), seed=1).constructing():
        assert torch.empty(8).isnan().all()
    assert not torch.are_deterministic_algorithms_enabled()
