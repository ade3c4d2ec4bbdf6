"""Turns the recurrent nodes of an ONNX model into our plug-in's."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from raggedrnn import _files
from raggedrnn._cell import HardSigmoid
from raggedrnn._onnx.data import copy_all, embed, extent_of, external_tensors
from raggedrnn._onnx.editing import constant_node, fresh_names, prune, record_shapes
from raggedrnn._onnx.file import Loaded
from raggedrnn._onnx.graph import Scope, all_graphs, all_nodes, onnx
from raggedrnn._onnx.loops import replace_loops
from raggedrnn._onnx.nodes import DOMAIN, RecurrentNode, make_standard, recurrent_nodes
from raggedrnn._onnx.precisions import Precisions

ALREADY = "it is already converted, to "

_OUTPUT_RANKS = (4, 3, 3)  # Y, Y_h and Y_c
_KEPT = ("direction", "layout", "linear_before_reset", "clip", "input_forget")
# The operators that ONNX Runtime folds or fuses by their shapes. Inferring those takes 6 MB.
_USE_SHAPES = ("Expand", "If", "Loop", "MatMul", "Reshape", "Scan", "Shape", "Size", "Transpose")
_IN_VERSION_1 = {"direction", "layout", "linear_before_reset", "precision"}
_MOST_EMBEDDED_BYTES = 64 << 20  # Of external data, in a file that we write.


def rewrite(loaded: Loaded, precisions: Precisions) -> list[tuple[str, str]]:
    """Returns for each node, and each loop that may be a layer, why it was left, or else ""."""
    model = loaded.model
    loops = replace_loops(loaded)
    nodes = recurrent_nodes(loaded, use_defaults=False)
    left_loops = [(loop.name, loop.reason) for loop in loops if loop.multiplies]
    precisions.check_names([*(each.name for each in nodes), *(name for name, _ in left_loops)])
    # Everything is read before anything changes, and once for nodes that share their weights.
    readings: dict[Hashable, tuple[str, dict[str, Any]]] = {}
    verdicts = []
    for each in nodes:
        precision = precisions.of(each.name, each.default_precision)
        if (key := (each.identity, precision)) not in readings:
            reason = _reason_to_leave(each, precision)
            readings[key] = reason, {} if reason else _attributes(each, precision)
        verdicts.append((each, *readings[key]))
    if taken := [(each, attributes) for each, reason, attributes in verdicts if not reason]:
        make_standard(model, [each for each, _ in taken])
        # The runtime cannot see through our operators, and optimises less without their shapes.
        if any(node.op_type in _USE_SHAPES for node in all_nodes(model.graph.node)):
            record_shapes(model)
        version = max(_retarget(each, attributes) for each, attributes in taken)
        _dequantize(model, [each for each, _ in taken])
        entries = [entry for entry in model.opset_import if entry.domain == DOMAIN]
        entry = entries[0] if entries else model.opset_import.add(domain=DOMAIN)
        entry.version = max(entry.version, version)
    _record_ranks(model)
    return [(each.name, reason) for each, reason, _ in verdicts] + left_loops


def store(loaded: Loaded, output: Path | None, inputs: list[Path]) -> None:
    """Frees the model of the original's external data, and writes it if there is an output."""
    model, path = loaded.model, loaded.path
    tensors = external_tensors(model) if path else []
    size = sum(extent_of(tensor, path).length for tensor in tensors)
    if output and path and size > _MOST_EMBEDDED_BYTES:
        data = output.with_name(f"{output.name}.data")
        with _files.replacing(output, *inputs) as draft, _files.replacing(data, *inputs) as copy:
            with copy.open("wb") as file:
                copy_all(model, path, file, data.name)
            draft.write_bytes(model.SerializeToString())
        return
    if size and size + model.ByteSize() > onnx.checker.MAXIMUM_PROTOBUF:
        raise ValueError(
            f"source: its {size:,} bytes of external data do not fit the 2 GB of one model in "
            "memory: give an output, or use session"
        )
    for tensor in tensors:
        embed(tensor, path)
    if output:
        with _files.replacing(output, *inputs) as draft:
            draft.write_bytes(model.SerializeToString())


def _reason_to_leave(each: RecurrentNode, precision: str) -> str:
    if each.node.domain == DOMAIN:
        return ALREADY + each.precision
    return each.reason_to_leave(precision)


def _attributes(each: RecurrentNode, precision: str) -> dict[str, Any]:
    attributes = {name: value for name, value in each.attributes.items() if name in _KEPT}
    layer = each.layer()
    for side, cell in [("forward", layer.forward), ("reverse", layer.backward)]:
        if cell is not None:
            attributes[f"{side}_activation"] = cell.activation
        if isinstance(gates := getattr(cell, "gate_activation", None), HardSigmoid):
            attributes[f"{side}_slope"] = gates.slope
    return attributes | {"products" if precision == "int16" else "precision": precision}


def _retarget(each: RecurrentNode, attributes: dict[str, Any]) -> int:
    """Returns the first version of our domain that has such a node.

    Weights stay where they are, so that they are stored once and a session's options can still
    replace them. The node vouches for those that the runtime may not call constant.
    """
    if not all(map(each.scope.holds_constant, each.weight_names.values())):
        attributes = attributes | {"pack_on_first_run": 1}
    if each.was_a_loop:
        attributes = attributes | {"keeps_empty_state": 1}
    is_old = all(name in _IN_VERSION_1 or v in ("tanh", "relu") for name, v in attributes.items())
    if each.node.op_type != "GRU" or not is_old:
        attributes = attributes | {"version": 3 if "products" in attributes else 2}
        for side in ("forward", "reverse"):
            if (name := f"{side}_activation") in attributes:
                gates = "hard_sigmoid" if f"{side}_slope" in attributes else "sigmoid"
                attributes[name] = f"{gates},{attributes[name]}"
    each.node.domain = DOMAIN
    del each.node.attribute[:]
    each.node.attribute.extend(onnx.helper.make_attribute(*item) for item in attributes.items())
    return int(attributes.get("version", 1))


def _dequantize(model: onnx.ModelProto, nodes: list[RecurrentNode]) -> None:
    """ONNX Runtime folds other constants as it loads, but would compute these in every run."""
    names = fresh_names(model)
    stored: dict[tuple[Scope, str], str] = {}
    for each in nodes:
        for name in each.weight_names.values():
            owner = each.scope.owner(name)
            if all(node.op_type != "DequantizeLinear" for node in owner.ancestors(name)):
                continue
            if (owner, name) not in stored and (value := owner.constant(name)) is not None:
                stored[owner, name] = next(names)
                owner.graph.node.insert(0, constant_node(stored[owner, name], value))
            each.node.input[:] = [stored[owner, name] if n == name else n for n in each.node.input]
    prune(model, {name for _, name in stored})


def _record_ranks(model: onnx.ModelProto) -> None:
    """A Scan does not load unless the runtime knows the rank of each output of its body."""
    for graph in itertools.islice(all_graphs(model.graph), 1, None):
        known = {value.name: value for value in (*graph.value_info, *graph.output)}
        for node in graph.node:
            for name, rank in zip(node.output, _OUTPUT_RANKS, strict=False):
                if name and node.domain == DOMAIN:
                    value = known[name] if name in known else graph.value_info.add(name=name)
                    if not value.type.tensor_type.HasField("shape"):
                        kind = onnx.TensorProto.FLOAT
                        value.type.CopyFrom(onnx.helper.make_tensor_type_proto(kind, [None] * rank))
