"""The values that reach a model's recurrent nodes, on a real feed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from raggedrnn._arrays import Array
from raggedrnn._onnx import runtime
from raggedrnn._onnx.editing import constant_node, fresh_names
from raggedrnn._onnx.file import Loaded, serialized
from raggedrnn._onnx.graph import onnx, subgraphs
from raggedrnn._onnx.nodes import recurrent_nodes


def inputs_of_nodes(
    loaded: Loaded, feed: dict[str, Array], options: Any
) -> dict[str, tuple[Array, Array]]:
    """By node, its input [N, S, C] and its lengths. The model is changed.

    A node is missing if it is inside a loop, or in a branch that the feed does not take.
    """
    graph, names = loaded.model.graph, fresh_names(loaded.model)
    nodes = recurrent_nodes(loaded, use_defaults=True)
    wanted = [
        (each, role) for each in nodes for role in ("X", "sequence_lens") if role in each.inputs
    ]
    taps = {}
    for each, role in wanted:
        if name := _lift(graph, each.scope.graph, each.inputs[role], names):
            taps[each.name, role] = name
            graph.output.append(
                onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
            )
    if not taps:
        return {}
    session = runtime.open_session(
        *serialized(loaded, runtime.version()), options, ["CPUExecutionProvider"]
    )
    values = dict(zip(taps, session.run(list(taps.values()), feed), strict=True))

    found = {}
    for each in nodes:
        if (x := values.get((each.name, "X"))) is not None and x.size:
            x = x if each.attributes.get("layout") else x.swapaxes(0, 1)
            lengths = values.get((each.name, "sequence_lens"), np.full(len(x), x.shape[1]))
            found[each.name] = np.ascontiguousarray(x), lengths.astype(np.int64)
    return found


def _lift(graph: onnx.GraphProto, owner: onnx.GraphProto, name: str, names: Iterator[str]) -> str:
    """Gives `graph` a float copy of a value that `owner` sees, through any Ifs between the two.

    Returns the copy's name, or "" if there is no such way. Other branches give an empty array.
    """
    if graph is owner:
        graph.node.append(
            onnx.helper.make_node("Cast", [name], [next(names)], to=onnx.TensorProto.FLOAT)
        )
        return str(graph.node[-1].output[0])
    for node in graph.node:
        branches = list(subgraphs(node)) if node.op_type == "If" else []
        copies = [_lift(branch, owner, name, names) for branch in branches]
        if not any(copies):
            continue
        for branch, copy in zip(branches, copies, strict=True):
            if not copy:
                branch.node.append(constant_node(copy := next(names), np.zeros(0, np.float32)))
            branch.output.append(
                onnx.helper.make_tensor_value_info(copy, onnx.TensorProto.FLOAT, None)
            )
        node.output.append(next(names))
        return str(node.output[-1])
    return ""
