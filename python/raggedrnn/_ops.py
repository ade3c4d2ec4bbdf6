"""The small operators that surround a GRU, over f32 and bf16 arrays of any shape and strides."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from raggedrnn import _arrays, _core, _options
from raggedrnn._arrays import F32, Array, Tensor, native
from raggedrnn._results import Result
from raggedrnn._tracing import untraced


def _operand(name: str, value: Tensor) -> Array:
    array = _arrays.typed_array(name, value, ("float32", "bfloat16"))
    if array.ndim > _core.MAX_RANK:
        raise ValueError(f"{name}: expected at most {_core.MAX_RANK} axes, got {array.ndim}")
    return array


def _result(like: Tensor, model: Array, dtype: np.dtype[Any], out: Tensor | None) -> Result:
    """`out`, or else a new array that is dense in the model's order of axes."""
    if out is not None or model.flags.c_contiguous:
        return Result(like, model.shape, dtype, out)
    # A broadcast axis has no place in memory, so it stays put; np.empty_like would move it last.
    placed = [axis for axis in range(model.ndim) if model.strides[axis] and model.shape[axis] > 1]
    outermost_first = iter(sorted(placed, key=lambda axis: -abs(model.strides[axis])))
    order = [next(outermost_first) if axis in placed else axis for axis in range(model.ndim)]
    return Result(like, model.shape, dtype, order=order)


@untraced
def cast(
    x: Tensor,
    dtype: Literal["f32", "bf16"],
    *,
    out: Tensor | None = None,
    isa: str | None = None,
    threads: int | None = None,
) -> Tensor:
    """Converts between f32 and bf16: to nearest, ties to even, subnormals included.

    Args:
        x: f32 or bf16, of any shape and strides.
        dtype: The type of the result. With the type of x, it is a copy of every bit.
        out: Receives the result. It may be x itself, and must not overlap it otherwise.
        isa: One of isas().
        threads: The most to use. The result does not depend on it.

    Returns:
        `out`, or a new array that is dense in x's order of axes.
    """
    source = _operand("x", x)
    _options.one_of("dtype", dtype, ("f32", "bf16"))
    result = _result(x, source, F32 if dtype == "f32" else _arrays.bf16(), out)
    with result as y:
        _core.cast(native(source), y, _options.isa_name(isa), _options.thread_count(threads))
    return result.tensor


@untraced
def layer_norm(
    x: Tensor,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    return_stats: bool = False,
    out: Tensor | None = None,
    isa: str | None = None,
    threads: int | None = None,
) -> Tensor:
    """(x - mean) / sqrt(variance + epsilon) * scale + bias, right for any finite x.

    Args:
        x: f32 or bf16, of any shape and strides.
        scale: f32 or bf16, [K] or the shape of the normalized axes. Ones by default.
        bias: Likewise. Zeros by default.
        axis: This axis and all after it are normalized together, K values in all.
        epsilon: Finite and positive.
        return_stats: Whether to return the mean and variance too.
        out: Receives y. It may be x itself, and must not overlap an input otherwise.
        isa: One of isas().
        threads: The most to use. The result does not depend on it.

    Returns:
        y, in the type of x and dense in its order of axes, or (y, mean, variance). The statistics
        are f32 with the shape of the leading axes, and the variance excludes epsilon.
    """
    source = _operand("x", x)
    if source.ndim == 0:
        raise ValueError("x: expected at least one axis, got shape []")
    axis = _options.integer("axis", axis, -source.ndim, source.ndim - 1)
    result = _result(x, source, source.dtype, out)
    mean = Result(x, source.shape[:axis], F32) if return_stats else None
    variance = Result(x, source.shape[:axis], F32) if return_stats else None
    with result as y:
        _core.layer_norm(
            native(source),
            y,
            None if scale is None else native(_operand("scale", scale)),
            None if bias is None else native(_operand("bias", bias)),
            axis,
            _options.real("epsilon", epsilon),
            None if mean is None else mean.array,
            None if variance is None else variance.array,
            _options.isa_name(isa),
            _options.thread_count(threads),
        )
    if mean is None or variance is None:
        return result.tensor
    return result.tensor, mean.tensor, variance.tensor


@untraced
def add_n(
    xs: Sequence[Tensor],
    *,
    out: Tensor | None = None,
    isa: str | None = None,
    threads: int | None = None,
) -> Tensor:
    """Adds arrays from left to right in f32, and rounds once. Nothing is broadcast.

    Args:
        xs: One or more, all f32 or all bf16. Those without elements are skipped, and the rest share
            one shape.
        out: Receives the sum. It may be any of xs, and must not overlap one otherwise.
        isa: One of isas().
        threads: The most to use. The result does not depend on it.

    Returns:
        `out`, or a new array like the first input with elements, dense in its order of axes.
    """
    if not isinstance(xs, Sequence):
        raise TypeError(f"xs: expected a list of arrays, got {type(xs).__name__}")
    if not xs:
        raise ValueError("xs: expected at least one array, got none")
    terms = [_operand(f"xs[{i}]", x) for i, x in enumerate(xs)]
    first = next((i for i, term in enumerate(terms) if term.size), 0)
    result = _result(xs[first], terms[first], terms[0].dtype, out)
    with result as y:
        _core.add_n(
            [native(term) for term in terms],
            y,
            _options.isa_name(isa),
            _options.thread_count(threads),
        )
    return result.tensor
