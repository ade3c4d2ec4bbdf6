"""paddle.load on models that real Paddle saves."""

import numpy as np
import pytest

import raggedrnn as rr
from raggedrnn._lac.download import models_folder

every_format = pytest.mark.parametrize("form", ["separate", "combined", "pdmodel", "json"])
INT8 = {"mkldnn_data_type": "int8", "Scale_data": 63.0, "Shift_data": 64.0}
FUSED_INT8 = INT8 | {"use_onednn": True, "Scale_weights": [300.0 + j for j in range(108)]}


def output_of(operator, x, offsets):
    return operator(x, offsets=offsets)[0] if isinstance(operator, rr.Rnn) else operator(x, offsets)


@every_format
@pytest.mark.parametrize(
    ("kind", "attributes", "product"),
    [
        ("gru", {}, "mul"),
        ("gru", {"is_reverse": True, "origin_mode": True}, "matmul"),
        ("gru", {"activation": "relu"}, "fc"),
        ("fusion_gru", {"is_reverse": True}, ""),
        ("fusion_gru", {"origin_mode": True, "use_onednn": True}, ""),
        ("multi_gru", {"origin_mode": True}, ""),
        ("lstm", {"is_reverse": True}, "mul"),
        ("lstm", {"use_peepholes": False}, "fc"),
        ("fusion_lstm", {"use_peepholes": True}, ""),
    ],
)
def test_operators(saving_paddle, tmp_path, form, kind, attributes, product):
    x, offsets, wanted = saving_paddle.save_operator(tmp_path, form, kind, attributes, product)
    for precision, least, most in [("f32", 0, 1e-5), ("int16", 1e-5, 2e-3)]:
        ((name, operator),) = rr.paddle.load(tmp_path, precision).items()
        assert name == f"{kind}_0"
        assert least <= np.abs(output_of(operator, x, offsets) - wanted).max() <= most


@every_format
@pytest.mark.parametrize("force_fp32_output", [False, True])
@pytest.mark.parametrize(("kind", "attributes"), [("fusion_gru", FUSED_INT8), ("multi_gru", INT8)])
def test_int8_is_within_one_code(
    saving_paddle, tmp_path, form, kind, attributes, force_fp32_output
):
    attributes = attributes | {"force_fp32_output": force_fp32_output}
    x, offsets, wanted = saving_paddle.save_operator(tmp_path, form, kind, attributes)
    (operator,) = rr.paddle.load(tmp_path).values()
    assert (operator.attributes["scale_data"], operator.attributes["shift_data"]) == (63, 64)
    y = operator(x, offsets)
    assert y.dtype == wanted.dtype
    assert np.abs(np.float64(y) - wanted).max() <= (1.001 / 63 if force_fp32_output else 1)


@every_format
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("LSTM", {"num_layers": 2, "direction": "bidirect"}),
        ("GRU", {"num_layers": 11}),
        ("GRU", {"direction": "bidirect"}),
        ("SimpleRNN", {"activation": "relu"}),
        ("SimpleRNN", {}),
    ],
)
def test_layers(saving_paddle, tmp_path, form, kind, options):
    x, wanted = saving_paddle.save_layer(tmp_path, form, kind, options)
    np.testing.assert_allclose(rr.paddle.load(tmp_path)["rnn_0"](x)[0], wanted, rtol=0, atol=1e-5)


@pytest.mark.parametrize(("mode", "count"), [("lac", 4), ("seg", 4), ("rank", 2)])
def test_baidus_models(saving_paddle, mode, count):
    folder = models_folder() / f"{mode}_model"
    offsets, pairs = saving_paddle.trace_lac(folder / "model")
    operators = rr.paddle.load(folder)
    assert len(operators) == count
    for operator, (x, wanted) in zip(operators.values(), pairs, strict=True):
        np.testing.assert_allclose(output_of(operator, x, offsets), wanted, rtol=0, atol=1e-5)


@pytest.mark.parametrize("form", ["pdmodel", "json"])
@pytest.mark.parametrize(
    ("kind", "attributes", "product", "cause"),
    [
        ("fusion_gru", FUSED_INT8, "", "without its scales"),
        ("gru", {"gate_activation": "relu"}, "mul", "gate_activation"),
        ("gru", {}, "reset", "the operator lod_reset"),
        ("lstm", {"cell_activation": "relu"}, "mul", "different activations"),
    ],
)
def test_what_we_cannot_run_is_named(
    saving_paddle, tmp_path, form, kind, attributes, product, cause
):
    saving_paddle.save_operator(tmp_path, form, kind, attributes, product, clip_extra=True)
    with pytest.raises(ValueError, match=f"cannot run {kind}_0 .*{cause}"):
        rr.paddle.load(tmp_path)
