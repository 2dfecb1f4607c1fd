"""Properties of the comparison of tensors."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from harness.core.settings.config import load_config
from harness.judge.comparison import tolerance
from harness.runtime.tensors import values

SETTINGS = load_config().base
FLOATS = [torch.float64, torch.float32, torch.float16, torch.bfloat16]


@st.composite
def tensors(draw, dtypes=FLOATS):
    generator = torch.Generator().manual_seed(draw(st.integers(0, 2**32)))
    shape = draw(st.lists(st.integers(2, 9), min_size=2, max_size=3))
    scale = 10.0 ** draw(st.integers(-4, 3))
    return (torch.randn(shape, generator=generator) * scale).to(draw(st.sampled_from(dtypes)))


def gap(actual, expected):
    allowed = tolerance.for_dtype(expected.dtype, tolerance.scale_of(expected), SETTINGS)
    return tolerance.measure(actual, expected, allowed)


@given(tensors())
def test_the_neighbouring_float_passes(expected):
    assert gap(torch.nextafter(expected, expected * 2), expected).worst <= 1


@given(tensors())
def test_zeros_and_the_mean_never_pass_at_any_scale(expected):
    assert gap(torch.zeros_like(expected), expected).worst > 1
    assert gap(expected.mean().expand_as(expected), expected).worst > 1


@given(tensors(), st.data(), st.sampled_from([math.nan, math.inf, -math.inf, 3e4]))
def test_one_bad_element_is_found_where_it_is(expected, data, bad):
    index = data.draw(st.integers(0, expected.numel() - 1))
    actual = expected.clone()
    actual.view(-1)[index] = bad
    for found in (gap(actual, expected), gap(expected, actual)):
        assert (found.misses, found.worst_index) == (1, index)
    assert gap(actual, actual.clone()).worst == 0


@given(tensors([torch.float32]), st.integers(1, 40))
def test_chunks_and_strides_change_nothing(expected, chunk):
    actual = expected * (1 + torch.linspace(0, 4e-4, expected.numel()).view_as(expected))
    whole = gap(actual, expected)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(values, "CHUNK", chunk)
        assert gap(actual.mT.contiguous().mT, expected) == pytest.approx(whole, rel=1e-5)


@given(tensors([torch.float32]), st.floats(0, 5e-4))
def test_unscaled_it_is_allclose(expected, noise):
    actual = expected + noise * expected.flip(0).sign()
    passes = tolerance.measure(actual, expected, tolerance.Tolerance(1e-4, 1e-4)).worst <= 1
    assert passes == torch.allclose(actual, expected, atol=1e-4, rtol=1e-4)


@given(st.integers(-(2**62), 2**62))
def test_integers_match_exactly_however_large(number):
    expected = torch.tensor([number, 0])
    assert gap(expected.clone(), expected).worst == 0
    assert gap(expected + torch.tensor([1, 0]), expected).misses == 1


def test_complex_float8_and_empty_tensors():
    complex_ones = torch.ones(4, dtype=torch.complex64)
    assert gap(complex_ones + 1e-2j, complex_ones).misses == 4
    narrow = torch.tensor([1.0, 2.0]).to(torch.float8_e4m3fn)
    assert gap(narrow, narrow).worst == 0
    assert gap(torch.empty(0, 3), torch.empty(0, 3)).worst == 0


@pytest.mark.parametrize("columns", range(2, 12))
def test_the_scale_is_not_taken_from_one_column(columns):
    tensor = torch.rand(1 << 14, columns, generator=torch.Generator().manual_seed(0))
    tensor[:, 0] *= 1e-6
    assert tolerance.scale_of(tensor) > 0.2


def test_the_tolerance_grows_with_the_scale_and_follows_the_narrowest_input():
    assert tolerance.for_dtype(torch.float32, 50, SETTINGS) == pytest.approx((5e-3, 1e-4, False))
    for narrow in (torch.bfloat16, torch.float8_e4m3fn):
        assert tolerance.for_dtype(torch.float32, 1, SETTINGS, [narrow]).relative == 1e-2
    assert tolerance.for_dtype(torch.float32, 1, SETTINGS, [torch.int8]).relative == 1e-4


def test_masked_scores_do_not_loosen_the_rest():
    scores = torch.randn(128, 128, generator=torch.Generator().manual_seed(0))
    assert tolerance.scale_of(scores - 1e4 * torch.ones(128, 128).triu(1)) < 10


@pytest.mark.parametrize("size", [1, 10, 1000, 4_000_000])
def test_noise_passes_at_any_size_and_one_wrong_element_in_it_does_not(size):
    errors = 0.5 * torch.randn(size, generator=torch.Generator().manual_seed(size)).abs()

    def is_noise():
        return tolerance.is_noise(float(errors.max()), float(errors.square().mean().sqrt()), size)

    assert is_noise()
    errors[0] = 30
    assert not is_noise()


def test_finite_values_whose_sum_overflows_are_finite():
    large = torch.full((8,), 3e38)
    assert tolerance.non_finite_share(large) == 0
    assert tolerance.non_finite_share(torch.cat([large, large * 2, -large * 2, large])) == 0.5


def test_one_element_outside_the_sample_is_a_mismatch():
    expected = torch.ones(1 << 16)
    assert tolerance.matches(expected.clone(), expected, SETTINGS)
    assert not tolerance.matches(expected.index_fill(0, torch.tensor(1), 2), expected, SETTINGS)
