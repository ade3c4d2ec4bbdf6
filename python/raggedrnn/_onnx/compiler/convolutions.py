"""Convolutions, ordinary and transposed."""

import math
from typing import NamedTuple

import numpy as np

from raggedrnn._arrays import Array
from raggedrnn._fourier import basis_of
from raggedrnn._graph import Value, Window, check_size, convolve
from raggedrnn._onnx.compiler.movement import take
from raggedrnn._onnx.compiler.operators import operator
from raggedrnn._onnx.compiler.windows import (
    AUTO_PADS,
    per_axis,
    positions_of,
    share_before,
    windows_of,
)


def _convolved(x: Value, weights: Value, bias: Value, windows: list[Window]) -> Value:
    """`weights` are [groups, width, channels, *taps]."""
    groups, _, channels = weights.shape[:3]
    if x.shape[1] != groups * channels:
        raise ValueError(f"expected an input of {groups * channels} channels, got {x.shape[1]}")
    down, across = [Window(), *windows][-2:]
    y = convolve(
        np.moveaxis(x, 1, -1).reshape(-1, down.inputs, across.inputs, groups, channels),
        weights.reshape(groups, -1, channels, down.taps, across.taps).transpose(0, 3, 4, 2, 1),
        down,
        across,
    ).reshape(x.shape[0], *(window.outputs for window in windows), -1)
    return np.moveaxis(y if bias is None else y + bias, -1, 1)


def _taps_of(weights: Value, kernel_shape: list[int] | None) -> list[int]:
    taps = list(weights.shape[2:])
    if len(taps) not in (1, 2):
        raise ValueError(f"it has {len(taps)} dimensions, and only one or two are supported")
    if kernel_shape and kernel_shape != taps:
        raise ValueError(f"its kernel_shape is {kernel_shape}, and that of its weights {taps}")
    return taps


@operator("Conv", auto_pad=AUTO_PADS)
def conv(
    x: Value,
    weights: Value,
    bias: Value = None,
    *,
    group: int = 1,
    kernel_shape: list[int] | None = None,
    auto_pad: str = "NOTSET",
    pads: list[int] | None = None,
    strides: list[int] | None = None,
    dilations: list[int] | None = None,
) -> Value:
    taps = _taps_of(weights, kernel_shape)
    windows = [w for w, _ in windows_of(x.shape[2:], taps, auto_pad, pads, strides, dilations)]
    is_of_samples = x.shape[1] == weights.shape[1] == len(taps) == 1
    if is_of_samples and (basis := basis_of(weights[:, 0])):
        frames = take(x[:, 0], positions_of(windows[0], outside=x.shape[2]), 1, np.float32(0))
        y = basis.apply(frames)
        return np.swapaxes(y if bias is None else y + bias, 1, 2)
    return _convolved(x, weights.reshape(group, -1, *weights.shape[1:]), bias, windows)


@operator("ConvTranspose", auto_pad=AUTO_PADS)
def conv_transpose(
    x: Value,
    weights: Value,
    bias: Value = None,
    *,
    group: int = 1,
    kernel_shape: list[int] | None = None,
    auto_pad: str = "NOTSET",
    pads: list[int] | None = None,
    strides: list[int] | None = None,
    dilations: list[int] | None = None,
    output_padding: list[int] | None = None,
    output_shape: list[int] | None = None,
) -> Value:
    rank = len(_taps_of(weights, kernel_shape))
    pads = per_axis(pads if auto_pad == "NOTSET" else None, 2 * rank, 0)
    steps = (per_axis(strides, rank, 1), per_axis(dilations, rank, 1))
    extras = per_axis(output_padding, rank, 0)
    axes = []
    for axis, (size, taps, stride, dilation, extra) in enumerate(
        zip(x.shape[2:], weights.shape[2:], *steps, extras, strict=True)
    ):
        whole = (size - 1) * stride + (taps - 1) * dilation + 1 + extra
        cut, outputs = pads[axis], whole - pads[axis] - pads[rank + axis]
        if output_shape or auto_pad.startswith("SAME"):
            outputs = output_shape[axis - rank] if output_shape else min(size * stride, whole)
            cut = share_before(max(whole - outputs, 0), auto_pad)
        axes.append(_Phases.of(Window(size, outputs, taps, stride, dilation, cut)))
    y = _transposed(x, weights.reshape(group, -1, *weights.shape[1:]), axes)
    return y if bias is None else y + bias.reshape(-1, *[1] * rank)


class _Phases(NamedTuple):
    """One axis of a transposed convolution, as an ordinary one that gives `stride` outputs at each
    position. Tap t of input i lands at i * stride + t * dilation."""

    window: Window
    taps: Array  # [stride, the window's taps]: of the original weights, or else their number.
    kept: slice

    @classmethod
    def of(cls, given: Window) -> "_Phases":
        size, outputs, taps, stride, dilation, cut = given
        if min(outputs, stride, dilation) < 1:
            raise ValueError("its output, stride and dilation must be positive")
        reach, gap = (taps - 1) * dilation // stride, dilation if stride == 1 else 1
        check_size(stride, reach + 1)
        tap, between = np.divmod(
            np.arange(reach, -1, -gap) * stride + np.arange(stride)[:, None], dilation
        )
        first, skipped = divmod(cut, stride)
        window = Window(
            size, (skipped + outputs - 1) // stride + 1, tap.shape[1], 1, gap, reach - first
        )
        return cls(
            window,
            np.where((between == 0) & (tap < taps), tap, taps),
            slice(skipped, skipped + outputs),
        )


def _transposed(x: Value, weights: Value, axes: list[_Phases]) -> Value:
    """`weights` are [groups, channels, width, *taps]."""
    groups, channels, width = weights.shape[:3]
    for axis, each in enumerate(axes, 3):  # To [groups, channels, width, *phases, *taps].
        weights = np.moveaxis(take(weights, each.taps, axis, np.float32(0)), axis + 1, -1)
    strides, windows = [len(each.taps) for each in axes], [each.window for each in axes]
    weights = weights.reshape(groups, channels, width, -1, *(window.taps for window in windows))
    by_phase = np.moveaxis(weights, (3, 2), (1, 2))
    if groups == 1:
        y = _convolved(x, by_phase.reshape(1, -1, *by_phase.shape[3:]), None, windows)
    else:  # The phases would come between the groups' channels, so each gets a product.
        phases = range(math.prod(strides))
        y = np.concatenate([_convolved(x, by_phase[:, i], None, windows) for i in phases], 1)
    y = y.reshape(x.shape[0], *strides, groups * width, *y.shape[2:])
    rank = len(axes)
    y = y.transpose(0, rank + 1, *(n for i in range(1, rank + 1) for n in (rank + 1 + i, i)))
    y = y.reshape(*y.shape[:2], *(w.outputs * s for w, s in zip(windows, strides, strict=True)))
    return y[(..., *(each.kept for each in axes))]
