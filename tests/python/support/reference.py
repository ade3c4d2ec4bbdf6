"""The operators in plain float64 NumPy, for tests to compare with.

A ragged batch is a [T, C] matrix and `offsets` (N + 1 row indices). Gate order
is (z, r, c) throughout. Arguments are assumed valid.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.generic]
Activation = Callable[[Array], Array]


def f64(a: Array) -> Array:
    return np.asarray(a, np.float64)


def sigmoid(a: Array) -> Array:
    return np.exp(-np.logaddexp(0.0, -a))


ACTIVATIONS: dict[str, Activation] = {
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "relu": lambda a: np.maximum(a, 0.0),
    "identity": lambda a: a,
}


@dataclass(frozen=True)
class Cell:
    """One direction of one layer, in canonical layout."""

    w: Array  # [C, 3H]
    u: Array  # [H, 3H]
    b: Array  # [3H]
    d: Array | None = None  # [H]; present exactly when the reset follows the product
    z_keeps_state: bool = True  # False: z weighs the candidate


# Layout converters


def from_paddle(
    weight_x: Array, weight_h: Array, bias: Array | None = None, origin_mode: bool = False
) -> Cell:
    h = weight_h.shape[0]
    gates, candidate = np.split(f64(weight_h).ravel(), [2 * h * h])
    u = np.hstack([gates.reshape(h, 2 * h), candidate.reshape(h, h)])
    b = np.zeros(3 * h) if bias is None else f64(bias).ravel()
    return Cell(f64(weight_x), u, b, z_keeps_state=origin_mode)


def _with_two_biases(w: Array, u: Array, b_in: Array, b_rec: Array, reset_after: bool) -> Cell:
    b_in, b_rec, h = f64(b_in), f64(b_rec), u.shape[0]
    if not reset_after:
        return Cell(f64(w), f64(u), b_in + b_rec)
    return Cell(f64(w), f64(u), b_in + np.r_[b_rec[: 2 * h], np.zeros(h)], b_rec[2 * h :])


def from_onnx(w: Array, r: Array, b: Array, linear_before_reset: bool = False) -> Cell:
    """Takes one direction's slices: W [3H, C], R [3H, H], B [6H]."""
    return _with_two_biases(w.T, r.T, *np.split(b, 2), linear_before_reset)


def from_torch(weight_ih: Array, weight_hh: Array, bias_ih: Array, bias_hh: Array) -> Cell:
    def zrc(a: Array) -> Array:
        r, z, c = np.split(a, 3)
        return np.concatenate([z, r, c]).T

    return _with_two_biases(zrc(weight_ih), zrc(weight_hh), zrc(bias_ih), zrc(bias_hh), True)


def from_keras(kernel: Array, recurrent_kernel: Array, bias: Array, reset_after: bool) -> Cell:
    b_in, b_rec = bias if reset_after else (bias, np.zeros_like(bias))
    return _with_two_biases(kernel, recurrent_kernel, b_in, b_rec, reset_after)


def flip_update(cell: Cell) -> Cell:
    """The same cell in the other update convention. Valid for sigmoid gates only."""
    sign = np.repeat([-1.0, 1.0, 1.0], cell.u.shape[0])
    return Cell(cell.w * sign, cell.u * sign, cell.b * sign, cell.d, not cell.z_keeps_state)


# Recurrence


def gru(
    cell: Cell,
    x: Array,
    offsets: Sequence[int],
    h0: Array | None = None,
    *,
    reverse: bool = False,
    f: Activation = sigmoid,
    g: Activation = np.tanh,
    clip: float = np.inf,
    store: Activation = f64,
) -> tuple[Array, Array]:
    """Returns all states [T, H] and the final ones [N, H].

    `store` is applied wherever a low-precision mode rounds: h0, r * h and each new h.
    """
    size = cell.u.shape[0]
    u_zr, u_c = np.hsplit(cell.u, [2 * size])
    p_zr, p_c = np.hsplit(f64(x) @ cell.w + cell.b, [2 * size])
    y = np.zeros((len(x), size))
    last = np.array(store(np.zeros((len(offsets) - 1, size)) if h0 is None else f64(h0)))
    for n, (begin, end) in enumerate(pairwise(offsets)):
        h = last[n]
        for t in range(begin, end)[:: -1 if reverse else 1]:
            z, r = np.split(f(np.clip(p_zr[t] + h @ u_zr, -clip, clip)), 2)
            m = store(r * h) @ u_c if cell.d is None else r * (h @ u_c + cell.d)
            c = g(np.clip(p_c[t] + m, -clip, clip))
            keep = z if cell.z_keeps_state else 1.0 - z
            y[t] = h = store(keep * h + (1.0 - keep) * c)
        last[n] = h
    return y, last


def lstm(
    cell: Cell, x: Array, offsets: Sequence[int], *, reverse: bool = False
) -> tuple[Array, Array]:
    """As `gru`, for a plain LSTM from a zero state. Its columns are i, f, g and o."""
    size = cell.u.shape[0]
    sums = f64(x) @ cell.w + cell.b
    y, last = np.zeros((len(x), size)), np.zeros((len(offsets) - 1, size))
    for n, (begin, end) in enumerate(pairwise(offsets)):
        c = np.zeros(size)
        for t in range(begin, end)[:: -1 if reverse else 1]:
            i, f, g, o = np.split(sums[t] + last[n] @ cell.u, 4)
            c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
            y[t] = last[n] = sigmoid(o) * np.tanh(c)
    return y, last


