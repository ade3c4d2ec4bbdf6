"""ONNX's DFT."""

from typing import Any

import numpy as np

from raggedrnn._fourier import fourier, inverse_real_fourier, real_fourier
from raggedrnn._graph import Value
from raggedrnn._onnx.compiler.movement import pad
from raggedrnn._onnx.compiler.operators import Node, axis_of, operator


@operator("DFT", computed=1)
def dft(
    x: Value,
    dft_length: Any = None,
    axis: Any = None,
    *,
    inverse: int = 0,
    onesided: int = 0,
    node: Node,
) -> Value:
    axis = axis_of((1 if node.opset < 20 else -2) if axis is None else axis, x.ndim)
    if axis == x.ndim - 1 or x.shape[-1] not in (1, 2):
        raise ValueError("its last axis must hold the real and any imaginary part")
    x = np.moveaxis(x, axis, -2)
    *_, given, parts = x.shape
    gives_real = inverse and onesided
    size = (2 * (given - 1) if gives_real else given) if dft_length is None else dft_length.item()
    bins = size // 2 + 1
    if gives_real:
        x = pad(x, [0, 0, bins - given, 2 - parts], axes=[-2, -1])
        return np.moveaxis(inverse_real_fourier(x, size)[..., None], -2, axis)
    if onesided and parts == 1 and not inverse:
        return np.moveaxis(real_fourier(pad(x[..., 0], [0, size - given], axes=[-1])), -2, axis)
    y = fourier(pad(x, [0, 0, size - given, 2 - parts], axes=[-2, -1]), inverse=bool(inverse))
    return np.moveaxis(y[..., :bins, :] if onesided else y, -2, axis)
