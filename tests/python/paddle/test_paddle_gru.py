"""FusionGru and MultiGru against the float64 reference, and Paddle's defects."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ml_dtypes import bfloat16

import reference
from raggedrnn import lac, paddle
from raggedrnn._lac.files import jieba_folder
from stacks import assert_same_bits, normal, offsets_of, widths

OFFSETS = [0, 2, 6, 9]
GRIDS = [(63.0, 64.0), (127.0, 128.0), (14.25, 128.0), (100.0, 117.3), (255.0, 0.0)]
seeds = st.integers(0, 2**32)


def weights(rng, inputs, hidden):
    shapes = [(inputs, 3 * hidden), (hidden, 3 * hidden), (1, 3 * hidden)]
    bounds = [inputs**-0.5, hidden**-0.5, 0.5]
    return [np.float32(rng.uniform(-b, b, s)) for b, s in zip(bounds, shapes, strict=True)]


def stack(rng, sizes):
    """The three lists of MultiGru. `sizes` is C, then each layer's H."""
    inputs = [sizes[0], *(2 * hidden for hidden in sizes[1:-1])]
    cells = [weights(rng, c, h) for c, h in zip(inputs, sizes[1:], strict=True) for _ in range(2)]
    return [list(each) for each in zip(*cells, strict=True)]


def in_mode(data_type, x):
    """The input and the attributes for a mode."""
    if data_type == "int8":
        return paddle.quantize(x, 63, 64), {"data_type": "int8", "scale_data": 63, "shift_data": 64}
    return x.astype(bfloat16 if data_type == "bfloat16" else np.float32), {"data_type": data_type}


