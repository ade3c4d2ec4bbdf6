"""A problem as an ONNX graph, with as few nodes as its shape allows."""

import logging
from pathlib import Path

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic

from bench.problem import Cell, Problem
from bench.workloads import Workload

_Graph = tuple[list[NodeProto], list[ValueInfoProto], list[ValueInfoProto]]  # Nodes, in, out.


def save_onnx_model(problem: Problem, directory: Path) -> None:
    """Writes f32.onnx, and for an LSTM int8.onnx: ONNX Runtime quantizes no other cell."""
    workload = problem.workload
    nodes, inputs, outputs = (_step_graph if workload.streaming else _batch_graph)(workload)
    weights = [t for k, cells in enumerate(problem.layers) for t in _weights(workload, k, cells)]
    graph = helper.make_graph(nodes, workload.name, inputs, outputs, weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, directory / "f32.onnx")
    if workload.kind == "lstm":
        logging.disable(logging.WARNING)  # It advises passes that have nothing to do here.
        quantize_dynamic(directory / "f32.onnx", directory / "int8.onnx", per_channel=True)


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
        nodes.append(_node(workload, k, lengths, [], outputs=[f"y{k}"]))
    y = _floats(f"y{workload.layers - 1}", "S", workload.directions, "N", workload.hidden_size)
    return nodes, inputs, [y]


def _step_graph(workload: Workload) -> _Graph:
    """x and each layer's state to each layer's new state, which is also the next layer's input."""
    nodes, before, after = [], [], []
    for k in range(workload.layers):
        old, new = [f"h{k}"], [f"x{k + 1}"]
        if workload.kind == "lstm":
            old, new = [*old, f"c{k}"], [*new, f"new_c{k}"]
        nodes.append(_node(workload, k, "", old, outputs=["", *new]))
        before += [_floats(name, 1, 1, workload.hidden_size) for name in old]
        after += [_floats(name, 1, 1, workload.hidden_size) for name in new]
    return nodes, [_floats("x0", 1, 1, workload.input_size), *before], after


def _node(
    workload: Workload, k: int, lengths: str, states: list[str], outputs: list[str]
) -> NodeProto:
    return helper.make_node(
        "LSTM" if workload.kind == "lstm" else "GRU",
        [f"x{k}", f"W{k}", f"R{k}", f"B{k}", lengths, *states],
        outputs,
        hidden_size=workload.hidden_size,
        direction="bidirectional" if workload.directions == 2 else "forward",
        linear_before_reset=1 if workload.kind == "after" else None,
    )


def _weights(workload: Workload, k: int, cells: list[Cell]) -> list[TensorProto]:
    order = (0, 3, 1, 2) if workload.kind == "lstm" else (0, 1, 2)
    w, r, *biases = map(np.stack, zip(*(cell.by_rows(order) for cell in cells), strict=True))
    arrays = {"W": w, "R": r, "B": np.hstack(biases)}
    return [numpy_helper.from_array(array, f"{name}{k}") for name, array in arrays.items()]


def _floats(name: str, *shape: int | str) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
