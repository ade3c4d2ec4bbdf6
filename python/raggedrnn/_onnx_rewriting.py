"""Turns the GRU nodes of an ONNX model into our plug-in's."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from raggedrnn._cell import Layer
from raggedrnn._importers import onnx_graph
from raggedrnn._importers.onnx import DOMAIN, DOMAIN_VERSION, RecurrentNode, gru_nodes
from raggedrnn._importers.onnx_graph import onnx

_OUTPUT_RANKS = (4, 3)  # Y and Y_h


def rewrite(model: onnx.ModelProto, names: set[str], precision: str, *, to_store: bool) -> None:
    """Rewrites the nodes of these names.

    The plug-in packs, as it loads, the constants of a node's own graph. In a model `to_store`,
    other weights are copied there. Otherwise they stay as they are, so that a session's options can
    still replace them, and the node packs them at its first run.
    """
    if names:
        _record_shapes(model)
        grus = [gru for gru in gru_nodes(model, use_defaults=False) if gru.name in names]
        # Everything is read before anything changes, since nodes may share their weights.
        readings = [(gru, gru.layer(), gru.weights()) for gru in grus]
        fresh_names, replaced = _fresh_names(model), set()
        for gru, layer, weights in readings:
            _retarget(gru, layer, precision)
            foreign = [i for i in range(1, len(weights) + 1) if not _is_local(gru, i)]
            if foreign and not to_store:
                gru.node.attribute.append(onnx.helper.make_attribute("pack_on_first_run", 1))
                continue
            for i in foreign:
                replaced.add(gru.node.input[i])
                gru.node.input[i] = name = next(fresh_names)
                tensor = onnx.numpy_helper.from_array(weights["WRB"[i - 1]])
                constant = onnx.helper.make_node("Constant", [], [name], value=tensor)
                gru.scope.graph.node.insert(0, constant)
        _prune(model, replaced)
        if all(entry.domain != DOMAIN for entry in model.opset_import):
            model.opset_import.add(domain=DOMAIN, version=DOMAIN_VERSION)
    _record_ranks(model)


def _is_local(gru: RecurrentNode, input_index: int) -> bool:
    return gru.scope.holds_constant(gru.node.input[input_index])


def _fresh_names(model: onnx.ModelProto) -> Iterator[str]:
    taken = {name for graph in onnx_graph.all_graphs(model.graph) for name in _defined_names(graph)}
    return (name for i in itertools.count() if (name := f"raggedrnn/{i}") not in taken)


def _record_shapes(model: onnx.ModelProto) -> None:
    """The runtime cannot see through our operator, and optimises less without its shapes."""
    probe = copy.deepcopy(model)
    if model.ir_version >= 4:  # No shape may rest on a default that a caller can replace.
        _remove_named(probe.graph.initializer, {value.name for value in model.graph.input})
    with suppress(onnx.shape_inference.InferenceError):
        inferred = onnx.shape_inference.infer_shapes(probe)
        graphs = (onnx_graph.all_graphs(each.graph) for each in (model, inferred))
        for depth, (graph, twin) in enumerate(zip(*graphs, strict=True)):
            del graph.value_info[:]
            graph.value_info.extend(twin.value_info)
            if depth > 0:  # The model's own outputs stay as its author declared them.
                for output, known in zip(graph.output, twin.output, strict=True):
                    output.CopyFrom(known)


def _record_ranks(model: onnx.ModelProto) -> None:
    """A Scan does not load unless the runtime knows the rank of each output of its body."""
    for graph in itertools.islice(onnx_graph.all_graphs(model.graph), 1, None):
        known = {value.name: value for value in (*graph.value_info, *graph.output)}
        for node in graph.node:
            for name, rank in zip(node.output, _OUTPUT_RANKS, strict=False):
                if name and node.domain == DOMAIN:
                    value = known[name] if name in known else graph.value_info.add(name=name)
                    if not value.type.tensor_type.HasField("shape"):
                        kind = onnx.TensorProto.FLOAT
                        value.type.CopyFrom(onnx.helper.make_tensor_type_proto(kind, [None] * rank))


def _retarget(gru: RecurrentNode, layer: Layer, precision: str) -> None:
    kept = ("direction", "layout", "linear_before_reset")
    attributes = {name: value for name, value in gru.attributes.items() if name in kept}
    for direction, cell in [("forward", layer.forward), ("reverse", layer.backward)]:
        if cell is not None:
            attributes[f"{direction}_activation"] = cell.activation
    attributes["precision"] = precision
    gru.node.domain = DOMAIN
    del gru.node.attribute[:]
    gru.node.attribute.extend(onnx.helper.make_attribute(*item) for item in attributes.items())


def _remove_named(entries: Any, names: set[str]) -> None:
    for i in reversed([i for i, entry in enumerate(entries) if entry.name in names]):
        del entries[i]


def _defined_names(graph: onnx.GraphProto) -> Iterator[str]:
    yield from (value.name for value in graph.input)
    yield from (tensor.name for tensor in graph.initializer)
    yield from (name for node in graph.node for name in node.output)


def _prune(model: onnx.ModelProto, candidates: set[str]) -> None:
    """Removes these constants, and what they were made from, unless something else uses them."""
    while candidates:
        graphs = list(onnx_graph.all_graphs(model.graph))
        used = {name for graph in graphs for node in graph.node for name in node.input}
        used |= {value.name for graph in graphs for value in graph.output}
        unused, candidates = candidates - used, set()
        for graph in graphs:
            for i, node in reversed(list(enumerate(graph.node))):
                is_dead = unused.intersection(node.output) and used.isdisjoint(node.output)
                if is_dead and onnx_graph.only_rearranges(node):
                    candidates.update(node.input)
                    del graph.node[i]
            constants = unused.intersection(tensor.name for tensor in graph.initializer)
            _remove_named(graph.initializer, constants)
            _remove_named(graph.input, constants)  # Old files list their initializers there too.
