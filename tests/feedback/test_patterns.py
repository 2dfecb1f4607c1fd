"""Each pattern has a planted mismatch that gets it, and a twin that is as wrong and does not."""

import re

import pytest
import torch
from torch.nn import functional

from harness.judge.comparison.tolerance import Tolerance
from harness.judge.diagnosis.history import Called, compare
from harness.judge.diagnosis.patterns import describe
from harness.judge.diagnosis.relations import _samples
from harness.judge.reference.trials import Trial

ALLOWED = Tolerance(1e-4, 1e-4)
UNWRITTEN = torch.tensor(-1, dtype=torch.int32).view(torch.float32)


def drawn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


X, NOISE = drawn(67, 96), drawn(67, 96, seed=1)
SQUARE, IMAGE = drawn(96, 96), drawn(4, 6, 10, 12)
SCATTERED = NOISE > 1


def spoiled(index, tensor=X, by=None):
    result = tensor.clone()
    result[index] = (
        result[index] + 3 + drawn(*tensor.shape, seed=2)[index].abs() if by is None else by
    )
    return result


def flat_tail(count):
    return spoiled(slice(-count, None), X.flatten()).view(X.shape)


def product(dtype):
    return X.to(dtype).float() @ SQUARE.to(dtype).float()


def said(actual, expected=X):
    return " ".join(describe("output", actual.contiguous(), expected, ALLOWED))


BUT_ONE = spoiled((40, 41), torch.zeros_like(X))
DRIFT = (torch.arange(X.numel()) / 20).sin().view(X.shape)
LANES = torch.arange(96) % 32 >= 16
# A name, the words, the planted case and its twin. Each of the two may bring its own reference.
CASES = {
    "rows": (r"Only output\[64:67, :\] is wrong", [spoiled(slice(64, None))], [spoiled(SCATTERED)]),
    "columns": (
        r"Only output\[:, 64:96\] is wrong",
        [spoiled((..., slice(64, None)))],
        [X + NOISE],
    ),
    "every other": (
        r"output\[:, 1::2\]",
        [spoiled((..., slice(1, None, 2)))],
        [spoiled(SCATTERED)],
    ),
    "lanes": (r"output\[:, j\] with 16 <= j % 32 < 32", [spoiled((..., LANES))], [X + NOISE]),
    "border": (
        r"Only output\[1:66, 1:95\] is right",
        [spoiled((slice(1, -1), slice(1, -1)), X + 3 + NOISE.abs(), X[1:-1, 1:-1])],
        [spoiled(~SCATTERED)],
    ),
    "sparse": (
        r"Every wrong element lies in output\[:, 64:96\]",
        [spoiled(SCATTERED & (torch.arange(96) >= 64))],
        [spoiled(([3, 9, 11], [70, 80, 90]))],
    ),
    "idle edge": (
        r"lies in output\[8:67, :\]",
        [spoiled(SCATTERED & (torch.arange(96) >= 1) & (torch.arange(67)[:, None] >= 8))],
        [spoiled(SCATTERED & (torch.arange(96) >= 1))],
    ),
    "tail": (r"last 288 |output\[64:67, :\]", [flat_tail(288)], [spoiled(slice(0, 3))]),
    "ragged tail": (
        r"only the last 100 .* from element 6332",
        [flat_tail(100)],
        [spoiled(SCATTERED)],
    ),
    "factor": (r"expected one times 0.5\.", [X / 2], [X / 2 + BUT_ONE]),
    "sign": (r"times -1\.", [-X], [X.abs()]),
    "offset": (r"expected one minus 0.25\.", [X - 0.25], [X - 0.25 + NOISE / 10]),
    "swamped": (r"plus 1000", [X + 1000], [NOISE + 1000]),
    "bias": (
        r"plus an offset that depends only on the index in dimension 1",
        [IMAGE + drawn(6, 1, 1), IMAGE],
        [IMAGE + drawn(*IMAGE.shape, seed=3), IMAGE],
    ),
    "row sums": (
        r"times a factor that depends only on the index in dimension 0",
        [X.exp(), X.softmax(1)],
        [X.square(), X.softmax(1)],
    ),
    "other statistics": (
        r"a factor and plus an offset, each of which depends only on the index in dimension 1",
        [IMAGE, functional.batch_norm(IMAGE, None, None, training=True)],
        [IMAGE.sinh(), functional.batch_norm(IMAGE, None, None, training=True)],
    ),
    "drift": (
        r"rounding",
        [X + NOISE / 500],
        [X + DRIFT / 500],
    ),
    "transposed": (r"transposed: dimensions 0 and 1", [SQUARE.T, SQUARE], [SQUARE.flip(0), SQUARE]),
    "column-major": (r"transposed", [X.T.reshape(X.shape)], [NOISE]),
    "channels last": (
        r"channels-last",
        [IMAGE.movedim(1, -1).reshape(IMAGE.shape), IMAGE],
        [IMAGE.flip(1), IMAGE],
    ),
    "shifted": (
        r"dimension 1: index i holds what belongs at i - 1",
        [X.roll(1, 1)],
        [X.roll(1, 0)],
    ),
    "edge only": (
        r"shifted",
        [(X.abs().cumsum(1) - X.abs()), X.abs().cumsum(1)],
        [spoiled((..., 0), X[:, :1].repeat(1, 96)), X[:, :1].repeat(1, 96)],
    ),
    "reordered": (r"right values in another order", [X.flip(1)], [NOISE]),
    "unwritten": (r"never written", [spoiled(-1, by=UNWRITTEN)], [spoiled(-1, by=torch.nan)]),
    "not finite": (r"NaN or infinite", [X.log()], [X.abs().log()]),
    "zeros": (r"Every wrong element is 0\.", [X.relu()], [functional.leaky_relu(X)]),
    "half": (
        r"TF32 or float16",
        [product(torch.float16), X @ SQUARE],
        [functional.gelu(X, approximate="tanh"), functional.gelu(X)],
    ),
    "bfloat16": (r"bfloat16", [product(torch.bfloat16), X @ SQUARE], [X + NOISE / 20]),
}


