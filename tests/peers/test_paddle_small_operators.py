"""cast, layer_norm and add_n against Paddle's plain kernels and its oneDNN kernels."""

from math import prod

import numpy as np
import pytest
from ml_dtypes import bfloat16
from paddle_cases import F32_TOLERANCE, assert_within, distance, uniform

import raggedrnn as rr
from stacks import assert_same_bits

SHAPE = (3, 5, 67)


@pytest.fixture(params=["plain", "onednn"])
def onednn(request):
    return request.param == "onednn"


@pytest.fixture(params=[np.float32, bfloat16])
def dtype(request):
    if request.param is bfloat16:
        request.getfixturevalue("paddle_bf16")
    return request.param


def every_bf16():
    return np.arange(2**16, dtype=np.uint16).view(bfloat16)


def assert_same_values(actual, expected):
    """The same bits, but for the payload of a NaN, on which Paddle's kernels disagree."""
    nan = np.isnan(expected.astype(np.float32))
    np.testing.assert_array_equal(np.isnan(actual.astype(np.float32)), nan)
    assert_same_bits(actual[~nan], expected[~nan])


@pytest.mark.usefixtures("paddle_bf16")
def test_cast_narrows_around_every_tie(real_paddle, isa, onednn):
    low_halves = np.uint32([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF])
    x = (np.arange(2**16, dtype=np.uint32)[:, None] << 16 | low_halves).view(np.float32).ravel()
    if onednn:  # This kernel flushes subnormals on CPUs with AVX512-BF16.
        x = x[(x == 0) | ~(np.abs(x) < np.finfo(np.float32).smallest_normal)]
    assert_same_values(rr.cast(x, "bf16", isa=isa), real_paddle.cast(x, bfloat16, onednn=onednn))


@pytest.mark.usefixtures("paddle_bf16")
def test_cast_widens_every_value(real_paddle, isa, onednn):
    x = every_bf16()
    assert_same_values(rr.cast(x, "f32", isa=isa), real_paddle.cast(x, np.float32, onednn=onednn))


@pytest.mark.parametrize("shape", [(), (1,), SHAPE], ids=str)
def test_cast_keeps_the_shape(real_paddle, isa, rng, onednn, dtype, shape):
    x = uniform(rng, *shape)
    ours = rr.cast(x, "bf16" if dtype is bfloat16 else "f32", isa=isa)
    assert_same_bits(ours, real_paddle.cast(x, dtype, onednn=onednn))


@pytest.fixture
def layer_norms(real_paddle, isa, rng):
    """Compares the statistics, and returns our Y and Paddle's."""

    def run(dtype, *, onednn, axis=2, epsilon=1e-5, operands=("scale", "bias")):
        x = (uniform(rng, *SHAPE) + 0.25).astype(dtype)
        scale, bias = (
            uniform(rng, prod(SHAPE[axis:])) if name in operands else None
            for name in ("scale", "bias")
        )
        ours = rr.layer_norm(x, scale, bias, axis=axis, epsilon=epsilon, return_stats=True, isa=isa)
        theirs = real_paddle.layer_norm(
            x, scale, bias, onednn=onednn, begin_norm_axis=axis, epsilon=epsilon
        )
        for our_statistic, their_statistic in zip(ours[1:], theirs[1:], strict=True):
            assert_within(our_statistic, their_statistic, F32_TOLERANCE)
        return ours[0], theirs[0]

    return run


@pytest.mark.parametrize("axis", [1, 2])
@pytest.mark.parametrize("epsilon", [1e-5, 1e-3])
@pytest.mark.parametrize("operands", [(), ("scale",), ("bias",), ("scale", "bias")], ids=str)
def test_layer_norm_matches_the_plain_kernel(layer_norms, axis, epsilon, operands):
    results = layer_norms(np.float32, onednn=False, axis=axis, epsilon=epsilon, operands=operands)
    assert_within(*results, F32_TOLERANCE)


# The oneDNN kernel takes the last axis only, and ignores a lone scale or bias.
@pytest.mark.parametrize("operands", [(), ("scale", "bias")], ids=str)
def test_layer_norm_matches_the_onednn_kernel(layer_norms, operands):
    assert_within(*layer_norms(np.float32, onednn=True, operands=operands), F32_TOLERANCE)


@pytest.mark.usefixtures("paddle_bf16")
@pytest.mark.parametrize("operands", [(), ("scale", "bias")], ids=str)
def test_layer_norm_rounds_bf16_once(layer_norms, operands):
    ours, theirs = layer_norms(bfloat16, onednn=True, operands=operands)
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    one_step = np.abs(theirs.astype(np.float32)) * 2.0**-7
    assert np.all(distance(ours, theirs) <= one_step)
    assert np.mean(ours != theirs) < 0.005


@pytest.mark.parametrize("count", [1, 2, 3, 9])
def test_add_n(real_paddle, isa, rng, onednn, dtype, count):
    xs = [uniform(rng, *SHAPE).astype(dtype) for _ in range(count)]
    assert_same_bits(rr.add_n(xs, isa=isa), real_paddle.add_n(xs, onednn=onednn))


# Paddle's shape check refuses an empty input that follows one with elements.
def test_add_n_skips_a_leading_empty_input(real_paddle, isa, rng, onednn, dtype):
    xs = [uniform(rng, *shape).astype(dtype) for shape in [(0, 4), SHAPE, SHAPE]]
    assert_same_bits(rr.add_n(xs, isa=isa), real_paddle.add_n(xs, onednn=onednn))


def test_a_paddle_tensor_is_written_in_place(real_paddle):
    x = np.arange(6, dtype=np.float32)
    written, changes = real_paddle.doubled_into_a_paddle_tensor(x)
    assert (written.tolist(), changes) == ((2 * x).tolist(), 1)