@pytest.fixture(params=["float32", "bfloat16", "int8"])
def data_type(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@settings(max_examples=40)
@given(seeds, widths, widths, st.tuples(*[st.booleans()] * 6))
def test_f32(isa, seed, inputs, hidden, choices):
    is_reverse, origin_mode, relu, with_bias, with_h0, middle_axis = choices
    rng = np.random.default_rng(seed)
    w, u, b = weights(rng, inputs, hidden)
    offsets = offsets_of(rng.integers(0, 9, rng.integers(0, 6)))
    x = normal(rng, offsets[-1], *[1] * middle_axis, inputs)
    b = b if with_bias else None
    h0 = normal(rng, len(offsets) - 1, hidden) if with_h0 else None
    options = {"is_reverse": is_reverse, "origin_mode": origin_mode}
    options["activation"] = "relu" if relu else "tanh"
    y = paddle.FusionGru(w, u, b, use_seq=relu, isa=isa, **options)(x, offsets, h0)
    assert y.dtype == np.float32
    wanted = reference.fusion_gru(x, offsets, w, u, b, h0, **options)
    np.testing.assert_allclose(y, wanted, rtol=0, atol=1e-5)


def previous_states(y, h0, is_reverse):
    previous = np.roll(y, -1 if is_reverse else 1, axis=0)
    previous[np.array(OFFSETS[1:]) - 1 if is_reverse else OFFSETS[:-1]] = h0
    return previous


@settings(max_examples=40)
@given(seeds, widths, widths, st.sampled_from(GRIDS), st.tuples(*[st.booleans()] * 3))
def test_int8_is_within_one_code_after_each_step(isa, seed, inputs, hidden, grid, choices):
    is_reverse, origin_mode, with_h0 = choices
    rng = np.random.default_rng(seed)
    w, u, b = weights(rng, inputs, hidden)
    x = rng.integers(0, 256, (9, inputs), np.uint8)
    h0 = np.tanh(normal(rng, 3, hidden)) if with_h0 else None
    options = {"is_reverse": is_reverse, "origin_mode": origin_mode, "isa": isa}
    options |= {"data_type": "int8", "scale_data": grid[0], "shift_data": grid[1]}
    y = paddle.FusionGru(w, u, b, **options)(x, OFFSETS, h0)

    cell = reference.from_paddle(w, u, b, origin_mode)
    values = reference.dequantize(y, *grid)
    previous = previous_states(values, 0 if h0 is None else h0, is_reverse)
    wanted = reference.gru_int8(cell, x, range(10), *grid, reference.weight_scales(cell), previous)
    assert y.dtype == np.uint8
    assert np.abs(np.int16(y) - wanted).max() <= 1
    assert np.count_nonzero(y != wanted) <= 1 + y.size // 100

    widened = paddle.FusionGru(w, u, b, force_fp32_output=True, **options)(x, OFFSETS, h0)
    assert_same_bits(widened, paddle.dequantize(y, *grid))


@settings(max_examples=40)
@given(seeds, widths, widths, st.tuples(*[st.booleans()] * 3))
def test_bf16_rounds_the_state_at_each_step(isa, seed, inputs, hidden, choices):
    is_reverse, origin_mode, relu = choices
    rng = np.random.default_rng(seed)
    w, u, b = weights(rng, inputs, hidden)
    x, h0 = normal(rng, 9, inputs).astype(bfloat16), np.tanh(normal(rng, 3, hidden))
    options = {"is_reverse": is_reverse, "origin_mode": origin_mode, "isa": isa}
    options |= {"data_type": "bfloat16", "activation": "relu" if relu else "tanh"}
    y = paddle.FusionGru(w, u, b, **options)(x, OFFSETS, h0)
    assert y.dtype == bfloat16

    cell = reference.from_paddle(*(a.astype(bfloat16) for a in (w, u)), b, origin_mode)
    previous = previous_states(np.float32(y), h0, is_reverse)
    g = reference.ACTIVATIONS[options["activation"]]
    wanted, _ = reference.gru(cell, x, range(10), previous, g=g, store=reference.round_bf16)
    np.testing.assert_allclose(np.float32(y), wanted, rtol=2**-7, atol=2**-10)
    assert np.count_nonzero(np.float32(y) != wanted) <= 1 + y.size // 20

    widened = paddle.FusionGru(w, u, b, force_fp32_output=True, **options)(x, OFFSETS, h0)
    assert_same_bits(widened, np.float32(y))


@pytest.mark.parametrize("origin_mode", [False, True])
def test_multi_gru_is_fusion_gru_layer_by_layer(isa, rng, data_type, origin_mode):
    w, u, b = stack(rng, [7, 19, 5, 33])
    b[2] = None
    values = normal(rng, 9, 7)
    x, options = in_mode(data_type, values)
    options |= {"origin_mode": origin_mode, "isa": isa}
    y = paddle.MultiGru(w, u, b, **options)(x, OFFSETS)

    wanted = x
    for first in (0, 2, 4):
        directions = [
            paddle.FusionGru(w[i], u[i], b[i], is_reverse=i > first, **options)(wanted, OFFSETS)
            for i in (first, first + 1)
        ]
        wanted = np.hstack(directions)
    assert_same_bits(y, wanted)

    widened = paddle.MultiGru(w, u, b, force_fp32_output=True, **options)(x, OFFSETS)
    assert_same_bits(widened, paddle.dequantize(y, 63, 64) if y.itemsize == 1 else np.float32(y))
    exact = reference.multi_gru(values, OFFSETS, w, u, b, origin_mode=origin_mode)
    tolerance = {"float32": 1e-5, "bfloat16": 0.007, "int8": 0.1}[data_type]
    np.testing.assert_allclose(widened, exact, rtol=0, atol=tolerance)


def test_bf16_weights_and_h0_are_their_values(isa, rng, data_type):
    w, u, b = weights(rng, 5, 18)
    w, u, h0 = w.astype(bfloat16), u.astype(bfloat16), np.tanh(normal(rng, 3, 18))
    x, options = in_mode(data_type, normal(rng, 9, 5))
    if data_type == "int8":
        narrow_h0 = paddle.quantize(h0, 63, 64)
    else:
        narrow_h0 = h0.astype(bfloat16)
        h0 = np.float32(narrow_h0)
    wanted = paddle.FusionGru(np.float32(w), np.float32(u), b, isa=isa, **options)(x, OFFSETS, h0)
    assert_same_bits(paddle.FusionGru(w, u, b, isa=isa, **options)(x, OFFSETS, narrow_h0), wanted)


@pytest.mark.parametrize("origin_mode", [False, True])
@pytest.mark.parametrize("one_scale", [False, True])
def test_s8_weights_keep_minus_128_and_start_from_the_code_of_zero(
    isa, rng, origin_mode, one_scale
):
    w, u = (rng.choice(np.int8([-128, 127, -128, 3]), (rows, 54)) for rows in (5, 18))
    scales = np.float32([700] if one_scale else rng.uniform(500, 900, 54))
    x, options = in_mode("int8", normal(rng, 9, 5))
    op = paddle.FusionGru(w, u, scale_weights=scales, origin_mode=origin_mode, isa=isa, **options)

    codes = reference.from_paddle(w, u, None, origin_mode)
    cell = replace(codes, w=codes.w / scales, u=codes.u / scales)

    def on_grid(values):
        return reference.dequantize(reference.quantize(values, 63, 64), 63, 64)

    wanted, _ = reference.gru(cell, reference.dequantize(x, 63, 64), OFFSETS, store=on_grid)
    assert_same_bits(op(x, OFFSETS), reference.quantize(wanted, 63, 64))


def test_given_scales_saturate_the_weights_as_in_the_reference(isa, rng):
    w, u, b = weights(rng, 5, 18)
    x, options = in_mode("int8", normal(rng, 9, 5))
    y = paddle.FusionGru(w, u, b, scale_weights=[900], isa=isa, **options)(x, OFFSETS)
    cell = reference.from_paddle(w, u, b)
    assert_same_bits(y, reference.gru_int8(cell, x, OFFSETS, 63, 64, np.float32([900])))


def test_strides_and_threads_change_no_bit(isa, rng, data_type):
    w, u, b = weights(rng, 300, 40)
    offsets = offsets_of(rng.integers(0, 30, 20))
    x, options = in_mode(data_type, normal(rng, offsets[-1], 300))
    wanted = paddle.FusionGru(w, u, b, isa=isa, **options)(x, offsets, threads=1)
    op = paddle.FusionGru(*map(np.asfortranarray, (w, u, b)), isa=isa, **options)
    out = np.zeros_like(wanted, order="F")
    assert op(np.asfortranarray(x), [offsets.tolist()], out=out, threads=2) is out
    assert_same_bits(out, wanted)


def toy(hidden, **options):
    """Each step halves the state."""
    zeros = [np.zeros((rows, 3 * hidden), np.float32) for rows in (1, hidden)]
    return paddle.FusionGru(*zeros, **options)


@pytest.mark.parametrize("hidden", [1, 17, 64])
def test_nothing_is_cached_between_calls_or_shared_between_operators(isa, hidden):
    def first_unit(op, lengths, h0):
        x = np.zeros((sum(lengths), 1), np.float32)
        return op(x, offsets_of(lengths), np.float32(np.outer(h0, np.ones(hidden))))[:, 0].tolist()

    op = toy(hidden, isa=isa)
    assert first_unit(op, [2], [1]) == [0.5, 0.25]
    assert first_unit(op, [2], [2]) == [1, 0.5]
    assert first_unit(op, [2, 0, 1, 2], [2, 9, 4, 8]) == [1, 0.5, 2, 4, 2]
    assert first_unit(toy(hidden, is_reverse=True, isa=isa), [3, 1], [1, 1]) == [
        1 / 8,
        1 / 4,
        1 / 2,
        1 / 2,
    ]

    bias = np.float32([np.repeat([np.log(3), 0, 0], hidden)])
    for origin_mode, wanted in [(False, 0.25), (True, 0.75)]:
        op = toy(hidden, bias=bias, origin_mode=origin_mode, isa=isa)
        assert first_unit(op, [1], [1]) == pytest.approx([wanted], abs=2e-7)


def test_the_default_shift_is_zero(isa):
    op = toy(1, data_type="int8", force_fp32_output=True, isa=isa)
    assert op(np.uint8([[0]]), [0, 1], np.uint8([[8]])) == 4


def test_one_long_sequence_does_not_pad_the_others():
    # Padded, this batch would be 10^10 rows.
    lengths = [100_000] + [1] * 100_000
    x, h0 = np.zeros((200_000, 1), np.float32), np.ones((100_001, 1), np.float32)
    assert (toy(1)(x, offsets_of(lengths), h0)[100_000:] == 0.5).all()


@pytest.mark.parametrize(("code", "total"), [(127, 2072640), (-128, -2088960)])
def test_pair_sums_do_not_saturate(isa, code, total):
    # The bias cancels the right sum exactly. A sum that is off by 1 moves the output 8 codes.
    w, u = np.int8([[0, 0, code]] * 64), np.int8([[0, 0, 0]])
    options = {"data_type": "int8", "scale_data": 64, "scale_weights": 1 / 16, "isa": isa}
    bias = np.float32([[0, 0, 0.5 - total / 4]])
    y = paddle.FusionGru(w, u, bias, **options)(np.full((1, 64), 255, np.uint8), [0, 1])
    assert y == round(64 * np.tanh(0.5) / 2)


def test_quantization_helpers(rng):
    w, u, _ = weights(rng, 5, 18)
    w[:, 40], u.ravel()[2 * 18 * 18 + 4 :: 18] = 1e-40, 0
    scales = paddle.weight_scales(w, u)
    np.testing.assert_allclose(scales, reference.weight_scales(reference.from_paddle(w, u)), 2e-7)
    assert scales[40] == pytest.approx(127e12)

    assert paddle.calibrate([[0.25, -4.0]]) == (31.75, 128)
    assert paddle.calibrate([0.0, 0.25]) == (127, 128)
    values = np.float32([0.25, 0.75, -0.25, np.nan, np.inf, -np.inf, 1e30, -5.25] * 5)
    assert paddle.quantize(values, 2, 10).tolist() == [10, 12, 10, 10, 255, 0, 255, 0] * 5
    codes = np.arange(256, dtype=np.uint8).reshape(16, 16).T
    for grid in GRIDS:
        values = paddle.dequantize(codes, *grid)
        np.testing.assert_allclose(values, reference.dequantize(codes, *grid), rtol=0, atol=2e-6)
        assert_same_bits(paddle.quantize(values, *grid), codes)


def test_lac_in_u8_keeps_its_tags(test_data, isa):
    def read(name):
        return paddle.read_tensor(jieba_folder() / "model_baseline" / name)

    def calibrated_multi_gru(x, offsets, threads):
        scale, shift = paddle.calibrate(x)
        op = paddle.MultiGru(
            [read(f"fc_{i}.w_0") for i in range(4)],
            [read(f"gru_{i}.w_0") for i in range(4)],
            [read(f"fc_{i}.b_0") + read(f"gru_{i}.b_0") for i in range(4)],
            data_type="int8",
            force_fp32_output=True,
            scale_data=scale,
            shift_data=shift,
            isa=isa,
        )
        return op(paddle.quantize(x, scale, shift), offsets, threads=threads), None

    tagger = lac.Tagger(normalize=False)
    tagger._network._gru = calibrated_multi_gru
    tags = tagger.tags((test_data / "lac/sentences.txt").read_text("utf-8").splitlines())
    share = np.mean(np.concatenate(tags) == (test_data / "lac/tags.txt").read_text("utf-8").split())
    print(f"{share:.2%} of the tags")
    assert 0.975 <= share < 1