@pytest.mark.parametrize(("words", "planted", "twin"), CASES.values(), ids=CASES)
def test_a_pattern_is_named_only_where_it_holds(words, planted, twin):
    assert re.search(words, said(*planted))
    assert not re.search(words, said(*twin))


def test_errors_with_no_pattern_get_no_sentence():
    for seed in range(40):
        shape = [(500,), (9, 11), (67, 96), (3, 4, 5, 6)][seed % 4]
        expected, mask = drawn(*shape), drawn(*shape, seed=seed + 1) > seed % 5 - 2
        assert said(expected + mask * (1 + drawn(*shape, seed=99).square()), expected) == ""


def test_a_change_must_hold_beyond_the_sample():
    large = drawn(600, 600)
    assert "times 2." in said(2 * large, large)
    assert "times" not in said(spoiled((1, 1), 2 * large), large)


@pytest.mark.parametrize("shape", [(8, 32, 12, 20, 20), (3, 200_000), (9, 23, 23, 23)])
def test_a_sample_is_small_at_any_rank_and_still_shows_the_change(shape):
    large = drawn(*shape)
    assert _samples(large)[0].numel() <= 8**5
    assert "shifted along dimension 1" in said(large.roll(1, 1), large)
    bias = drawn(shape[0], *[1] * (len(shape) - 1), seed=1)
    assert "offset that depends only on the index in dimension 0" in said(large + bias, large)


@pytest.mark.parametrize("shape", [(128, 256), (16, 64, 32, 32), (8, 16, 12, 20, 20)])
def test_a_sample_reaches_the_far_end_of_a_dimension(shape):
    large = drawn(*shape)
    actual = large.clone()
    actual[..., -shape[-1] // 4 :] *= 2
    assert f"factor that depends only on the index in dimension {len(shape) - 1}" in said(
        actual, large
    )


@pytest.mark.parametrize(
    "dtype",
    [
        *(torch.bool, torch.uint8, torch.uint16, torch.int32, torch.int64, torch.float8_e4m3fn),
        *(torch.float16, torch.bfloat16, torch.float64, torch.complex64),
    ],
)
def test_every_dtype_and_shape_is_taken(dtype):
    expected = (X.abs() * 9 + 1).to(dtype)
    actual = torch.cat([expected[:64], torch.zeros(3, 96).to(dtype)])
    assert "output[64:67, :]" in said(actual, expected)
    assert said(actual[-1, -1], expected[-1, -1]) == ""
    assert "output[64:67]" in said(actual[:, 0], expected[:, 0])


def called(number, *shape):
    return Called(Trial(f"trial {number}"), [list(shape)])


def test_the_failing_trial_is_told_from_those_that_passed():
    passed = [called(1, 64, 96), called(2, 61, 128), called(3, 70, 32)]
    assert compare([], called(1, 64, 96)) == []
    assert compare(passed, called(4, 63, 93)) == [
        "Before trial 4, it passed trials 1 to 3, with other shapes.",
        "Here dimension 1 of input 0 is 93, which is no multiple of 32, as it was in every call "
        "that passed.",
    ]
    assert len(compare([*passed, called(4, 64, 35)], called(5, 63, 93))) == 1
    assert "at most 70" in compare(passed, called(4, 80, 64))[1]
    assert "these very shapes" in compare(passed, called(4, 64, 96))[0]
