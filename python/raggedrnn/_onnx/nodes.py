"""ONNX's GRU, LSTM and RNN nodes."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from raggedrnn._arrays import Array
from raggedrnn._cell import Cell, Layer
from raggedrnn._found import NO_LAYERS, Found, LeftLoop
from raggedrnn._model import Model
from raggedrnn._onnx import quantized
from raggedrnn._onnx.cells import KINDS, layer_of
from raggedrnn._onnx.editing import constant_node, fresh_names, prune
from raggedrnn._onnx.file import Loaded
from raggedrnn._onnx.graph import (
    STANDARD_DOMAINS,
    Scope,
    attributes_of,
    distinct,
    malformed_as,
    onnx,
)
from raggedrnn._onnx.loops import FROM_A_LOOP, replace_loops

# The operator set of converted models, which docs/onnx.md specifies.
DOMAIN = "ai.raggedrnn"
DOMAIN_VERSION = 3

_INPUTS = ("X", "W", "R", "B", "sequence_lens", "initial_h", "initial_c", "P", *quantized.INPUTS)

NONE_FOUND = (
    f"the model {NO_LAYERS}; if it was trained with one, its exporter broke that into primitive "
    "operators"
)


@dataclass(frozen=True)
class RecurrentNode:
    name: str
    node: onnx.NodeProto
    scope: Scope

    @property
    def kind(self) -> type[Cell]:
        return KINDS["LSTM" if self.is_quantized else self.node.op_type]

    @property
    def is_quantized(self) -> bool:
        return quantized.is_quantized_lstm(self.node)

    @property
    def default_precision(self) -> str:
        return "int8" if self.is_quantized else "f32"

    @property
    def attributes(self) -> dict[str, Any]:
        return attributes_of(self.node)

    @property
    def precision(self) -> str:
        """Of a converted node."""
        attributes = self.attributes
        return str(attributes.get("products", attributes.get("precision", b"f32")).decode())

    @property
    def was_a_loop(self) -> bool:
        return bool(self.node.doc_string == FROM_A_LOOP)

    @property
    def inputs(self) -> dict[str, str]:
        """The names of the inputs that are present, by the standard's names for them."""
        return {role: name for role, name in zip(_INPUTS, self.node.input, strict=False) if name}

    @property
    def weight_names(self) -> dict[str, str]:
        """W and R with any scales and zero points, and B and P if it has them."""
        needed = ("W", "R", *quantized.INPUTS * self.is_quantized)
        present = {k: v for k, v in self.inputs.items() if k in (*needed, "B", "P")}
        return dict.fromkeys(needed, "") | present

    @property
    def identity(self) -> Hashable:
        """Equal for nodes that have the same weights and attributes."""
        weights = tuple(
            (role, self.scope.owner(name), name) for role, name in self.weight_names.items()
        )
        return (
            self.node.domain,
            self.node.op_type,
            weights,
            *(a.SerializeToString() for a in self.node.attribute),
        )

    def weights(self) -> dict[str, Array]:
        weights = {}
        for role, name in self.weight_names.items():
            value = self.scope.constant(name)
            if value is None and self.scope.is_replaceable(name):
                raise ValueError(
                    f"{role} is not a constant, since its initializer is also an input of the "
                    "graph: remove that input, or export with keep_initializers_as_inputs=False"
                )
            if value is None:
                raise ValueError(f"{role} is not a constant: store it in the model as one")
            weights[role] = value
        return quantized.dequantized(weights) if self.is_quantized else weights

    def layer(self) -> Layer:
        """Raises ValueError with the reason if we cannot compute this node exactly."""
        with malformed_as("the node is malformed"):
            return layer_of(self.kind, self.attributes, self.weights())

    def reason_to_leave(self, precision: str = "f32") -> str:
        """Why ONNX Runtime must run this node itself, or "" if our plug-in can."""
        try:
            Model([self.layer()], precision)
        except (TypeError, ValueError) as error:
            return str(error)
        if (dtype := self.weights()["W"].dtype) != np.float32:
            return f"its type is {dtype}, not float32"
        return ""

    def caveats(self) -> dict[str, str]:
        caveats = {}
        lengths = self.inputs.get("sequence_lens")
        with malformed_as("the node's inputs are malformed"):
            for role in ("initial_c", "initial_h"):
                state = self.inputs.get(role)
                if state and not self.scope.is_zero_or_fed(state, self.inputs.get("X", "")):
                    kind = "computed" if self.scope.constant(state) is None else "constant"
                    caveats["state"] = (
                        f"has a {kind} {role}, such as a learned state, and here starts from zeros"
                    )
            if lengths and self.scope.has_constant_part(lengths):
                caveats["lengths"] = "has a constant sequence_lens"
        return caveats


