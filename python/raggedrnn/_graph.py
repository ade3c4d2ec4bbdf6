"""Builds a program's graph from NumPy's own functions and operators.

A value is either a NumPy array, which is a constant, or a `Computed`. Code that is written for
arrays runs on both. Arithmetic on a Computed adds operations to its graph. Moving it about only
rearranges the names of its elements, and so costs a frame nothing.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from raggedrnn import _core
from raggedrnn._arrays import F32, Array
from raggedrnn._cell import Cell

Value: TypeAlias = Any  # An array, a number or a Computed.

BOOL = np.dtype(bool)
_MOST_COMPARED = 1 << 16  # Larger operations are not searched for among the earlier ones.

# NumPy's functions that only move the elements of their first argument.
_MOVES = frozenset(
    [np.broadcast_to, np.expand_dims, np.moveaxis, np.squeeze, np.swapaxes, np.take, np.tile]
)


def check_size(*shape: int) -> None:
    """To call before making an array whose size a model's file has chosen."""
    if (size := math.prod(map(int, shape))) > _core.MOST_VALUES:
        raise _core.LimitError(
            f"a frame has at least {size:,} values, and the limit is {_core.MOST_VALUES:,}"
        )


class Computed(np.lib.mixins.NDArrayOperatorsMixin):
    """An array that each frame computes. Truth is kept as 1 or 0."""

    def __init__(self, graph: Graph, elements: Array, dtype: np.dtype[Any] = F32) -> None:
        self.graph, self.elements, self.dtype = graph, np.asarray(elements), dtype
        self.shape: tuple[int, ...] = self.elements.shape
        self.ndim, self.size = self.elements.ndim, self.elements.size

    def moved(self, move: Callable[[Array], Array]) -> Computed:
        return Computed(self.graph, move(self.elements), self.dtype)

    def reshape(self, *shape: Any) -> Computed:
        return self.moved(lambda elements: elements.reshape(*shape))

    def transpose(self, *axes: Any) -> Computed:
        return self.moved(lambda elements: elements.transpose(*axes))

    def __getitem__(self, index: Any) -> Computed:
        return self.moved(lambda elements: elements[index])

    def __bool__(self) -> bool:
        raise TypeError("a value that changes with each frame cannot decide anything")

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Value:
        if function in _MOVES:
            return self.moved(lambda elements: function(elements, *args[1:], **kwargs))
        if function in (np.concatenate, np.stack):
            parts = [self.graph.elements_of(part) for part in args[0]]
            return Computed(self.graph, function(parts, *args[1:], **kwargs), self.dtype)
        if function is np.where:
            condition, *choices = args
            dtype = BOOL if all(getattr(c, "dtype", None) == BOOL for c in choices) else F32
            if isinstance(condition, Computed):
                return apply("where", *args, dtype=dtype)
            parts = self.graph.broadcast(choices, np.shape(condition))
            return Computed(self.graph, np.where(condition, *parts), dtype)
        return NotImplemented

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Value, **options: Any) -> Value:
        if method != "__call__" or options:
            return NotImplemented
        if spelled := _SPELLED_OUT.get(ufunc):
            return spelled(*operands)
        return apply(ufunc.__name__, *operands, dtype=BOOL if ufunc in _COMPARISONS else F32)


_COMPARISONS = (np.less, np.less_equal, np.equal)
_SPELLED_OUT: dict[Any, Callable[..., Value]] = {
    np.negative: lambda x: x * -1.0,
    np.greater: lambda a, b: np.less(b, a),
    np.greater_equal: lambda a, b: np.less_equal(b, a),
    np.logical_and: lambda a, b: apply("minimum", a, b, dtype=BOOL),
    np.logical_or: lambda a, b: apply("maximum", a, b, dtype=BOOL),
    np.logical_not: lambda x: np.equal(x, 0.0),
}


class Window(NamedTuple):
    """One axis of a convolution, as src/graph/graph.h describes it."""

    inputs: int = 1
    outputs: int = 1
    taps: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0


