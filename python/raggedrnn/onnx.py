"""Runs the GRU nodes of an ONNX model on raggedrnn, and all the rest on ONNX Runtime as usual."""

from __future__ import annotations

import copy
import itertools
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from raggedrnn import _core, _extras, _files, _options
from raggedrnn._cell import Layer
from raggedrnn._gru import Gru
from raggedrnn._importers import onnx_graph
from raggedrnn._importers.onnx import DOMAIN, DOMAIN_VERSION, GruNode, gru_nodes
from raggedrnn._importers.onnx_graph import onnx

__all__ = ["Conversion", "Node", "convert", "library_path", "session"]


@dataclass(frozen=True)
class Node:
    """What became of a GRU node. `reason` says why one was left as it was."""

    name: str
    taken: bool
    reason: str = ""


@dataclass(frozen=True)
class Conversion:
    model: onnx.ModelProto
    nodes: list[Node]


def convert(
    source: onnx_graph.Source,
    precision: str = "f32",
    *,
    output: str | os.PathLike[str] | None = None,
) -> Conversion:
    """Rewrites the GRU nodes that we compute exactly, in subgraphs and functions too.

    The result holds plain f32 weights, so it runs on any CPU, in a session that has the plug-in.

    Args:
        source: A path or a model. It is never changed.
        output: Where to save the result, if anywhere. A failure leaves an existing file as it was.
        precision: As for `Gru`.
    """
    _options.choice("precision", precision, _core.Precision)
    model = onnx_graph.load(source)
    if (size := model.ByteSize()) > onnx.checker.MAXIMUM_PROTOBUF:
        raise ValueError(f"source: expected at most 2 GB with its weights, got {size:,} bytes")
    verdicts = {gru.name: _reason_to_leave(gru) for gru in gru_nodes(model, use_defaults=False)}
    if "" in verdicts.values():
        _record_shapes(model)
        _rewrite(
            model,
            [g for g in gru_nodes(model, use_defaults=False) if not verdicts[g.name]],
            precision,
        )
    if output is not None:
        inputs = [] if isinstance(source, onnx.ModelProto) else onnx_graph.files_of(Path(source))
        with _files.replacing(Path(output), *inputs) as path:
            path.write_bytes(model.SerializeToString())
    return Conversion(model, [Node(name, not reason, reason) for name, reason in verdicts.items()])


def session(path: onnx_graph.Source, precision: str = "f32", *, sess_options: Any = None) -> Any:
    """An onnxruntime.InferenceSession whose GRUs run on raggedrnn, on that session's threads.

    It registers the plug-in in `sess_options`. The nodes of a model that is already converted keep
    the precision that they were given.
    """
    with _extras.needs("onnx"):
        import onnxruntime

    library = library_path()
    model = convert(path, precision=precision).model
    options = onnxruntime.SessionOptions() if sess_options is None else sess_options
    options.register_custom_ops_library(str(library))
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def library_path() -> Path:
    """The plug-in, for `SessionOptions.register_custom_ops_library` in any language."""
    path = Path(_core.__file__).with_name("libraggedrnn_onnxruntime.so")
    if not path.exists():
        raise ImportError(
            "this build of raggedrnn has no ONNX Runtime plug-in, because onnxruntime_c_api.h was "
            "not at hand: run `make wheel` in the source tree and install the wheel from dist/"
        )
    return path


def _reason_to_leave(gru: GruNode) -> str:
    if gru.node.domain == DOMAIN:
        return f"it is already converted, to {gru.attributes.get('precision', b'f32').decode()}"
    try:
        Gru([gru.layer()])
    except (TypeError, ValueError) as error:
        return str(error)
    if (dtype := gru.weights()["W"].dtype) != np.float32:
        return f"its type is {dtype}, not float32"
    return ""


def _record_shapes(model: onnx.ModelProto) -> None:
    """The runtime cannot see through our operator, and optimises less without its shapes."""
    probe = copy.deepcopy(model)
    if model.ir_version >= 4:  # No shape may rest on a default that a caller can replace.
        _remove_named(probe.graph.initializer, {value.name for value in model.graph.input})
    with suppress(onnx.shape_inference.InferenceError):
        inferred = onnx.shape_inference.infer_shapes(probe)
        graphs = (onnx_graph.all_graphs(each.graph) for each in (model, inferred))
        for graph, twin in zip(*graphs, strict=True):
            del graph.value_info[:]
            graph.value_info.extend(twin.value_info)


def _remove_named(entries: Any, names: set[str]) -> None:
    for i in reversed([i for i, entry in enumerate(entries) if entry.name in names]):
        del entries[i]


def _rewrite(model: onnx.ModelProto, grus: list[GruNode], precision: str) -> None:
    # Everything is read before anything changes, since nodes may share their weights.
    readings = [(gru, gru.layer(), gru.weights()) for gru in grus]
    names = {name for graph in onnx_graph.all_graphs(model.graph) for name in _defined_names(graph)}
    fresh_names = (name for i in itertools.count() if (name := f"raggedrnn/{i}") not in names)
    replaced = set()
    for gru, layer, weights in readings:
        # The plug-in packs only constants of its own graph, so each node gets its own.
        for index, value in enumerate(weights.values(), 1):
            name = next(fresh_names)
            replaced.add(gru.node.input[index])
            gru.node.input[index] = name
            tensor = onnx.numpy_helper.from_array(value)
            gru.scope.graph.node.insert(
                0, onnx.helper.make_node("Constant", [], [name], value=tensor)
            )
        _retarget(gru, layer, precision)
    _prune(model, replaced)
    if all(entry.domain != DOMAIN for entry in model.opset_import):
        model.opset_import.add(domain=DOMAIN, version=DOMAIN_VERSION)


def _retarget(gru: GruNode, layer: Layer, precision: str) -> None:
    kept = ("direction", "layout", "linear_before_reset")
    attributes = {name: value for name, value in gru.attributes.items() if name in kept}
    for direction, cell in [("forward", layer.forward), ("reverse", layer.backward)]:
        if cell is not None:
            attributes[f"{direction}_activation"] = cell.activation
    attributes["precision"] = precision
    gru.node.domain = DOMAIN
    del gru.node.attribute[:]
    gru.node.attribute.extend(onnx.helper.make_attribute(*item) for item in attributes.items())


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
