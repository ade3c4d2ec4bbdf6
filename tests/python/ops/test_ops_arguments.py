"""What the small operators accept, and how they refuse the rest."""

import re

import numpy as np
import pytest
from ml_dtypes import bfloat16

import raggedrnn as rr
from layouts import values
from stacks import assert_same_bits

OPERATORS = {
    "cast": lambda x, **options: rr.cast(x, "f32", **options),
    "layer_norm": rr.layer_norm,
    "add_n": lambda x, **options: rr.add_n([x, x], **options),
}
every_operator = pytest.mark.parametrize("operator", OPERATORS.values(), ids=OPERATORS)


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def refused(error, text):
    return pytest.raises(error, match=re.escape(text))


@every_operator
@pytest.mark.parametrize("dtype", [np.float64, np.float16, np.uint16, np.uint8, np.int32])
def test_other_types(operator, dtype):
    with refused(TypeError, f"expected float32 or bfloat16, got {np.dtype(dtype)}"):
        operator(ones(3, dtype=dtype))


@every_operator
def test_bad_outputs_and_options(operator):
    memory = values(20, np.float32)
    x = memory[:16].reshape(4, 4)
    for options, error, text in [
        ({"out": memory[4:].reshape(4, 4)}, ValueError, "out: overlaps x"),
        ({"out": x.T}, ValueError, "out: overlaps x"),
        ({"out": ones(4)}, ValueError, "out: expected shape [4, 4], got [4]"),
        ({"out": ones(4, 4, dtype=bfloat16)}, TypeError, "out: expected float32"),
        ({"out": np.broadcast_to(ones(4), (4, 4))}, ValueError, "read-only"),
        ({"out": x, "isa": "mmx"}, ValueError, "isa: expected"),
        ({"out": x, "threads": 0}, ValueError, "threads: expected"),
    ]:
        with refused(error, text):
            operator(x, **options)
    assert_same_bits(memory, values(20, np.float32))


@every_operator
def test_the_highest_rank(operator):
    x = values([2] * 12, np.float32)
    assert_same_bits(operator(np.asfortranarray(x)), operator(x))
    with refused(ValueError, "expected at most 12 axes, got 13"):
        operator(x[None])


@every_operator
def test_misaligned_and_byte_swapped_input(operator):
    x = values((3, 5), np.float32)
    misaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(3, 5)
    assert_same_bits(operator(misaligned), operator(x))
    assert_same_bits(operator(x.astype(x.dtype.newbyteorder())), operator(x))


def test_cast_errors():
    x = ones(4)
    with refused(ValueError, "dtype: expected 'f32' or 'bf16', got 'f16'"):
        rr.cast(x, "f16")
    with refused(ValueError, "out: overlaps x"):
        rr.cast(x, "bf16", out=x.view(bfloat16)[:4])


@pytest.mark.parametrize(
    ("options", "error", "text"),
    [
        ({"axis": 3}, ValueError, "axis: expected -3 to 2, got 3"),
        ({"axis": -4}, ValueError, "axis: expected -3 to 2, got -4"),
        ({"axis": 1.0}, TypeError, "axis: expected an integer"),
        *(
            ({"epsilon": epsilon}, ValueError, "epsilon: expected a finite, positive number")
            for epsilon in (0, -1e-5, np.inf, np.nan, 10**400)
        ),
        ({"epsilon": "1e-5"}, TypeError, "epsilon: expected a number"),
        ({"scale": ones(1, 4)}, ValueError, "scale: expected shape [4], got [1, 4]"),
        ({"bias": ones(4, 3), "axis": 1}, ValueError, "bias: expected shape [3, 4] or [12]"),
        ({"bias": ones(4, dtype=np.float64)}, TypeError, "bias: expected float32 or bfloat16"),
    ],
)
def test_layer_norm_options(options, error, text):
    x = ones(2, 3, 4)
    with refused(error, text):
        rr.layer_norm(x, out=x, **options)
    assert (x == 1).all()


def test_layer_norm_errors():
    with refused(ValueError, "x: expected at least one axis"):
        rr.layer_norm(ones())
    with refused(ValueError, "x: expected values to normalize from axis 1 on, got shape [2, 0]"):
        rr.layer_norm(ones(2, 0))
    x = ones(2, 4)
    with refused(ValueError, "out: overlaps scale"):
        rr.layer_norm(x, x[0], out=x)


def test_add_n_errors():
    x = ones(2, 3)
    for xs, error, text in [
        ([], ValueError, "xs: expected at least one array"),
        (x, TypeError, "xs: expected a list of arrays, got ndarray"),
        ([x, x.astype(bfloat16)], TypeError, "xs[1]: expected elements of f32, got bf16"),
        ([x] * 11 + [ones(1, 3)], ValueError, "xs[11]: expected shape [2, 3], got [1, 3]"),
        ([x, x[::-1]], ValueError, "out: overlaps xs[1]"),
    ]:
        with refused(error, text):
            rr.add_n(xs, out=x)
    assert (x == 1).all()


class Foreign:
    """Another framework's tensor, which gives NumPy only copies."""

    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array.copy()

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class OldForeign(Foreign):
    def __dlpack__(self):
        return self.array.__dlpack__()


@every_operator
def test_out_is_written_in_place_or_refused(operator):
    x, out = values((3, 5), np.float32), Foreign(ones(3, 5))
    assert operator(x, out=out) is out
    assert_same_bits(out.array, operator(x))
    out.array.flags.writeable = False
    for unwritable in (out, OldForeign(ones(3, 5))):
        with refused(TypeError, "out: cannot write into this"):
            operator(x, out=unwritable)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_gives_an_arrays_result():
    x = values((3, 5), np.float32)
    for function in [*OPERATORS.values(), lambda x: rr.paddle.quantize(x, 10, 128)]:
        assert_same_bits(function(np.matrix(x)), function(x))
