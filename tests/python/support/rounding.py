"""What bf16 and int8 make of a product's operands, in float64."""

import numpy as np

import reference


def precision_of(precision, rows, columns):
    """Small products stay f32."""
    return "f32" if rows <= 4 or rows * columns <= 768 else precision


def state_precision_of(precision, rows, columns):
    is_small = precision == "int8" and rows <= 32 and columns <= 128
    return "f32" if is_small else precision_of(precision, rows, columns)


def with_pairs(isa, lines, sign=1):
    """On x86 without VNNI, the range of one side's lines covers each pair's sum or difference."""
    pairs = lines[:, :-1:2] + sign * lines[:, 1::2]
    return np.hstack([lines, pairs]) if isa in ("avx2", "avx512") else lines


def rounded(precision, values, least=1e-12, range_of=None):
    """The values that the rows of operands stand for."""
    if precision != "int8":
        return reference.round_bf16(values) if precision == "bf16" else np.float64(values)
    peak = np.abs(values if range_of is None else range_of).max(1, keepdims=True)
    peak = np.float32(np.maximum(peak, least))
    return np.float64(np.rint(np.float32(values) * (127 / peak))) * peak / 127


def rounded_weights(precision, isa, matrix):
    if precision != "int8":
        return rounded(precision, matrix)
    matrix = np.float64(matrix)
    peak = np.maximum(np.abs(with_pairs(isa, matrix.T)).max(1), np.float32(1e-12))
    return np.rint(matrix * 127 / peak) * peak / 127
