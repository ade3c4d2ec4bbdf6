"""ONNX's GRU, LSTM and RNN nodes."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from raggedrnn import _layouts
from raggedrnn._arrays import Array
from raggedrnn._cell import Cell, GruCell, Layer, cells_of
from raggedrnn._importers import Found, onnx_cells, onnx_file, onnx_graph
from raggedrnn._importers.onnx_graph import Scope, onnx
from raggedrnn._model import Model

# The operator set of converted models, which docs/onnx.md specifies.
DOMAIN = "ai.raggedrnn"
DOMAIN_VERSION = 1

_KINDS = {kind._KIND: kind for kind in _layouts.ONNX}
_INPUTS = ("X", "W", "R", "B", "sequence_lens", "initial_h", "initial_c", "P")

NO_GRU = (
    "the model has no GRU node; if it was trained with one, its exporter broke that into "
    "primitive operators"
)


@dataclass(frozen=True)
class RecurrentNode:
    name: str
    node: onnx.NodeProto
    scope: Scope

    @property
    def kind(self) -> type[Cell]:
        return _KINDS[self.node.op_type]

    @property
    def attributes(self) -> dict[str, Any]:
        return {a.name: onnx.helper.get_attribute_value(a) for a in self.node.attribute}

    @property
    def inputs(self) -> dict[str, str]:
        """The names of the inputs that are present, by the standard's names for them."""
        return {role: name for role, name in zip(_INPUTS, self.node.input, strict=False) if name}

    def weights(self) -> dict[str, Array]:
        """W and R, and B and P if it has them."""
        weights = {}
        for role in ["W", "R", *(role for role in ("B", "P") if role in self.inputs)]:
            value = self.scope.constant(self.inputs.get(role, ""))
            if value is None and self.scope.is_replaceable(self.inputs.get(role, "")):
                raise ValueError(
                    f"{role} is not a constant, since its initializer is also an input of the "
                    "graph: remove that input, or export with keep_initializers_as_inputs=False"
                )
            if value is None:
                raise ValueError(f"{role} is not a constant: store it in the model as one")
            weights[role] = value
        return weights

    def layer(self) -> Layer:
        """Raises ValueError with the reason if we cannot compute this node exactly."""
        with onnx_graph.malformed_as("the node is malformed"):
            return onnx_cells.layer_of(self.kind, self.attributes, self.weights())

    def reason_to_leave(self, precision: str = "f32") -> str:
        """Why ONNX Runtime must run this node itself, or "" if our plug-in can."""
        try:
            Model([layer := self.layer()], precision)
        except (TypeError, ValueError) as error:
            return str(error)
        for cell in cells_of(layer):
            if cell.activation == "linear" or cell.gate_activation != "sigmoid":
                return "the plug-in has no HardSigmoid or Affine; Gru.from_onnx has"
        if (dtype := self.weights()["W"].dtype) != np.float32:
            return f"its type is {dtype}, not float32"
        return ""

    def caveats(self) -> dict[str, str]:
        caveats = {}
        lengths = self.inputs.get("sequence_lens")
        with onnx_graph.malformed_as("the node's inputs are malformed"):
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


def recurrent_nodes(model: onnx.ModelProto, *, use_defaults: bool) -> list[RecurrentNode]:
    """A node without a name of its own is told apart by its number: "#0". GRUs count first."""
    nodes = [
        (node, scope)
        for node, scope in Scope(model, model.graph, use_defaults=use_defaults).walk()
        if node.op_type in _KINDS and node.domain in (*onnx_graph.STANDARD_DOMAINS, DOMAIN)
    ]
    nodes.sort(key=lambda each: each[0].op_type != "GRU")
    uses = Counter(node.name for node, _ in nodes)
    uses_by_grus = Counter(node.name for node, _ in nodes if node.op_type == "GRU")

    def name_of(node: onnx.NodeProto, number: int) -> str:
        is_unique = (uses_by_grus if node.op_type == "GRU" else uses)[node.name] == 1
        return str(node.name) if node.name and is_unique else f"{node.name}#{number}"

    return [RecurrentNode(name_of(node, i), node, scope) for i, (node, scope) in enumerate(nodes)]


def gru_nodes(model: onnx.ModelProto, *, use_defaults: bool) -> list[RecurrentNode]:
    return [n for n in recurrent_nodes(model, use_defaults=use_defaults) if n.kind is GruCell]


def find(source: onnx_file.Source) -> list[Found]:
    model = onnx_file.load(source)

    def found(alone: RecurrentNode, in_model: RecurrentNode) -> Found:
        reason = in_model.reason_to_leave if alone.kind is GruCell else str
        return Found(alone.name, alone.kind, lambda: [alone.layer()], alone.caveats, reason)

    nodes = recurrent_nodes(model, use_defaults=True)
    if not nodes:
        raise ValueError(NO_GRU.replace("GRU node", "GRU node, and no LSTM or RNN"))
    return list(map(found, nodes, recurrent_nodes(model, use_defaults=False)))