def fusion_gru(
    x: Array,
    offsets: Sequence[int],
    weight_x: Array,
    weight_h: Array,
    bias: Array | None = None,
    h0: Array | None = None,
    *,
    activation: str = "tanh",
    gate_activation: str = "sigmoid",
    is_reverse: bool = False,
    origin_mode: bool = False,
) -> Array:
    cell = from_paddle(weight_x, weight_h, bias, origin_mode)
    return gru(
        cell,
        x.reshape(len(x), x.shape[-1]),
        offsets,
        h0,
        reverse=is_reverse,
        f=ACTIVATIONS[gate_activation],
        g=ACTIVATIONS[activation],
    )[0]


def multi_gru(
    x: Array,
    offsets: Sequence[int],
    weight_x: Sequence[Array],
    weight_h: Sequence[Array],
    bias: Sequence[Array] | None = None,
    *,
    origin_mode: bool = False,
) -> Array:
    for first in range(0, len(weight_x), 2):
        x = np.hstack(
            [
                fusion_gru(
                    x,
                    offsets,
                    weight_x[i],
                    weight_h[i],
                    bias[i] if bias else None,
                    is_reverse=i > first,
                    origin_mode=origin_mode,
                )
                for i in (first, first + 1)
            ]
        )
    return x


# int8


def quantize(v: Array, scale: float, shift: float) -> Array:
    return np.clip(np.rint(f64(v) * scale + shift), 0, 255).astype(np.uint8)


def dequantize(q: Array, scale: float, shift: float) -> Array:
    return (f64(q) - shift) / scale


def weight_scales(cell: Cell) -> Array:
    peak = np.abs(np.vstack([cell.w, cell.u])).max(axis=0)
    return (127.0 / np.maximum(peak, 1e-12)).astype(np.float32)


def quantize_weights(w: Array, scales: Array) -> Array:
    """The product is rounded to float32 first, which decides near-ties."""
    return np.clip(np.rint(np.float32(w) * np.float32(scales)), -128, 127).astype(np.int8)


def gru_int8(
    cell: Cell,
    xq: Array,
    offsets: Sequence[int],
    scale: float,
    shift: float,
    scales: Array,
    h0: Array | None = None,
    *,
    reverse: bool = False,
) -> Array:
    """uint8 in and out; `h0` is real-valued. Reset-before cells only."""
    cell = cell if cell.z_keeps_state else flip_update(cell)
    w, u = (quantize_weights(m, scales) / f64(scales) for m in (cell.w, cell.u))
    y, _ = gru(
        replace(cell, w=w, u=u),
        dequantize(xq, scale, shift),
        offsets,
        h0,
        reverse=reverse,
        store=lambda v: dequantize(quantize(v, scale, shift), scale, shift),
    )
    return quantize(y, scale, shift)


# bf16


def to_bf16(v: Array) -> Array:
    """float32 to bf16 bit patterns: nearest, ties to even; a NaN stays a (quiet) NaN."""
    v = np.asarray(v, np.float32)
    bits = v.view(np.uint32).astype(np.uint64)
    nearest = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return np.where(np.isnan(v), (bits >> 16) | 0x40, nearest).astype(np.uint16)


def from_bf16(bits: Array) -> Array:
    return (np.asarray(bits, np.uint32) << 16).view(np.float32)


def round_bf16(v: Array) -> Array:
    return f64(from_bf16(to_bf16(v)))


def gru_bf16(
    cell: Cell, x: Array, offsets: Sequence[int], h0: Array | None = None, *, reverse: bool = False
) -> Array:
    cell = replace(cell, w=round_bf16(cell.w), u=round_bf16(cell.u))
    return gru(cell, round_bf16(x), offsets, h0, reverse=reverse, store=round_bf16)[0]


# Other operators


def layer_norm(
    x: Array,
    scale: Array | None = None,
    bias: Array | None = None,
    *,
    epsilon: float = 1e-5,
    begin_norm_axis: int = 1,
) -> tuple[Array, Array, Array]:
    """Returns Y, Mean and Variance."""
    lead = x.shape[:begin_norm_axis]
    rows = f64(x).reshape(prod(lead), prod(x.shape[begin_norm_axis:]))
    mean, variance = rows.mean(axis=1), rows.var(axis=1)
    y = (rows - mean[:, None]) / np.sqrt(variance[:, None] + epsilon)
    y = y * (1.0 if scale is None else f64(scale).ravel())
    y = y + (0.0 if bias is None else f64(bias).ravel())
    return y.reshape(x.shape), mean.reshape(lead), variance.reshape(lead)


def add_n(xs: Sequence[Array]) -> Array:
    return np.sum([f64(x) for x in xs if x.size] or [f64(xs[0])], axis=0)


# Saved tensors

DTYPES = {
    0: "?",
    1: "<i2",
    2: "<i4",
    3: "<i8",
    4: "<f2",
    5: "<f4",
    6: "<f8",
    20: "u1",
    21: "i1",
    22: "<u2",
}  # 22: bf16 bit patterns


def read_tensors(data: bytes) -> list[Array]:
    """Every record of a single-variable or combined file. Offsets (LoD) are skipped."""
    tensors, at = [], 0

    def take(code: str) -> int:
        nonlocal at
        (value,) = struct.unpack_from("<" + code, data, at)
        at += struct.calcsize("<" + code)
        return value

    def varint() -> int:
        byte = take("B")
        return byte if byte < 0x80 else (byte & 0x7F) | (varint() << 7)

    while at < len(data):
        take("I")
        for _ in range(take("Q")):
            at = take("Q") + at
        take("I")
        end = take("i") + at
        fields = []
        while at < end:
            fields.append((varint(), varint()))
        dtype = np.dtype(DTYPES[dict(fields)[0x08]])
        shape = [value for key, value in fields if key == 0x10]
        tensors.append(np.frombuffer(data, dtype, prod(shape), at).reshape(shape))
        at += prod(shape) * dtype.itemsize
    return tensors
