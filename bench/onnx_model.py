"""A problem as an ONNX graph, with as few nodes as its shape allows."""

from pathlib import Path

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from bench.problem import Cell, Problem
from bench.workloads import Workload

_Graph = tuple[list[NodeProto], list[ValueInfoProto], list[ValueInfoProto]]  # Nodes, in, out.


def save_onnx_model(problem: Problem, directory: Path) -> None:
    workload = problem.workload
    nodes, inputs, outputs = (_step_graph if workload.streaming else _batch_graph)(workload)
    weights = [tensor for k, cells in enumerate(problem.layers) for tensor in _weights(k, cells)]
    graph = helper.make_graph(nodes, workload.name, inputs, outputs, weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, directory / "model.onnx")


def _batch_graph(workload: Workload) -> _Graph:
    """x [S, N, C], and lengths [N] if they differ, to the last layer's own y [S, D, N, H]."""
    inputs = [_floats("x0", "S", "N", workload.input_size)]
    lengths = "lengths" if workload.ragged else ""
    if lengths:
        inputs.append(helper.make_tensor_value_info(lengths, TensorProto.INT32, ["N"]))

    nodes = []
    for k in range(workload.layers):
        if k > 0:
            nodes += [
                helper.make_node("Transpose", [f"y{k - 1}"], [f"joined{k}"], perm=[0, 2, 1, 3]),
                helper.make_node("Constant", [], [f"shape{k}"], value_ints=[0, 0, -1]),
                helper.make_node("Reshape", [f"joined{k}", f"shape{k}"], [f"x{k}"]),
            ]
        nodes.append(_gru(workload, k, lengths, "", outputs=[f"y{k}"]))
    y = _floats(f"y{workload.layers - 1}", "S", workload.directions, "N", workload.hidden_size)
    return nodes, inputs, [y]


def _step_graph(workload: Workload) -> _Graph:
    """x and each layer's state to each layer's new state, which is also the next layer's input."""
    layers = range(workload.layers)
    nodes = [_gru(workload, k, "", f"h{k}", outputs=["", f"x{k + 1}"]) for k in layers]
    states = [_floats(f"h{k}", 1, 1, workload.hidden_size) for k in layers]
    outputs = [_floats(f"x{k + 1}", 1, 1, workload.hidden_size) for k in layers]
    return nodes, [_floats("x0", 1, 1, workload.input_size), *states], outputs


def _gru(workload: Workload, k: int, lengths: str, state: str, outputs: list[str]) -> NodeProto:
    return helper.make_node(
        "GRU",
        [f"x{k}", f"W{k}", f"R{k}", f"B{k}", lengths, state],
        outputs,
        hidden_size=workload.hidden_size,
        direction="bidirectional" if workload.directions == 2 else "forward",
        linear_before_reset=int(workload.reset == "after"),
    )


def _weights(k: int, cells: list[Cell]) -> list[TensorProto]:
    return [
        numpy_helper.from_array(np.stack([cell.input_weights.T for cell in cells]), f"W{k}"),
        numpy_helper.from_array(np.stack([cell.recurrent_weights.T for cell in cells]), f"R{k}"),
        numpy_helper.from_array(np.stack([np.concatenate(cell.biases) for cell in cells]), f"B{k}"),
    ]


def _floats(name: str, *shape: int | str) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
