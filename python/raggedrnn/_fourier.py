"""The discrete Fourier transform, as a few small products of a graph."""

from typing import NamedTuple

import numpy as np

from raggedrnn._arrays import Array
from raggedrnn._graph import Computed, Value, check_size, multiply

_LONGEST_DIRECT = 16
_LONGEST_REAL = 64
_LEAST_BASIS = 128
# With the turns in its weights, each group needs its own: 70 KB for a size of 512. That pays only
# where several rows share them.
_ROWS_TO_FOLD_TURNS = 3
_RADIX = 8  # Its real and imaginary parts fill whole vectors.


def fourier(x: Value, *, inverse: bool) -> Value:
    """Of [..., size, 2], which are real and imaginary parts. The inverse divides by the size."""
    size = x.shape[-2]
    y = _transform(x.reshape(-1, size, 2), 1 if inverse else -1, 1 / size if inverse else 1)
    return y.reshape(x.shape)


def real_fourier(x: Value, sign: int = -1) -> Value:
    """[..., size] to the bins up to the middle, [..., size // 2 + 1, 2]. `sign` is the exponent's.

    It is Cooley and Tukey's in two products. Of the first transforms half are needed: the others
    are their mirror images.
    """
    *shape, size = x.shape
    n2 = max(n for n in range(1, _LONGEST_DIRECT + 1) if size % n == 0)
    if (n1 := size // n2) > _LONGEST_REAL:
        x = np.stack([x, np.broadcast_to(np.float32(0), x.shape)], -1).reshape(-1, size, 2)
        return _transform(x, sign, 1)[:, : size // 2 + 1].reshape(*shape, -1, 2)
    groups = n1 // 2 + 1
    first = np.stack(_turns(n1, groups, n1, sign), 1)
    y = multiply(
        np.swapaxes(x.reshape(-1, n1, n2), 1, 2).reshape(-1, 1, n1), first.reshape(1, n1, -1)
    )
    y = np.where(first.any(0), y.reshape(-1, n2, 2, groups), np.float32(0))

    # Group g gives the bins g + n1 k, and in place of one past the middle, its mirror image.
    bins = np.arange(groups)[:, None] + n1 * np.arange(n2)
    mirrors = np.where(2 * np.arange(n2) >= n2, -1, 1)
    places = np.unique(np.minimum(bins, size - bins), return_index=True)[1]
    if y.shape[0] < _ROWS_TO_FOLD_TURNS:
        y, bins, is_needed = _turned(y, size, sign), bins[:1], np.array(True)
    else:
        is_needed = np.isin(np.arange(bins.size), places).reshape(bins.shape)
    cos, sin = (each[:, bins] * is_needed for each in _turns(n2, size, size, sign))
    second = np.array([[cos, sin * mirrors], [-sin, cos * mirrors]]).transpose(3, 2, 0, 1, 4)
    y = y.transpose(0, 3, 1, 2).reshape(-1, len(bins), 2 * n2)
    y = multiply(y, second.reshape(len(bins), 2 * n2, -1))
    return np.swapaxes(y.reshape(-1, groups, 2, n2), 2, 3).reshape(*shape, -1, 2)[..., places, :]


def inverse_real_fourier(x: Value, size: int) -> Value:
    """[..., size // 2 + 1, 2] to [..., size]. Each bin but the first and the middle stands for its
    mirror image too."""
    *shape, bins, _ = x.shape
    x = x * np.where(2 * np.arange(bins) % size == 0, 1.0, 2.0)[:, None]
    zeros = np.broadcast_to(np.float32(0), (*shape, size - bins, 2))
    return fourier(np.concatenate([x, zeros], -2), inverse=True)[..., 0]


class Basis(NamedTuple):
    """Filters that are each a window times the cosine or the sine of one bin of a transform."""

    window: Array
    bins: Array
    parts: Array  # 0 for a cosine, and 1 for a sine.
    sign: int  # Of the sines.

    def apply(self, frames: Value) -> Value:
        """[..., size] to [..., filters]."""
        return real_fourier(frames * self.window, self.sign)[..., self.bins, self.parts]


def basis_of(filters: Value) -> Basis | None:
    """Recognises [filters, size] that are a short-time transform, which exporters write so.

    As one, it takes less time and needs no weights. Its faint bins also stay clear of int8.
    """
    count, size = filters.shape
    if isinstance(filters, Computed) or size < _LEAST_BASIS or size % _RADIX or count % 2:
        return None
    if not size // 2 <= count <= size + 2:
        return None
    window, index = filters[0], np.arange(count)
    for parts, bins in (np.divmod(index, count // 2), np.divmod(index, 2)[::-1]):
        cos, sin = _turns(count // 2, size, size, 1)
        for sign in (-1, 1):
            error = filters - np.stack([cos, sign * sin])[parts, bins] * window
            if np.abs(error).max() < 2e-7 * np.abs(window).max():  # The rounding of float32.
                return Basis(window, bins, parts, sign)
    return None


def _turns(rows: int, columns: int, period: int, sign: int) -> tuple[Array, Array]:
    """The cosines and sines of j k / period turns, which are exact at each quarter."""
    check_size(rows, columns, 4)
    angles = sign * 2 * np.pi / period * (np.outer(np.arange(rows), np.arange(columns)) % period)
    return np.cos(angles).round(15), np.sin(angles).round(15)


def _turned(x: Value, size: int, sign: int) -> Value:
    """Turns element (j, k) of [rows, j, 2, k] by j k / size."""
    cos, sin = _turns(x.shape[1], x.shape[3], size, sign)
    return x * cos[:, None] + x[:, :, ::-1] * np.stack([-sin, sin], 1)


def _direct(x: Value, sign: int, scale: float) -> Value:
    """[rows, size, 2] to [rows, 2, size]."""
    rows, size, _ = x.shape
    cos, sin = _turns(size, size, size, sign)
    matrix = np.stack([np.hstack([cos, sin]), np.hstack([-sin, cos])], 1) * scale
    return multiply(x.reshape(rows, 1, -1), matrix.reshape(1, 2 * size, -1)).reshape(rows, 2, size)


def _transform(x: Value, sign: int, scale: float) -> Value:
    """Cooley and Tukey's, for a size of n1 n2: transforms of n1, a turn, and transforms of n2."""
    rows, size, _ = x.shape
    factors = [n for n in (*range(_RADIX, 1, -1), *range(_RADIX + 1, 1024)) if size % n == 0]
    if size <= _LONGEST_DIRECT or not factors or factors[0] == size:
        return _direct(x, sign, scale).transpose(0, 2, 1)
    n1, n2 = factors[0], size // factors[0]
    y = _direct(x.reshape(rows, n1, n2, 2).transpose(0, 2, 1, 3).reshape(-1, n1, 2), sign, 1)
    y = _turned(y.reshape(rows, n2, 2, n1), size, sign)
    y = _transform(y.transpose(0, 3, 1, 2).reshape(-1, n2, 2), sign, scale)
    return y.reshape(rows, n1, n2, 2).transpose(0, 2, 1, 3).reshape(rows, size, 2)