def check_domain(model: onnx.ModelProto) -> None:
    for entry in model.opset_import:
        if entry.domain == DOMAIN and entry.version > DOMAIN_VERSION:
            raise ValueError(
                f"the model has version {entry.version} of {DOMAIN}, and this raggedrnn reads up "
                f"to {DOMAIN_VERSION}: upgrade it"
            )


def recurrent_nodes(loaded: Loaded, *, use_defaults: bool) -> list[RecurrentNode]:
    """A node without a name of its own is told apart by its number: "#0". GRU nodes count first."""
    check_domain(loaded.model)
    nodes = [
        RecurrentNode("", node, scope)
        for node, scope in loaded.scope(use_defaults=use_defaults).walk()
        if (node.op_type in KINDS and node.domain in (*STANDARD_DOMAINS, DOMAIN))
        or quantized.is_quantized_lstm(node)
    ]

    def is_later(each: RecurrentNode) -> bool:
        return each.node.op_type != "GRU" or each.was_a_loop

    nodes.sort(key=is_later)
    uses = Counter(each.node.name for each in nodes)
    uses_by_grus = Counter(each.node.name for each in nodes if not is_later(each))

    def name_of(each: RecurrentNode, number: int) -> str:
        name = each.node.name
        is_unique = (uses if is_later(each) else uses_by_grus)[name] == 1
        return str(name) if name and is_unique else f"{name}#{number}"

    names = distinct(
        [name_of(each, i) for i, each in enumerate(nodes)], [e.node.name for e in nodes]
    )
    return [replace(each, name=name) for each, name in zip(nodes, names, strict=True)]


def make_standard(model: onnx.ModelProto, nodes: list[RecurrentNode]) -> None:
    """Turns the quantized ones among these nodes into the LSTMs that they stand for."""
    if not (nodes := [each for each in nodes if each.is_quantized]):
        return
    names, freed = fresh_names(model), set[str]()
    stored: dict[Hashable, list[str]] = {}
    for each in nodes:
        if (key := (each.scope, each.identity)) not in stored:
            weights = each.weights()
            stored[key] = [next(names), next(names)]
            for role, name in zip("WR", stored[key], strict=True):
                each.scope.graph.node.insert(0, constant_node(name, weights[role]))
        freed.update(each.weight_names.values())
        each.node.input[:] = [each.node.input[0], *stored[key], *each.node.input[3:8]]
        each.node.domain, each.node.op_type = "", "LSTM"
    prune(model, freed)


def survey(loaded: Loaded, *, may_be_empty: bool = False) -> tuple[list[Found], list[LeftLoop]]:
    """The recurrent nodes, and the loops that did not prove to be such. Others become nodes."""
    loops = replace_loops(loaded)

    def found(alone: RecurrentNode, in_model: RecurrentNode) -> Found:
        details = (alone.caveats, in_model.reason_to_leave, alone.was_a_loop)
        return Found(
            alone.name,
            alone.kind,
            lambda: [alone.layer()],
            *details,
            precision=alone.default_precision,
        )

    both_ways = (recurrent_nodes(loaded, use_defaults=each) for each in (True, False))
    nodes = list(map(found, *both_ways))
    if not (nodes or loops or may_be_empty):
        raise ValueError(NONE_FOUND)
    return nodes, loops
