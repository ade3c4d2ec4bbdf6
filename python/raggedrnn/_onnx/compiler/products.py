"""Matrix products."""

import math
import string
from collections.abc import Hashable, Sequence

import numpy as np

from raggedrnn._graph import Computed, Value, multiply, reduce
from raggedrnn._onnx.compiler.operators import operator

Labels = Sequence[Hashable]


def _contract(operands: Sequence[tuple[Value, Labels]], result: Labels) -> Value:
    """Einstein's sum of two operands, neither of which has a label twice."""
    sizes: dict[Hashable, int] = {}
    for x, labels in operands:
        for label, size in zip(labels, x.shape, strict=True):
            if size != 1 and sizes.setdefault(label, size) != size:
                raise ValueError(f"the shapes {[list(x.shape) for x, _ in operands]} do not fit")
    # An axis of length 1 is as good as absent, which is how it broadcasts.
    in_a, in_b = (
        [n for n, size in zip(labels, x.shape, strict=True) if size != 1] for x, labels in operands
    )
    groups = [n for n in in_a if n in in_b and n in result]
    depth = [n for n in in_a if n in in_b and n not in result]
    rows = [n for n in in_a if n not in in_b and n in result]
    columns = [n for n in in_b if n not in in_a and n in result]

    def arranged(x: Value, labels: Labels, *axes: Labels) -> Value:
        order = [labels.index(n) for axis in axes for n in axis]
        own = [i for i in range(x.ndim) if i not in order]
        x = reduce("sum", x, own).transpose(order + own)
        return x.reshape([math.prod(sizes[n] for n in axis) for axis in axes])

    y = multiply(
        arranged(*operands[0], rows, groups, depth), arranged(*operands[1], groups, depth, columns)
    )
    labels = [*rows, *groups, *columns]
    y = y.reshape([sizes[n] for n in labels]).transpose(
        [labels.index(n) for n in result if n in sizes]
    )
    return y.reshape([sizes.get(n, 1) for n in result])


@operator("MatMul")
def matmul(a: Value, b: Value) -> Value:
    if a.shape[-1] != b.shape[max(b.ndim - 2, 0)]:
        raise ValueError(f"the shapes {[list(a.shape), list(b.shape)]} do not fit")
    rows, columns = ["row"] * (a.ndim > 1), ["column"] * (b.ndim > 1)
    return _contract(
        [(a, [*range(2 - a.ndim, 0), *rows, "k"]), (b, [*range(2 - b.ndim, 0), "k", *columns])],
        [*range(2 - max(a.ndim, b.ndim), 0), *rows, *columns],
    )


@operator("Gemm")
def gemm(
    a: Value,
    b: Value,
    c: Value = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    y = matmul(
        np.swapaxes(a, -1, -2) if transA and a.ndim > 1 else a, b.transpose() if transB else b
    )
    y = y if alpha == 1 else y * alpha
    return y if c is None or beta == 0 else y + (c if beta == 1 else c * beta)


@operator("Einsum")
def einsum(*operands: Value, equation: str) -> Value:
    if len(operands) != 2:
        raise ValueError(f"it has {len(operands)} operand(s), and only two are supported")
    given, arrow, wanted = equation.replace(" ", "").partition("->")
    spare = "".join(letter for letter in string.ascii_letters if letter not in equation)
    labelled, most_dots = [], 0
    for x, term in zip(operands, given.split(","), strict=True):
        dots = x.ndim - len(term) + 3 if "..." in term else 0
        labels, most_dots = term.replace("...", spare[:dots][::-1]), max(most_dots, dots)
        once = "".join(dict.fromkeys(labels))
        diagonal = np.einsum(f"{labels}->{once}", x.elements if isinstance(x, Computed) else x)
        labelled.append(
            (Computed(x.graph, diagonal) if isinstance(x, Computed) else diagonal, once)
        )
    if not arrow:
        wanted = "..." + "".join(sorted(n for n in given if n.isalpha() and given.count(n) == 1))
    return _contract(labelled, wanted.replace("...", spare[:most_dots][::-1]))
