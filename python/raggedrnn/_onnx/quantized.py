"""ONNX Runtime's DynamicQuantizeLSTM: an LSTM whose W and R are transposed, and made of codes."""

import numpy as np

from raggedrnn._arrays import Array
from raggedrnn._onnx.graph import onnx

OPERATOR = "DynamicQuantizeLSTM"
# They follow those of an LSTM.
INPUTS = ("W_scale", "W_zero_point", "R_scale", "R_zero_point")


def is_quantized_lstm(node: onnx.NodeProto) -> bool:
    return (node.domain, node.op_type) == ("com.microsoft", OPERATOR)


def dequantized(inputs: dict[str, Array]) -> dict[str, Array]:
    """The weights of the standard LSTM that these stand for."""

    def matrix(role: str) -> Array:
        codes = inputs[role]
        if codes.ndim != 3 or codes.dtype not in (np.int8, np.uint8):
            raise ValueError(
                f"{role}: expected 3 axes of 8-bit codes, got {codes.dtype} {list(codes.shape)}"
            )
        directions, _, columns = codes.shape

        def by_column(name: str) -> Array:
            if (value := inputs[name]).shape not in [(directions,), (directions, columns)]:
                expected = f"{[directions]} or {[directions, columns]}"
                raise ValueError(f"{name}: expected shape {expected}, got {list(value.shape)}")
            return value.reshape(directions, -1, 1).astype(np.float32)

        with np.errstate(over="ignore", invalid="ignore"):  # A cell refuses what is not finite.
            steps = codes.swapaxes(1, 2) - by_column(f"{role}_zero_point")
            return np.asarray(steps * by_column(f"{role}_scale"))

    others = {role: value for role, value in inputs.items() if role not in INPUTS}
    return others | {role: matrix(role) for role in "WR"}
