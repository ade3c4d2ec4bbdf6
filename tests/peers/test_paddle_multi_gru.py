"""MultiGru against Paddle's multi_gru, which has oneDNN kernels for f32 and int8 only."""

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

C = 36

pytestmark = pytest.mark.parametrize("origin_mode", [False, True])


@pytest.fixture
def x(rng):
    return uniform(rng, RAGGED[-1], C)


@pytest.fixture(params=[[5], [16, 16], [20, 7, 33]], ids=str)
def weights(request, rng):
    """The lists WeightX, WeightH and Bias, for layers of these hidden sizes."""
    cells, inputs = [], C
    for hidden in request.param:
        cells += [gru_weights(rng, inputs, hidden) for _ in range(2)]
        inputs = 2 * hidden
    return [list(tensors) for tensors in zip(*cells, strict=True)]


@pytest.mark.parametrize("with_bias", [False, True])
def test_f32(real_paddle, isa, x, weights, origin_mode, with_bias):
    weights = weights if with_bias else weights[:2]
    ours = paddle.MultiGru(*weights, origin_mode=origin_mode, isa=isa)(x, RAGGED)
    theirs = real_paddle.multi_gru(x, RAGGED, *weights, origin_mode=origin_mode)
    assert_within(ours, theirs, F32_TOLERANCE)


def int8_attributes(weights, origin_mode):
    scales = list(map(paddle.weight_scales, *weights[:2]))
    return {"data_type": "int8", "scale_weights": scales, "origin_mode": origin_mode, **SEVEN_BITS}


def stack_of_fusion_gru(real_paddle, x, weights, scale_weights=None, **attributes):
    def direction(x, entry):
        own = {"is_reverse": entry % 2 == 1}
        if scale_weights:
            own["scale_weights"] = scale_weights[entry]
        cell = [tensors[entry] for tensors in weights]
        return real_paddle.fusion_gru(x, RAGGED, *cell, onednn=True, **own, **attributes)

    for entry in range(0, len(weights[0]), 2):
        x = np.hstack([direction(x, entry), direction(x, entry + 1)])
    return x


# Paddle 3.3's int8 multi_gru fails on more than one row, because it asks oneDNN for batch-major
# data. Longer sequences are compared with the stack of fusion_gru that it stands for.
@pytest.mark.parametrize("force_fp32_output", [False, True])
def test_int8_on_single_rows(real_paddle, isa, x, weights, origin_mode, force_fp32_output):
    codes = paddle.quantize(x[:4], *SEVEN_BITS.values())
    attributes = int8_attributes(weights, origin_mode) | {"force_fp32_output": force_fp32_output}
    ours = paddle.MultiGru(*weights, isa=isa, **attributes)(codes, np.arange(len(codes) + 1))
    theirs = [real_paddle.multi_gru(row[None], [0, 1], *weights, **attributes) for row in codes]
    step = 1 / attributes["scale_data"] if force_fp32_output else 1
    assert_same_rounding(ours, np.vstack(theirs), step)


def test_int8_matches_a_stack_of_fusion_gru(real_paddle, isa, x, weights, origin_mode):
    codes = paddle.quantize(x, *SEVEN_BITS.values())
    attributes = int8_attributes(weights, origin_mode)
    ours = paddle.MultiGru(*weights, isa=isa, **attributes)(codes, RAGGED)
    assert_same_rounding(ours, stack_of_fusion_gru(real_paddle, codes, weights, **attributes), 1)


@pytest.mark.usefixtures("paddle_bf16")
def test_bf16_matches_a_stack_of_fusion_gru(real_paddle, isa, x, weights, origin_mode):
    x = x.astype(bfloat16)
    attributes = {"data_type": "bfloat16", "origin_mode": origin_mode}
    ours = paddle.MultiGru(*weights, isa=isa, **attributes)(x, RAGGED)
    theirs = stack_of_fusion_gru(real_paddle, x, weights, **attributes)
    assert_same_rounding(ours, theirs, BF16_STEP)