class Graph:
    def __init__(self) -> None:
        self.native = _core.Graph()
        self.origin = 0  # A profile lists the next operations under this number.
        self.is_recurrent = False
        self._known: dict[Hashable, int] = {}

    def add_input(self, name: str, shape: Sequence[int]) -> Computed:
        return self._from(self.native.add_input(name, list(shape)), shape)

    def add_output(self, name: str, value: Value) -> None:
        elements = self.elements_of(value)
        self.native.add_output(name, list(elements.shape), elements.ravel())

    def elements_of(self, value: Value) -> Array:
        if isinstance(value, Computed):
            return value.elements
        with np.errstate(over="ignore"):
            values = np.asarray(value, F32, order="C")
        key = hashlib.sha256(values.ravel().data).digest()
        if key not in self._known:
            self._known[key] = self.native.add_constants(values.ravel())
        first = self._known[key]
        return np.arange(first, first - values.size, -1, dtype=np.int32).reshape(values.shape)

    def broadcast(self, values: Sequence[Value], least: tuple[int, ...] = ()) -> list[Array]:
        parts = list(map(self.elements_of, values))
        check_size(*(shape := np.broadcast_shapes(least, *(part.shape for part in parts))))
        return [np.broadcast_to(part, shape) for part in parts]

    def add(self, kind: str, operands: Sequence[Array], shape: Sequence[int], *rest: Any) -> Value:
        """The results of an operation, which is added unless the same one is there already."""
        if 0 in shape:
            return np.zeros(shape, F32)
        lists = [operand.ravel() for operand in operands]
        is_small = sum(map(len, lists)) <= _MOST_COMPARED
        key = (kind, rest, *(each.tobytes() for each in lists)) if is_small else object()
        if key not in self._known:
            self._known[key] = getattr(self.native, f"add_{kind}")(lists, self.origin, *rest)
        return self._from(self._known[key], shape)

    def _from(self, first: int, shape: Sequence[int]) -> Computed:
        elements = np.arange(first, first + math.prod(shape), dtype=np.int32)
        return Computed(self, elements.reshape(shape))


def graph_of(*values: Value) -> Graph:
    return next(value.graph for value in values if isinstance(value, Computed))


def apply(function: str, *operands: Value, dtype: np.dtype[Any] = F32) -> Value:
    """One of the functions of src/graph/functions.h, with broadcasting."""
    graph = graph_of(*operands)
    parts = graph.broadcast(operands)
    return with_type(graph.add("map", parts, parts[0].shape, function), dtype)


def with_type(value: Value, dtype: np.dtype[Any]) -> Value:
    """For a value that is 0 or 1, if the type is bool."""
    if isinstance(value, Computed):
        return Computed(value.graph, value.elements, dtype)
    return value.astype(dtype)


def reduce(reduction: str, x: Value, axes: Sequence[int]) -> Value:
    """The "sum", "mean" or "maximum" over some axes, which it keeps with a length of 1."""
    if not isinstance(x, Computed):
        return getattr(x, reduction.removesuffix("imum"))(tuple(axes), keepdims=True)
    rows = np.moveaxis(x.elements, axes, range(-len(axes), 0))
    reduced = {axis % x.ndim for axis in axes}
    shape = [1 if axis in reduced else size for axis, size in enumerate(x.shape)]
    if (width := math.prod(x.shape[axis] for axis in reduced)) == 1:
        return x
    return x.graph.add("reduce", [rows], shape, _core.Reduction[reduction], width)


def multiply(a: Value, b: Value) -> Value:
    """[rows, groups, depth] times [groups, depth, width] gives [rows, groups, width]."""
    (rows, groups, depth), width = a.shape, b.shape[2]
    if not a.size or not b.size:
        return np.zeros((rows, groups, width), F32)
    if not isinstance(a, Computed):  # Constant weights are fastest on the right.
        return multiply(b.transpose(2, 0, 1), a.transpose(1, 2, 0)).transpose(2, 1, 0)
    if isinstance(b, Computed) and (depth == 1 or width == 1):
        return reduce("sum", a[..., None] * b, [2])[:, :, 0]
    operands = [a.elements, a.graph.elements_of(b)]
    return a.graph.add("product", operands, (rows, groups, width), rows, groups, depth, width)


def convolve(x: Value, weights: Value, down: Window, across: Window) -> Value:
    """[batch, down, across, groups, channels] with [groups, down, across, channels, width] gives
    [batch, down, across, groups, width]."""
    graph, batch = graph_of(x, weights), x.shape[0]
    groups, _, _, channels, width = weights.shape
    shape = (batch, down.outputs, across.outputs, groups, width)
    operands = list(map(graph.elements_of, (x, weights)))
    return graph.add("convolution", operands, shape, batch, groups, channels, width, down, across)


def recur(
    graph: Graph, cell: Cell, x: Value, state: Sequence[Value], precision: _core.Precision | None
) -> list[Value]:
    """From x [steps, batch, inputs], and h and any c [batch, units]: h of each step, and last c."""
    graph.is_recurrent = True
    (steps, batch, _), units = x.shape, state[0].shape[1]
    operands = list(map(graph.elements_of, (x, *state)))
    shape = (steps + len(state) - 1, batch, units)
    rows = graph.add("recurrence", operands, shape, cell._native(), steps, batch, precision)
    return [rows[:steps], *(rows[i] for i in range(steps, shape[0]))]
