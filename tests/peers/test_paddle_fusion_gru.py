"""FusionGru against both of Paddle's fusion_gru kernels: the plain one, and oneDNN's."""

import numpy as np
import pytest
from ml_dtypes import bfloat16
from paddle_cases import (
    BF16_STEP,
    F32_TOLERANCE,
    RAGGED,
    SEVEN_BITS,
    assert_same_rounding,
    assert_within,
    gru_weights,
    uniform,
)

from raggedrnn import paddle

C, H = 36, 20


def either(name):
    return pytest.mark.parametrize(name, [False, True], ids=[f"no_{name}", name])


@pytest.fixture
def x(rng):
    return uniform(rng, RAGGED[-1], C)


@pytest.fixture
def weights(rng):
    return gru_weights(rng, C, H)


@pytest.fixture(params=["no_h0", "h0"])
def h0(request, rng):
    return uniform(rng, len(RAGGED) - 1, H) if request.param == "h0" else None


@pytest.fixture
def both(real_paddle, isa):
    """Returns our Hidden and Paddle's."""

    def run(x, weights, h0=None, *, onednn=True, **attributes):
        ours = paddle.FusionGru(*weights, isa=isa, **attributes)(x, RAGGED, h0)
        return ours, real_paddle.fusion_gru(x, RAGGED, *weights, h0=h0, onednn=onednn, **attributes)

    return run


def int8_attributes(weights, **changes):
    scales = paddle.weight_scales(*weights[:2])
    return {"data_type": "int8", "scale_weights": scales, **SEVEN_BITS, **changes}


def codes_of(x, attributes):
    return paddle.quantize(x, attributes["scale_data"], attributes["shift_data"])


@either("is_reverse")
@either("origin_mode")
def test_f32_matches_the_onednn_kernel(both, x, weights, h0, is_reverse, origin_mode):
    results = both(x, weights, h0, is_reverse=is_reverse, origin_mode=origin_mode)
    assert_within(*results, F32_TOLERANCE)


# The plain kernel ignores origin_mode, and is the only one with ReLU.
@either("is_reverse")
@either("use_seq")
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_f32_matches_the_plain_kernel(both, x, weights, h0, is_reverse, use_seq, activation):
    attributes = {"is_reverse": is_reverse, "use_seq": use_seq, "activation": activation}
    assert_within(*both(x, weights, h0, onednn=False, **attributes), F32_TOLERANCE)


@either("onednn")
@pytest.mark.parametrize(("inputs", "hidden"), [(1, 1), (3, 5), (128, 128), (17, 67)])
def test_defaults_without_bias(both, rng, onednn, inputs, hidden):
    x, weights = uniform(rng, RAGGED[-1], inputs), gru_weights(rng, inputs, hidden)
    assert_within(*both(x, weights[:2], onednn=onednn), F32_TOLERANCE)


@either("onednn")
def test_input_of_rank_three(both, x, weights, onednn):
    assert_within(*both(x[:, None], weights, onednn=onednn), F32_TOLERANCE)


@pytest.mark.usefixtures("paddle_bf16")
@pytest.mark.parametrize("weight_type", [np.float32, bfloat16])
@either("is_reverse")
@either("origin_mode")
def test_bf16(both, x, weights, h0, weight_type, is_reverse, origin_mode):
    weight_x, weight_h, bias = weights
    results = both(
        x.astype(bfloat16),
        (weight_x.astype(weight_type), weight_h.astype(weight_type), bias),
        None if h0 is None else h0.astype(weight_type),
        data_type="bfloat16",
        is_reverse=is_reverse,
        origin_mode=origin_mode,
    )
    assert_same_rounding(*results, BF16_STEP)


@pytest.mark.usefixtures("paddle_bf16")
def test_f32_with_bf16_weights(both, x, weights):
    weight_x, weight_h, bias = weights
    narrow = weight_x.astype(bfloat16), weight_h.astype(bfloat16), bias
    assert_within(*both(x, narrow), F32_TOLERANCE)


@either("is_reverse")
@either("origin_mode")
@either("force_fp32_output")
def test_int8(both, x, weights, h0, is_reverse, origin_mode, force_fp32_output):
    attributes = int8_attributes(
        weights, is_reverse=is_reverse, origin_mode=origin_mode, force_fp32_output=force_fp32_output
    )
    step = 1 / attributes["scale_data"] if force_fp32_output else 1
    assert_same_rounding(*both(codes_of(x, attributes), weights, h0, **attributes), step)


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"scale_weights": np.float32([400])}, id="one_weight_scale"),
        pytest.param({"scale_weights": np.float32([2000])}, id="saturated_weights"),
        pytest.param({"scale_data": 50.3, "shift_data": 60.4}, id="fractional_shift"),
        pytest.param({"shift_data": 0.0}, id="states_clamped_at_zero"),
    ],
)
def test_int8_with_other_scales(both, x, weights, h0, changes):
    attributes = int8_attributes(weights, **changes)
    assert_same_rounding(*both(codes_of(x, attributes), weights, h0, **attributes), 1)


def test_int8_with_calibrated_scales(real_paddle, both, x, weights, h0):
    if not real_paddle.has_vnni():
        pytest.skip("without VNNI, Paddle's int8 sums saturate on codes above 127")
    scale, shift = paddle.calibrate(x)
    attributes = int8_attributes(weights, scale_data=float(scale), shift_data=float(shift))
    assert_same_rounding(*both(codes_of(x, attributes), weights, h0, **attributes), 1)
