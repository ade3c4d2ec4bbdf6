"""The elementwise operators, which are exact to the bit."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ml_dtypes import bfloat16

import raggedrnn as rr
import reference
from layouts import arranged, assert_dense_in_order_of, shapes, values
from stacks import assert_same_bits, bits

TYPES = {"f32": np.float32, "bf16": bfloat16}
both_types = pytest.mark.parametrize("dtype", TYPES.values(), ids=TYPES)


def sum_in_f32(xs):
    return np.asarray(reduce(np.add, [x.astype(np.float32) for x in xs])).astype(xs[0].dtype)


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [
        (0x3F808000, 0x3F80),
        (0x3F818000, 0x3F82),
        (0x3F808001, 0x3F81),
        (0x7F7FFFFF, 0x7F80),
        (0xFF800000, 0xFF80),
        (0x80000000, 0x8000),
        (0x7F800001, 0x7FC0),
        (0xFFFFFFFF, 0xFFFF),
        (0x00400000, 0x0040),
        (0x00018000, 0x0002),
    ],
)
def test_narrowing_in_a_vectors_body_and_tail(isa, wide, narrow):
    x = np.full(67, wide, np.uint32).view(np.float32)
    assert bits(rr.cast(x, "bf16", isa=isa)).tolist() == [narrow] * 67


def test_narrowing_around_every_tie(isa):
    high = np.arange(2**16, dtype=np.uint32)[:, None] << 16
    x = (high | np.array([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF], np.uint32)).view(np.float32)
    assert_same_bits(bits(rr.cast(x, "bf16", isa=isa)), reference.to_bf16(x))


@pytest.mark.parametrize("step", [1, -1])
def test_widening_and_copying_keep_every_bit(isa, step):
    x = np.arange(2**16, dtype=np.uint16).view(bfloat16)[::step]
    wide = rr.cast(x, "f32", isa=isa)
    assert_same_bits(wide, reference.from_bf16(bits(x)))
    assert_same_bits(rr.cast(x, "bf16", isa=isa), x)
    assert_same_bits(rr.cast(wide[::step], "f32", isa=isa), wide[::step])
    assert rr.cast(x, "bf16", out=x, isa=isa) is x
    assert_same_bits(bits(x), np.arange(2**16, dtype=np.uint16)[::step])


@both_types
@settings(max_examples=40)
@given(shapes, st.sampled_from(list(TYPES)), st.data())
def test_cast_in_any_layout(isa, dtype, shape, to, data):
    x = data.draw(arranged(values(shape, dtype)))
    expected = x.astype(TYPES[to])
    y = rr.cast(x, to, isa=isa)
    assert_same_bits(y, expected)
    assert_dense_in_order_of(y, x)
    assert not np.shares_memory(x, y)
    out = data.draw(arranged(np.zeros_like(expected)))
    assert rr.cast(x, to, out=out, isa=isa) is out
    assert_same_bits(out, expected)


@both_types
@settings(max_examples=40)
@given(shapes, st.integers(1, 4), st.data())
def test_add_n_in_any_layout(isa, dtype, shape, count, data):
    xs = [data.draw(arranged(values(shape, dtype, seed))) for seed in range(count)]
    expected = sum_in_f32(xs)
    y = rr.add_n(xs, isa=isa)
    assert_same_bits(y, expected)
    assert_dense_in_order_of(y, xs[0])
    out = xs[data.draw(st.integers(0, count - 1))]
    assert rr.add_n(xs, out=out, isa=isa) is out
    assert_same_bits(out, expected)


@both_types
@pytest.mark.parametrize("threads", [1, 2, 3])
def test_large_arrays_on_threads(isa, dtype, threads):
    a, b = values((3, 401, 403), dtype), values((3, 401, 403), dtype, 1)
    for x in (a, a[:, 1:, 1:], a[:, ::-1, ::-1]):
        other = b[:, : x.shape[1], : x.shape[2]]
        assert_same_bits(rr.add_n([x, other], isa=isa, threads=threads), sum_in_f32([x, other]))
        for name, to in TYPES.items():
            assert_same_bits(rr.cast(x, name, isa=isa, threads=threads), x.astype(to))


def test_a_broadcast_axis_keeps_its_place(isa):
    x = np.broadcast_to(values(70, np.float32), (3, 70))
    for y, expected in (
        (rr.cast(x, "bf16", isa=isa), x.astype(bfloat16)),
        (rr.add_n([x, x], isa=isa), 2 * x),
    ):
        assert y.flags.c_contiguous
        assert_same_bits(y, expected)


@both_types
def test_any_count_into_any_input(isa, dtype):
    for count in range(1, 34):
        for target in range(count):
            xs = [np.full(67, i + 1, dtype) for i in range(count)]
            rr.add_n(xs, out=xs[target], isa=isa)
            assert_same_bits(xs[target], np.full(67, count * (count + 1) / 2, dtype))


@both_types
@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize(
    ("terms", "total"),
    [
        ([256, 1, 1, 1, 1], 260),
        ([2.0**25, 1, -(2.0**25), 1], 1),
        ([-0.0, -0.0], -0.0),
        ([2.0**-130, 2.0**-130], 2.0**-129),
        ([3e38, 3e38], np.inf),
    ],
    ids=["rounded once", "left to right", "signed zero", "subnormal", "overflow"],
)
def test_add_n_arithmetic(isa, dtype, step, terms, total):
    xs = [np.full(67 * step, term, dtype)[::step] for term in terms]
    assert_same_bits(rr.add_n(xs, isa=isa), np.full(67, total, dtype))


@both_types
def test_one_array_many_times_into_itself(isa, dtype):
    a = values(67, dtype)
    expected = sum_in_f32([a, a, a])
    assert_same_bits(rr.add_n([a, a, a], out=a, isa=isa), expected)


@both_types
def test_parts_of_one_allocation_are_not_in_place(isa, dtype):
    memory = values((5, 3, 20), dtype)
    a, b, out = memory[:, 0], memory[:, 1], memory[:, 2]
    expected = sum_in_f32([a, b])
    assert_same_bits(rr.add_n([a, b], out=out, isa=isa), expected)


@both_types
def test_empty_arrays(isa, dtype):
    none, nothing = np.empty((0, 3), dtype), np.empty(0, dtype)
    x = values((4, 5), dtype).T
    y = rr.add_n([none, x, nothing, x.copy()], isa=isa)
    assert_same_bits(y, sum_in_f32([x, x]))
    assert_dense_in_order_of(y, x)
    assert_same_bits(rr.add_n([none, nothing], isa=isa), none)
    assert_same_bits(rr.cast(none, "bf16", isa=isa), none.astype(bfloat16))


@pytest.mark.parametrize("dtype", [np.float32, bfloat16])
def test_outputs_that_bypass_the_caches_have_the_bits_of_small_ones(isa, dtype):
    block = np.random.default_rng(0).integers(0, 2**16, (64, 1001), np.uint16).view(bfloat16)
    block[1:] = np.random.default_rng(0).standard_normal((63, 1001))
    block = block.astype(dtype)
    other, name = (bfloat16, "bf16") if dtype is np.float32 else (np.float32, "f32")
    x = np.tile(block, (270, 1))
    for kind, operator in [
        (other, lambda x, out: rr.cast(x, name, out=out, isa=isa)),
        (dtype, lambda x, out: rr.add_n([x, x, x], out=out, isa=isa)),
        (dtype, lambda x, out: rr.layer_norm(x, out=out, isa=isa)),
    ]:
        out = np.empty(x.size + 1, kind)[1:].reshape(x.shape)  # It starts within a cache line.
        operator(x, out)
        assert out.tobytes() == operator(block, None).tobytes() * 270
