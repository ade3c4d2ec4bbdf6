"""What each value in the body of a Loop is, for every input and in every iteration.

Each node is read as an equation, and none is ever run on sample data. A node that is not understood
in full gives `Unknown`, and so does all that depends on it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from raggedrnn._arrays import Array
from raggedrnn._onnx.graph import Scope, attributes_of, is_pure, onnx

_ALL_ROWS = 2**31 - 1
_HOLD_COUNTS = (onnx.TensorProto.INT32, onnx.TensorProto.INT64, onnx.TensorProto.FLOAT)


@dataclass(frozen=True)
class Unknown:
    reason: str


@dataclass(frozen=True)
class Outer:
    """A tensor from outside the loop."""

    name: str


@dataclass(frozen=True)
class Length:
    """The size of the first axis of an outer tensor, or `within` its shape or a list of one."""

    of: str
    within: str = ""


@dataclass(frozen=True)
class Counter:
    """The number of the iteration, plus an offset."""

    offset: int


class Continues:
    """A condition that holds whenever the trip count allows another iteration."""


@dataclass(frozen=True)
class Frame:
    """The rows [N, C] of an outer tensor that belong to this iteration."""

    of: str


@dataclass(frozen=True)
class State:
    """The carried rows at this position."""

    position: int


@dataclass(frozen=True, eq=False)
class Applied:
    """An elementwise operator on rows. Two are the same only if one node made them."""

    operator: str
    operands: tuple[Any, ...]
    slope: float = 0  # Of a HardSigmoid.


@dataclass(frozen=True, eq=False)
class Affine:
    """The sum of some rows, each times its matrix, and a bias."""

    matrices: dict[Any, Array]
    bias: Array

    def columns(self, chosen: slice) -> Affine:
        return Affine({k: m[:, chosen] for k, m in self.matrices.items()}, self.bias[chosen])


_ROWS = (Frame, State, Applied, Affine)


def scalar(value: Any) -> float | None:
    return value.item() if isinstance(value, np.ndarray) and value.shape == () else None


class Reader:
    """Gives the values of one graph, and through `outside` of those around it."""

    def __init__(self, scope: Scope, trips: Any = None, outside: Reader | None = None) -> None:
        self.known: dict[str, Any] = {}
        self.trips = trips
        self._scope, self._outside = scope, outside

    def __getitem__(self, name: str) -> Any:
        if self._outside and self._scope.owner(name) is not self._scope:
            return self._outside[name]
        if name not in self.known:
            self.known[name] = value = self._read(name)
            if isinstance(value, Unknown) and not self._outside:
                self.known[name] = Outer(name)
        return self.known[name]

    def _read(self, name: str) -> Any:
        if self._scope.is_constant(name):
            return self._scope.constant(name)
        node = self._scope.producer(name)
        if node is None:
            return Unknown(f"{name} is not a constant")
        unknown = Unknown(f"its {node.op_type} node {node.name!r} is no part of a plain step")
        if not is_pure(node) or not (self._outside or node.op_type in _ABOUT_LENGTHS):
            return unknown
        if node.op_type == "Shape" and not self._outside:
            return unknown if node.attribute else Length(self._same_length(node.input[0]), "shape")
        inputs: list[Any] = [self[each] if each else None for each in node.input]
        if cause := next((each for each in inputs if isinstance(each, Unknown)), None):
            return cause
        if all(isinstance(each, np.ndarray | None) for each in inputs):
            given: Any = {key: each for key, each in zip(node.input, inputs, strict=True) if key}
            outputs = self._scope.fold(node, given)
        elif node.op_type == "Less":
            outputs = [self._less(*inputs)]
        elif node.op_type == "Split":
            outputs = _split(len(node.output), *inputs, **attributes_of(node))
        elif node.op_type in _RULES:
            outputs = [_RULES[node.op_type](*inputs, **attributes_of(node))]
        else:
            return unknown
        values = [unknown if each is None else each for each in outputs]
        if self._outside:
            self.known.update(zip(node.output, values, strict=True))
        return values[list(node.output).index(name)]

    def _same_length(self, name: str) -> str:
        node = self._scope.producer(name)
        keeps_shape = node and is_pure(node) and node.op_type in ("Identity", "ReverseSequence")
        return self._same_length(node.input[0]) if node and keeps_shape else name

    def is_length_of(self, count: Any, name: str) -> bool:
        return isinstance(count, Length) and count == Length(self._same_length(name))

    def _less(self, left: Any, right: Any) -> Any:
        trips, bound, first = scalar(self.trips), scalar(right), scalar(left)
        is_at_least_trips = (
            (isinstance(right, Length) and right == self.trips)
            if trips is None
            else (bound is not None and bound >= trips)
        )
        is_at_most_next = left.offset <= 1 if isinstance(left, Counter) else first == 0
        return Continues() if is_at_least_trips and is_at_most_next else None


# Each rule takes a node's inputs and attributes, and gives None unless it is sure of the result.


def _cast(x: Any, to: int, **_: Any) -> Any:
    return x if isinstance(x, Counter | Length) and to in _HOLD_COUNTS else None


def _and(*conditions: Any) -> Any:
    return Continues() if all(map(continues, conditions)) else None


def continues(value: Any) -> bool:
    return isinstance(value, Continues) or scalar(value) is True


def _gather(data: Any, index: Any, axis: int = 0) -> Any:
    if isinstance(data, Length) and data.within and scalar(index) == 0:
        return Length(data.of)
    is_now = isinstance(index, Counter) and index.offset == 0
    return Frame(data.name) if isinstance(data, Outer) and is_now and axis == 0 else None


def _squeeze(x: Any, *_: Any, **__: Any) -> Any:
    return Length(x.of) if isinstance(x, Length) and x.within == "list" else None


def _slice(x: Any, *limits: Any, **attributes: Any) -> Any:
    if attributes or not all(isinstance(each, np.ndarray | None) for each in limits):
        return None
    padded: Any = (*limits, None, None)
    starts, ends, axes, steps = padded[:4]
    if steps is not None and (steps != 1).any():
        return None
    cuts = list(zip(range(len(starts)) if axes is None else axes, starts, ends, strict=True))
    if isinstance(x, Length) and x.within:
        return Length(x.of, "list") if cuts == [(0, 0, 1)] else None
    for axis, start, end in cuts:
        if not isinstance(x, Affine):
            return None
        if axis in (1, -1):
            x = x.columns(slice(start, end))
        elif axis not in (0, -2) or start != 0 or end < _ALL_ROWS:
            return None
    return x


def _split(
    count: int, x: Any, sizes: Any = None, axis: int = 0, split: Any = None, **_: Any
) -> Any:
    sizes = split if sizes is None else sizes
    if (
        not isinstance(x, Affine)
        or axis not in (1, -1)
        or not isinstance(sizes, np.ndarray | list | None)
    ):
        return [None] * count
    ends = np.cumsum([len(x.bias) // count] * count if sizes is None else sizes)
    if len(ends) != count or ends[-1] != len(x.bias):
        return [None] * count
    return [x.columns(slice(start, end)) for start, end in zip([0, *ends], ends, strict=False)]


def _matmul(rows: Any, matrix: Any) -> Any:
    is_matrix = isinstance(matrix, np.ndarray) and matrix.ndim == 2 and matrix.dtype == np.float32
    if is_matrix and isinstance(rows, Frame | State | Applied):
        return Affine({rows: matrix}, np.zeros(matrix.shape[1], np.float32))
    return None


def _gemm(rows: Any, matrix: Any, bias: Any = None, **attributes: Any) -> Any:
    usual = {"alpha": 1, "beta": 1, "transA": 0}
    if not isinstance(matrix, np.ndarray) or any(
        attributes.get(k, v) != v for k, v in usual.items()
    ):
        return None
    product = _matmul(rows, matrix.T if attributes.get("transB") else matrix)
    return product if product is None or bias is None else _add(product, bias)


def _add(first: Any, second: Any) -> Any:
    for a, b in ((first, second), (second, first)):
        if isinstance(a, Counter) and isinstance(step := scalar(b), int):
            return Counter(a.offset + step)
        if isinstance(a, Affine) and isinstance(b, np.ndarray):
            is_row = b.shape in ((), (1,), a.bias.shape, (1, *a.bias.shape))
            return Affine(a.matrices, a.bias + b.ravel()) if is_row else None
    if isinstance(first, Affine) and isinstance(second, Affine):
        if first.bias.shape != second.bias.shape or first.matrices.keys() & second.matrices.keys():
            return None
        return Affine(first.matrices | second.matrices, first.bias + second.bias)
    return _elementwise("Add")(first, second)


def _subtract(first: Any, second: Any) -> Any:
    return _elementwise("OneMinus")(second) if scalar(first) == 1 else None


def _hard_sigmoid(x: Any, alpha: float = 0.2, beta: float = 0.5) -> Any:
    is_ours = isinstance(x, _ROWS) and alpha > 0 and beta == 0.5
    return Applied("HardSigmoid", (x,), alpha) if is_ours else None


def _elementwise(operator: str) -> Callable[..., Any]:
    return lambda *xs: Applied(operator, xs) if all(isinstance(x, _ROWS) for x in xs) else None


_RULES: dict[str, Callable[..., Any]] = {
    "Add": _add,
    "And": _and,
    "Cast": _cast,
    "Gather": _gather,
    "Gemm": _gemm,
    "HardSigmoid": _hard_sigmoid,
    "Identity": lambda x: x,
    "MatMul": _matmul,
    "Slice": _slice,
    "Squeeze": _squeeze,
    "Sub": _subtract,
    **{name: _elementwise(name) for name in ("Mul", "Relu", "Sigmoid", "Tanh")},
}
_ABOUT_LENGTHS = ("And", "Cast", "Gather", "Identity", "Less", "Shape", "Slice", "Squeeze")
