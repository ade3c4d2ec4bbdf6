"""The discrete Fourier transform, as a few small products of a graph."""

import numpy as np

from raggedrnn._arrays import Array
from raggedrnn._graph import Value, check_size, multiply

_LONGEST_DIRECT = 16
_RADIX = 8  # Its real and imaginary parts fill whole vectors.


def fourier(x: Value, *, inverse: bool) -> Value:
    """Of [..., size, 2], which are real and imaginary parts. The inverse divides by the size."""
    size = x.shape[-2]
    y = _transform(x.reshape(-1, size, 2), 1 if inverse else -1, 1 / size if inverse else 1)
    return y.reshape(x.shape)


def _turns(rows: int, columns: int, period: int, sign: int) -> tuple[Array, Array]:
    """The cosines and sines of j k / period turns, which are exact at each quarter."""
    check_size(rows, columns, 4)
    angles = sign * 2 * np.pi / period * (np.outer(np.arange(rows), np.arange(columns)) % period)
    return np.cos(angles).round(15), np.sin(angles).round(15)


def _direct(x: Value, sign: int, scale: float) -> Value:
    """[rows, size, 2] to [rows, 2, size]."""
    rows, size, _ = x.shape
    cos, sin = _turns(size, size, size, sign)
    matrix = np.stack([np.hstack([cos, sin]), np.hstack([-sin, cos])], 1) * scale
    return multiply(x.reshape(rows, 1, -1), matrix.reshape(1, 2 * size, -1)).reshape(rows, 2, size)


def _transform(x: Value, sign: int, scale: float) -> Value:
    """Cooley and Tukey's: with the size as n1 n2, transforms of n1, a turn, and transforms of n2."""
    rows, size, _ = x.shape
    factors = [n for n in (*range(_RADIX, 1, -1), *range(_RADIX + 1, 1024)) if size % n == 0]
    if size <= _LONGEST_DIRECT or not factors or factors[0] == size:
        return _direct(x, sign, scale).transpose(0, 2, 1)
    n1, n2 = factors[0], size // factors[0]
    y = _direct(x.reshape(rows, n1, n2, 2).transpose(0, 2, 1, 3).reshape(-1, n1, 2), sign, 1)
    y = y.reshape(rows, n2, 2, n1)
    cos, sin = _turns(n2, n1, size, sign)
    y = y * cos[:, None] + y[:, :, ::-1] * np.stack([-sin, sin], 1)
    y = _transform(y.transpose(0, 3, 1, 2).reshape(-1, n2, 2), sign, scale)
    return y.reshape(rows, n1, n2, 2).transpose(0, 2, 1, 3).reshape(rows, size, 2)
