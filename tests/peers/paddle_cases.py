"""Random tensors in Paddle's layouts, and how results in each mode are compared."""

import numpy as np

from stacks import offsets_of

# oneDNN adds pairs of int8 products in 16 bits unless the CPU has VNNI. With this scale and shift,
# values in [-1, 1] have codes below 128, whose pairs cannot saturate.
SEVEN_BITS = {"scale_data": 63.0, "shift_data": 64.0}

F32_TOLERANCE = 2e-6
BF16_STEP = 2.0**-8  # The widest gap between bf16 values in [-1, 1].

RAGGED = offsets_of([2, 19, 1, 7, 19, 4])


def uniform(rng, *shape, bound=1.0):
    return rng.uniform(-bound, bound, shape).astype(np.float32)


def gru_weights(rng, inputs, hidden):
    """WeightX, WeightH and Bias."""
    return (
        uniform(rng, inputs, 3 * hidden, bound=inputs**-0.5),
        uniform(rng, hidden, 3 * hidden, bound=hidden**-0.5),
        uniform(rng, 1, 3 * hidden, bound=0.5),
    )


def distance(a, b):
    return np.abs(np.asarray(a, np.float64) - np.asarray(b, np.float64))


def assert_within(actual, expected, limit):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert distance(actual, expected).max() <= limit


def assert_same_rounding(actual, expected, step):
    """For results that are rounded to multiples of `step`, or finer, at every time step.

    Two correct programs differ only where a near-tie falls the other way, which is rare. Another
    rounding scheme is often within one step too, but differs in a large share of the values.
    """
    assert_within(actual, expected, 1.001 * step)
    assert np.mean(distance(actual, expected) > step / 100) < 0.05
