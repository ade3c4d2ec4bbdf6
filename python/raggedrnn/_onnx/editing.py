"""Changes to ONNX graphs that any rewriting needs."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from raggedrnn._arrays import Array
from raggedrnn._onnx.file import SMALL_BYTES
from raggedrnn._onnx.graph import all_graphs, is_pure, onnx


def fresh_names(model: onnx.ModelProto) -> Iterator[str]:
    taken = {name for graph in all_graphs(model.graph) for name in _defined_names(graph)}
    return (name for i in itertools.count() if (name := f"raggedrnn/{i}") not in taken)


def constant_node(name: str, value: Array) -> onnx.NodeProto:
    return onnx.helper.make_node("Constant", [], [name], value=onnx.numpy_helper.from_array(value))


def used_names(model: onnx.ModelProto) -> set[str]:
    graphs = list(all_graphs(model.graph))
    used = {name for graph in graphs for node in graph.node for name in node.input}
    return used | {value.name for graph in graphs for value in graph.output}


def prune(model: onnx.ModelProto, candidates: set[str]) -> None:
    """Removes these values, and what they were made from, unless something else uses them."""
    while candidates:
        used = used_names(model)
        unused, candidates = candidates - used, set()
        for graph in list(all_graphs(model.graph)):
            for i, node in reversed(list(enumerate(graph.node))):
                is_dead = unused.intersection(node.output) and used.isdisjoint(node.output)
                if is_dead and is_pure(node):
                    candidates.update(node.input)
                    del graph.node[i]
            constants = unused.intersection(tensor.name for tensor in graph.initializer)
            if model.ir_version >= 4:
                constants -= {value.name for value in graph.input}
            _remove_named(graph.initializer, constants)
            _remove_named(graph.input, constants)  # Old files list their initializers there too.


def record_shapes(model: onnx.ModelProto) -> None:
    """Writes the shapes that can be inferred into the model."""
    probe = onnx.ModelProto(
        ir_version=model.ir_version, opset_import=model.opset_import, functions=model.functions
    )
    for field in ("node", "input", "output", "value_info", "sparse_initializer"):
        getattr(probe.graph, field).extend(getattr(model.graph, field))
    inputs = {value.name for value in model.graph.input}
    for tensor in model.graph.initializer:
        if tensor.name in inputs and model.ir_version >= 4:
            continue  # No shape may rest on a default that a caller can replace.
        if math.prod(tensor.dims) <= SMALL_BYTES and not tensor.external_data:
            probe.graph.initializer.append(tensor)
        elif tensor.name not in inputs:  # Weights matter only for their shape.
            probe.graph.input.append(
                onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
            )
    with suppress(onnx.shape_inference.InferenceError):
        inferred = onnx.shape_inference.infer_shapes(probe)
        graphs = (all_graphs(each.graph) for each in (model, inferred))
        for depth, (graph, twin) in enumerate(zip(*graphs, strict=True)):
            del graph.value_info[:]
            graph.value_info.extend(twin.value_info)
            if depth > 0:  # The model's own outputs stay as its author declared them.
                for output, known in zip(graph.output, twin.output, strict=True):
                    output.CopyFrom(known)


def _remove_named(entries: Any, names: set[str]) -> None:
    for i in reversed([i for i, entry in enumerate(entries) if entry.name in names]):
        del entries[i]


def _defined_names(graph: onnx.GraphProto) -> Iterator[str]:
    yield from (value.name for value in graph.input)
    yield from (tensor.name for tensor in graph.initializer)
    yield from (tensor.values.name for tensor in graph.sparse_initializer)
    yield from (name for node in graph.node for name in node.output)
