"""What FusionGru, MultiGru and their helpers refuse."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from raggedrnn import paddle


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


W, U, X = zeros(3, 6), zeros(2, 6), zeros(4, 3)
INT8 = {"data_type": "int8"}
S8 = {"weight_x": np.int8(W), "weight_h": np.int8(U)}


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"weight_x": zeros(3, 5)}, ValueError, r"weight_x: expected shape \[3, 6\]"),
        ({"weight_x": zeros(0, 6)}, ValueError, "weight_x.*C from 1"),
        ({"weight_h": zeros(0, 0)}, ValueError, "weight_h.*H from 1"),
        ({"weight_h": zeros(2, 4)}, ValueError, r"weight_h: expected shape \[2, 6\]"),
        ({"weight_h": U + np.inf}, ValueError, "weight_h: expected finite"),
        (
            {"weight_h": U.astype(bfloat16)},
            TypeError,
            "weight_h: expected elements of f32, got bf16",
        ),
        ({"weight_x": np.float64(W)}, TypeError, "weight_x.*got float64"),
        ({"weight_h": np.uint8(U), **INT8}, TypeError, "weight_h.*got u8"),
        (S8, TypeError, "weight_x.*got s8"),
        (S8 | INT8, ValueError, "scale_weights: expected the scales that made the s8 weights"),
        ({"bias": zeros(1, 5)}, ValueError, r"bias: expected shape \[1, 6\]"),
        ({"bias": zeros(1, 6, dtype=bfloat16)}, TypeError, "bias.*got bf16"),
        ({"activation": "identity"}, ValueError, "activation.*got 'identity'"),
        ({"activation": "relu", **INT8}, ValueError, "activation: expected tanh in int8"),
        ({"gate_activation": "tanh"}, ValueError, "gate_activation.*got 'tanh'"),
        ({"data_type": "float16"}, ValueError, "data_type.*got 'float16'"),
        ({"is_reverse": "false"}, TypeError, "is_reverse: expected True or False"),
        ({"scale_weights": [1, 2], **INT8}, ValueError, "scale_weights: expected 1 or 6 values"),
        ({"scale_weights": [], **INT8}, ValueError, "scale_weights: expected 1 or 3H values"),
        ({"scale_weights": [0], **INT8}, ValueError, "scale_weights: expected finite, positive"),
        ({"scale_weights": [np.nan], **INT8}, ValueError, "scale_weights: expected finite"),
        ({"scale_data": -1, **INT8}, ValueError, "scale_data: expected a finite, positive"),
        ({"scale_data": 10**400, **INT8}, ValueError, "scale_data: expected a finite, positive"),
        ({"scale_data": 1e300, **INT8}, ValueError, "scale_data: expected a finite, positive"),
        ({"shift_data": -(10**400), **INT8}, ValueError, "shift_data: expected 0 to 255"),
        ({"scale_data": np.inf, **INT8}, ValueError, "scale_data: expected a finite, positive"),
        ({"shift_data": 256, **INT8}, ValueError, "shift_data: expected 0 to 255"),
        ({"shift_data": np.nan, **INT8}, ValueError, "shift_data: expected 0 to 255"),
    ],
)
def test_bad_attributes(changes, error, message):
    with pytest.raises(error, match=message):
        paddle.FusionGru(**{"weight_x": W, "weight_h": U} | changes)


OUT = np.full((4, 2), 7, np.float32)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"x": zeros(4, 2)}, ValueError, r"x: expected shape \[T, 3\] or \[T, 1, 3\]"),
        ({"x": zeros(4, 2, 3)}, ValueError, "x: expected shape"),
        ({"x": zeros(4)}, ValueError, "x: expected shape"),
        ({"x": np.uint8(X)}, TypeError, "x: expected elements of f32, got u8"),
        ({"x": np.float64(X)}, TypeError, "x.*got float64"),
        ({"offsets": None}, ValueError, "offsets: expected N"),
        ({"offsets": [[0, 2], [0, 1, 4]]}, ValueError, "offsets: expected one level, got 2"),
        ({"offsets": [0, 3, 2, 4]}, ValueError, r"offsets\[2\]"),
        ({"offsets": [1, 4]}, ValueError, r"offsets\[0\]"),
        ({"offsets": [0, 3]}, ValueError, "offsets: expected the last to be 4"),
        ({"h0": zeros(3, 2)}, ValueError, r"h0: expected shape \[2, 2\]"),
        ({"h0": zeros(2, 2, dtype=np.uint8)}, TypeError, "h0.*got u8"),
        ({"h0": OUT[:2]}, ValueError, "overlaps h0"),
        ({"x": np.broadcast_to(OUT[:, :1], (4, 3))}, ValueError, "overlaps x"),
    ],
)
def test_bad_calls(changes, error, message):
    with pytest.raises(error, match=message):
        paddle.FusionGru(W, U)(**{"x": X, "offsets": [0, 1, 4], "out": OUT} | changes)
    assert (OUT == 7).all()


@pytest.mark.parametrize(("data_type", "wanted"), [("int8", "u8"), ("bfloat16", "bf16")])
def test_the_input_has_the_type_of_the_mode(data_type, wanted):
    with pytest.raises(TypeError, match=f"x: expected elements of {wanted}, got f32"):
        paddle.FusionGru(W, U, data_type=data_type)(X, [0, 4])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"weight_x": [], "weight_h": []}, "two entries for each of 1 to 1024 layers, got 0"),
        ({"weight_x": [W], "weight_h": [U]}, "two entries for each of 1 to 1024 layers, got 1"),
        ({"weight_h": [U]}, "weight_h: expected 2 entries"),
        ({"bias": [None]}, "bias: expected 2 entries"),
        ({"scale_weights": [[1]] * 3}, "scale_weights: expected 2 entries"),
        ({"scale_weights": [[1], [1, 1]], **INT8}, r"scale_weights\[1\]: expected 1 or 6"),
        ({"weight_x": [W, zeros(3, 3)], "weight_h": [U, zeros(1, 3)]}, "shape of the forward"),
        ({"weight_x": [W] * 4, "weight_h": [U] * 4}, "layer 1: expected an input width of 4"),
        ({"activation": "relu"}, "activation: expected 'tanh', got 'relu'"),
    ],
)
def test_bad_stacks(changes, message):
    with pytest.raises(ValueError, match=message):
        paddle.MultiGru(**{"weight_x": [W, W], "weight_h": [U, U]} | changes)


def test_bad_samples_and_grids():
    with pytest.raises(ValueError, match="expected finite values, got nan"):
        paddle.calibrate([1, np.nan])
    with pytest.raises(ValueError, match="expected at least one value"):
        paddle.calibrate(zeros(0, 3))
    with pytest.raises(ValueError, match="scale_data"):
        paddle.quantize(X, 0, 0)
    with pytest.raises(TypeError, match="codes: expected uint8"):
        paddle.dequantize(X, 1, 0)
