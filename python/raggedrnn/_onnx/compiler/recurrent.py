"""ONNX's GRU, LSTM and RNN nodes, and our own of a converted file."""

from typing import Any

import numpy as np

from raggedrnn import _options
from raggedrnn._arrays import F32
from raggedrnn._cell import Cell, LstmCell
from raggedrnn._graph import Value, recur
from raggedrnn._onnx.cells import KINDS, layer_of
from raggedrnn._onnx.compiler.operators import Node, ints, operator
from raggedrnn._onnx.graph import attributes_of

_OF_CELLS = [
    *("activation_alpha", "activation_beta", "activations", "clip", "direction", "hidden_size"),
    *("input_forget", "linear_before_reset"),
    *("forward_activation", "forward_slope", "reverse_activation", "reverse_slope"),
]
_OF_THE_PLUGIN = ["keeps_empty_state", "pack_on_first_run", "version"]


# ONNX's evaluator ignores activations and lengths, so even constant input goes into the graph.
@operator(*KINDS, computed=(0, 5, 6), folds=True, more=_OF_CELLS + _OF_THE_PLUGIN, layout=(0, 1))
def recurrent(
    x: Value,
    w: Any,
    r: Any,
    b: Any = None,
    sequence_lens: Any = None,
    initial_h: Value = None,
    initial_c: Value = None,
    p: Any = None,
    *,
    layout: int = 0,
    precision: str = "f32",
    products: str = "",
    node: Node,
    **_: Any,
) -> Value:
    kind, attributes = KINDS[node.proto.op_type], attributes_of(node.proto)
    weights = {
        role: value for role, value in zip("WRBP", (w, r, b, p), strict=True) if value is not None
    }
    layer = layer_of(kind, attributes, weights)
    # A converted node keeps a precision that was chosen for it.
    precision = products or precision
    own = None if precision == "f32" else _options.precision(precision)

    def steps_first(value: Value) -> Value:
        return np.swapaxes(value, 0, 1) if layout else value

    if x.ndim != 3:
        raise ValueError(f"expected an input of three axes, got the shape {list(x.shape)}")
    steps, batch, inputs = (x := steps_first(x)).shape
    shape = (len(w), batch, r.shape[2])
    given = [initial_h, initial_c][: 1 + (kind is LstmCell)]
    states = [np.zeros(shape, F32) if each is None else steps_first(each) for each in given]
    lengths = np.array([steps] * batch if sequence_lens is None else ints(sequence_lens))
    if inputs != w.shape[2] or any(each.shape != shape for each in states):
        raise ValueError(f"expected {w.shape[2]} features, and states of shape {list(shape)}")
    if len(lengths) != batch or not 0 < lengths.min() <= lengths.max() <= steps:
        raise ValueError(f"expected {batch} lengths from 1 to {steps}, got {lengths}")

    def run(cell: Cell, backward: bool, first: list[Value]) -> list[Value]:
        """Y and the last states. Sequences of each length go together."""
        parts = []
        for length in np.unique(lengths):
            chosen, order = (
                np.flatnonzero(lengths == length),
                slice(None, None, -1 if backward else 1),
            )
            rows = x[:length, chosen][order]
            y, *c = recur(node.graph, cell, rows, [each[chosen] for each in first], own)
            padding = np.zeros((steps - length, *y.shape[1:]), F32)
            parts.append([np.concatenate([y[order], padding]), y[-1], *c])
        places = np.argsort(np.argsort(lengths, kind="stable"))
        return [np.take(np.concatenate(each, -2), places, -2) for each in zip(*parts, strict=True)]

    cells = [(c, backward) for c, backward in [(layer.forward, False), (layer.backward, True)] if c]
    results = [run(*each, [state[d] for state in states]) for d, each in enumerate(cells)]
    y, *finals = (np.stack(each, -3) for each in zip(*results, strict=True))
    return y.transpose(2, 0, 1, 3) if layout else y, *map(steps_first, finals)
