"""Reductions, pools, softmax and normalizations.

Most fold their own constants, since ONNX's evaluator gives older versions the newest one's meaning.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from raggedrnn._graph import Value, Window, reduce, with_type
from raggedrnn._onnx.compiler.movement import flatten, take
from raggedrnn._onnx.compiler.operators import Node, axis_of, ints, operator
from raggedrnn._onnx.compiler.windows import AUTO_PADS, positions_of, windows_of

_REDUCTIONS: dict[str, Callable[[Value, Sequence[int]], Value]] = {
    "ReduceSum": functools.partial(reduce, "sum"),
    "ReduceMean": functools.partial(reduce, "mean"),
    "ReduceMax": lambda x, axes: with_type(reduce("maximum", x, axes), x.dtype),
    "ReduceL2": lambda x, axes: np.sqrt(reduce("sum", x * x, axes)),
}


@operator(*_REDUCTIONS, computed=1)
def reduction(
    x: Value, axes: Any = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0, node: Node
) -> Value:
    axes = sorted({axis_of(axis, x.ndim) for axis in ints([] if axes is None else axes)})
    axes = axes if axes or noop_with_empty_axes else list(range(x.ndim))
    result = _REDUCTIONS[node.proto.op_type](x, axes)
    return result if keepdims else np.squeeze(result, tuple(axes))


@operator("GlobalAveragePool")
def global_average_pool(x: Value) -> Value:
    return reduce("mean", x, range(2, x.ndim))


@operator("GlobalMaxPool")
def global_max_pool(x: Value) -> Value:
    return reduce("maximum", x, range(2, x.ndim))


def _pool(reduction: str, x: Value, windows: list[Window], fill: float) -> Value:
    """It works with the channels last, where a product leaves them."""
    x = np.moveaxis(x, 1, -1)
    for axis, window in enumerate(windows, 1):
        at = positions_of(window, outside=window.inputs)
        x = np.moveaxis(take(x, at, axis, np.float32(fill)), axis + 1, -1)
    taps = tuple(range(-len(windows), 0))
    return np.moveaxis(np.squeeze(reduce(reduction, x, taps), taps), -1, 1)


@operator("MaxPool", folds=True, auto_pad=AUTO_PADS)
def max_pool(
    x: Value,
    *,
    kernel_shape: list[int],
    auto_pad: str = "NOTSET",
    pads: list[int] | None = None,
    strides: list[int] | None = None,
    dilations: list[int] | None = None,
    ceil_mode: int = 0,
    storage_order: int = 0,  # For its output of indices, which are no floats.
) -> Value:
    axes = windows_of(x.shape[2:], kernel_shape, auto_pad, pads, strides, dilations, ceil_mode)
    return _pool("maximum", x, [window for window, _ in axes], -math.inf)


@operator("AveragePool", folds=True, auto_pad=AUTO_PADS)
def average_pool(
    x: Value,
    *,
    kernel_shape: list[int],
    auto_pad: str = "NOTSET",
    pads: list[int] | None = None,
    strides: list[int] | None = None,
    dilations: list[int] | None = None,
    ceil_mode: int = 0,
    count_include_pad: int = 0,
) -> Value:
    axes = windows_of(x.shape[2:], kernel_shape, auto_pad, pads, strides, dilations, ceil_mode)
    counts = np.ones(())
    for window, after in axes:
        first, end = (
            (-window.before, window.inputs + after) if count_include_pad else (0, window.inputs)
        )
        at = positions_of(window)
        if count_include_pad and at.max() >= end:
            raise ValueError(
                "its last window passes the padding, and ONNX Runtime then counts other elements "
                "than the standard does"
            )
        counts = np.multiply.outer(counts, ((at >= first) & (at < end)).sum(1))
    windows = [window for window, _ in axes]
    if (counts == math.prod(kernel_shape)).all():
        return _pool("mean", x, windows, 0)
    return _pool("sum", x, windows, 0) / counts.astype(np.float32)


@operator("Softmax", "LogSoftmax", folds=True)
def softmax(x: Value, *, axis: int | None = None, node: Node) -> Value:
    shape = x.shape
    if node.opset < 13:  # It then took all axes from this one on.
        x, axis = flatten(x, axis=1 if axis is None else axis), 1
    axes = [axis_of(-1 if axis is None else axis, x.ndim)]
    shifted = x - reduce("maximum", x, axes)
    total = reduce("sum", powers := np.exp(shifted), axes)
    is_log = node.proto.op_type == "LogSoftmax"
    return (shifted - np.log(total) if is_log else powers * (1.0 / total)).reshape(shape)


def _normalized(x: Value, axes: Sequence[int], epsilon: float) -> tuple[Value, Value, Value]:
    """With the mean and the variance. The planner knows this form, and has one kernel for it."""
    deviation = x - (mean := reduce("mean", x, axes))
    variance = reduce("mean", deviation * deviation, axes)
    return deviation / np.sqrt(variance + epsilon), mean, variance


def _by_channel(x: Value, *values: Value) -> list[Value]:
    return [value.reshape(-1, *[1] * (x.ndim - 2)) for value in values]


@operator("LayerNormalization", folds=True, stash_type=(1,))
def layer_normalization(
    x: Value,
    scale: Value,
    bias: Value = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Value:
    y, mean, variance = _normalized(x, range(axis_of(axis, x.ndim), x.ndim), epsilon)
    return y * scale if bias is None else y * scale + bias, mean, 1.0 / np.sqrt(variance + epsilon)


@operator("InstanceNormalization", folds=True)
def instance_normalization(x: Value, scale: Value, bias: Value, *, epsilon: float = 1e-5) -> Value:
    scale, bias = _by_channel(x, scale, bias)
    return _normalized(x, range(2, x.ndim), epsilon)[0] * scale + bias


@operator("BatchNormalization", folds=True, spatial=(1,))
def batch_normalization(
    x: Value,
    *statistics: Value,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
    spatial: int = 1,
) -> Value:
    scale, bias, mean, variance = _by_channel(x, *statistics)
    if not training_mode:
        gain = scale / np.sqrt(variance + epsilon)
        return x * gain + (bias - mean * gain)
    y, *seen = _normalized(x, [0, *range(2, x.ndim)], epsilon)
    pairs = zip(statistics[2:], seen, strict=True)
    return y * scale + bias, *(
        old * momentum + new.reshape(-1) * (1 - momentum) for old, new in pairs
    )
