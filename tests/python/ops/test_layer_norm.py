import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ml_dtypes import bfloat16

import raggedrnn as rr
import reference
from layouts import arranged, assert_dense_in_order_of, shapes, values
from stacks import assert_same_bits

both_types = pytest.mark.parametrize("dtype", [np.float32, bfloat16], ids=["f32", "bf16"])

# Eight roundings of f32, at the size of the terms that make up a result.
TOLERANCE = 8 * 2.0**-24


def check(x, scale=None, bias=None, *, isa, axis=-1, epsilon=1e-5):
    """Compares with the reference in float64, and returns y, the mean and the variance."""
    options = {"axis": axis, "epsilon": epsilon, "isa": isa}
    y, mean, variance = rr.layer_norm(x, scale, bias, return_stats=True, **options)
    assert (mean.dtype, variance.dtype) == (np.float32, np.float32)
    assert mean.shape == variance.shape == x.shape[:axis]
    wide = rr.layer_norm(x.astype(np.float32), scale, bias, **options)
    assert_same_bits(y, wide.astype(x.dtype))  # bf16 is rounded once, at the end.

    options = {"epsilon": epsilon, "begin_norm_axis": axis}
    true_y, true_mean, true_variance = reference.layer_norm(x, scale, bias, **options)
    unit = reference.layer_norm(x, **options)[0]
    gain = 1 if scale is None else abs(scale.astype(float)).reshape(x.shape[axis:])
    assert np.all(abs(wide - true_y) <= TOLERANCE * (np.maximum(abs(unit), 1) * gain + abs(true_y)))
    size = abs(true_mean) + np.sqrt(true_variance)
    assert np.all(abs(mean - true_mean) <= TOLERANCE * size + 2.0**-149)
    with np.errstate(over="ignore"):
        expected = true_variance.astype(np.float32)
    np.testing.assert_allclose(variance, expected, rtol=2 * TOLERANCE, atol=2.0**-148)
    return y, mean, variance


@both_types
@settings(max_examples=40)
@given(shapes.filter(len), st.data())
def test_any_axis_parameters_and_layout(isa, dtype, shape, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))

    def parameter(seed):
        dense = values(shape[axis:], data.draw(st.sampled_from([np.float32, bfloat16])), seed)
        return data.draw(st.none() | arranged(dense) | arranged(dense.ravel()))

    dense, scale, bias = values(shape, dtype), parameter(1), parameter(2)
    expected = check(dense, scale, bias, axis=axis, isa=isa)
    x = data.draw(arranged(dense))
    results = rr.layer_norm(x, scale, bias, axis=axis, return_stats=True, isa=isa)
    for result, wanted in zip(results, expected, strict=True):
        assert_same_bits(result, wanted)
    assert_dense_in_order_of(results[0], x)
    for out in (data.draw(arranged(np.zeros_like(dense))), x):
        assert rr.layer_norm(x, scale, bias, axis=axis, out=out, isa=isa) is out
        assert_same_bits(out, expected[0])


@both_types
def test_threads_give_the_same_bits(isa, dtype):
    x, scale = values((7, 211, 300), dtype), values(300, dtype, 1)
    expected = rr.layer_norm(x, scale, return_stats=True, isa=isa, threads=1)
    for layout in (x, np.asfortranarray(x)):
        for threads in (2, 3):
            results = rr.layer_norm(layout, scale, return_stats=True, isa=isa, threads=threads)
            for result, wanted in zip(results, expected, strict=True):
                assert_same_bits(result, wanted)


@both_types
@pytest.mark.parametrize("width", [2, 7, 256, 1500])
@pytest.mark.parametrize("epsilon", [5e-324, 1e-60, 1e-29, 1e-5, 1e30, 1e300])
def test_any_mean_and_spread(isa, dtype, width, epsilon):
    noise = np.random.default_rng(0).uniform(-1, 1, width)
    rows = [
        (center + spread * noise) * 2.0**exponent
        for exponent in (-149, -140, -126, -80, -70, -52, -30, 0, 30, 60, 63, 64, 100, 127)
        for center, spread in ((0, 1.99), (0.5, 1), (1, 0.9), (-1, 1e-2), (1, 1e-7), (1.7, 0))
    ]
    check(np.array(rows).astype(dtype), epsilon=epsilon, isa=isa)


@pytest.mark.parametrize("center", [0, 1, 1e6])
def test_the_error_does_not_grow_with_the_width(isa, center):
    check(values((1, 1_000_003), np.float32) + np.float32(center), isa=isa)


@pytest.mark.parametrize("place", [0, 999])
def test_one_outlier(isa, place):
    x = np.full((2, 1000), 1e6, np.float32)
    x[:, place] = [-1e6, 1e6 + 0.0625]
    check(x, isa=isa)


def test_the_variance_does_not_cancel(isa):
    y = rr.layer_norm(np.float32([40000, 40001, 40002, 40003]), isa=isa)
    np.testing.assert_allclose(y, [-1.341635, -0.447212, 0.447212, 1.341635], atol=1e-6)


@both_types
@pytest.mark.parametrize(
    ("width", "value"), [(1, 5), (2, 14), (256, 1234), (49, 0.1), (999, 3e38), (77, 1e-30)]
)
def test_a_constant_row_gives_exactly_the_bias(isa, dtype, width, value):
    x, bias = np.full(width, value, dtype), values(width, dtype)
    y, mean, variance = rr.layer_norm(x, return_stats=True, isa=isa)
    assert (y == 0).all()
    assert (mean, variance) == (np.float32(x[0]), 0)
    assert_same_bits(rr.layer_norm(x, bias=bias, isa=isa), bias)


def test_a_lone_scale_or_bias_counts(isa):
    x, twos = np.float32([-1, 1]), np.float32([2, 2])
    np.testing.assert_allclose(rr.layer_norm(x, twos, isa=isa), [-1.99999, 1.99999], atol=1e-6)
    np.testing.assert_allclose(
        rr.layer_norm(x, bias=twos, isa=isa), [1.000005, 2.999995], atol=1e-6
    )


@both_types
def test_parameters_of_either_type(isa, dtype):
    x = np.array([-1, 1], bfloat16)
    y = rr.layer_norm(x, np.full(2, 2, dtype), np.ones(2, dtype), isa=isa)
    assert_same_bits(y, np.array([-1, 3], bfloat16))


@both_types
@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_a_value_that_is_not_finite_spoils_only_its_row(isa, dtype, poison):
    x = values((3, 70), dtype)
    expected = rr.layer_norm(x, isa=isa)
    x[1, 69] = poison
    y = rr.layer_norm(x, isa=isa)
    assert np.isnan(y[1].astype(np.float32)).all()
    assert_same_bits(y[::2], expected[::2])


def test_no_rows(isa):
    results = rr.layer_norm(np.empty((2, 0, 5), np.float32), return_stats=True, isa=isa)
    assert [result.shape for result in results] == [(2, 0, 5), (2, 0), (2, 0)]
