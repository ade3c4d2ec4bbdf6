"""ONNX's GRU nodes."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from raggedrnn._arrays import Array
from raggedrnn._cell import GruCell, Layer
from raggedrnn._importers import Found, onnx_file, onnx_graph
from raggedrnn._importers.onnx_graph import Scope, onnx
from raggedrnn._model import Model

# The operator set of converted models, which docs/onnx.md specifies.
DOMAIN = "ai.raggedrnn"
DOMAIN_VERSION = 1

_DIRECTIONS = {
    "forward": ["forward"],
    "reverse": ["backward"],
    "bidirectional": ["forward", "backward"],
}
_INPUTS = ("X", "W", "R", "B", "sequence_lens", "initial_h")

NO_GRU = (
    "the model has no GRU node; if it was trained with one, its exporter broke the GRU into "
    "primitive operators"
)


@dataclass(frozen=True)
class GruNode:
    name: str
    node: onnx.NodeProto
    scope: Scope

    @property
    def attributes(self) -> dict[str, Any]:
        return {a.name: onnx.helper.get_attribute_value(a) for a in self.node.attribute}

    @property
    def inputs(self) -> dict[str, str]:
        """The names of the inputs that are present, by the standard's names for them."""
        return {role: name for role, name in zip(_INPUTS, self.node.input, strict=False) if name}

    def weights(self) -> dict[str, Array]:
        """W, R and, if there is one, B."""
        weights = {}
        for role in ("W", "R", "B") if "B" in self.inputs else ("W", "R"):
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
            return self._layer(self.attributes)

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
        state, lengths = self.inputs.get("initial_h"), self.inputs.get("sequence_lens")
        with onnx_graph.malformed_as("the node's inputs are malformed"):
            if state and not self.scope.is_zero_or_fed(state, self.inputs.get("X", "")):
                kind = "computed" if self.scope.constant(state) is None else "constant"
                caveats["state"] = (
                    f"has a {kind} initial_h, such as a learned state, and here starts from zeros"
                )
            if lengths and self.scope.has_constant_part(lengths):
                caveats["lengths"] = "has a constant sequence_lens"
        return caveats

    def _layer(self, attributes: dict[str, Any]) -> Layer:
        if "clip" in attributes:
            raise ValueError("clip is not supported")
        direction = attributes.get("direction", b"forward").decode()
        if direction not in _DIRECTIONS:
            raise ValueError(f"the direction {direction!r} is unknown")
        directions = _DIRECTIONS[direction]
        activations = _candidate_activations(attributes, len(directions))
        if self.node.domain == DOMAIN:
            names = (f"{d.replace('backward', 'reverse')}_activation" for d in directions)
            activations = [attributes.get(name, b"tanh").decode() for name in names]
        weights = self.weights()
        _check_shapes(weights, len(directions), attributes.get("hidden_size"))
        reset: Any = "after" if attributes.get("linear_before_reset") else "before"

        def cell(d: int) -> GruCell:
            biases = np.split(weights["B"][d], 2) if "B" in weights else []
            w, r = weights["W"][d].T, weights["R"][d].T
            return GruCell(w, r, *biases, reset=reset, activation=activations[d])

        return Layer(**{name: cell(d) for d, name in enumerate(directions)})


def gru_nodes(model: onnx.ModelProto, *, use_defaults: bool) -> list[GruNode]:
    """A node without a name of its own is told apart by its number among the GRUs: "#0"."""
    nodes = [
        (node, scope)
        for node, scope in Scope(model, model.graph, use_defaults=use_defaults).walk()
        if node.op_type == "GRU" and node.domain in (*onnx_graph.STANDARD_DOMAINS, DOMAIN)
    ]
    uses = Counter(node.name for node, _ in nodes)
    return [
        GruNode(
            str(node.name) if node.name and uses[node.name] == 1 else f"{node.name}#{i}",
            node,
            scope,
        )
        for i, (node, scope) in enumerate(nodes)
    ]


def find(source: onnx_file.Source) -> list[Found]:
    model = onnx_file.load(source)

    def found(alone: GruNode, in_model: GruNode) -> Found:
        return Found(alone.name, lambda: [alone.layer()], alone.caveats, in_model.reason_to_leave)

    nodes = gru_nodes(model, use_defaults=True)
    if not nodes:
        raise ValueError(NO_GRU)
    return list(map(found, nodes, gru_nodes(model, use_defaults=False)))


def _candidate_activations(attributes: dict[str, Any], directions: int) -> list[Any]:
    names = [n.decode() for n in attributes.get("activations", [b"Sigmoid", b"Tanh"] * directions)]
    if len(names) != 2 * directions:
        raise ValueError(f"activations: expected {2 * directions}, got {names}")
    for name, allowed in zip(names, [["sigmoid"], ["tanh", "relu"]] * directions, strict=True):
        if name.lower() not in allowed:
            role = "gate" if "sigmoid" in allowed else "candidate"
            raise ValueError(f"the {role} activation {name} is not supported")
    return [name.lower() for name in names[1::2]]


def _check_shapes(weights: dict[str, Array], directions: int, hidden: int | None) -> None:
    for role in ("W", "R"):
        if weights[role].ndim != 3:
            raise ValueError(f"{role}: expected 3 dimensions, got {list(weights[role].shape)}")
    hidden = weights["R"].shape[2] if hidden is None else hidden
    shapes = {
        "W": [directions, 3 * hidden, weights["W"].shape[2]],
        "R": [directions, 3 * hidden, hidden],
        "B": [directions, 6 * hidden],
    }
    for role, value in weights.items():
        if list(value.shape) != shapes[role]:
            raise ValueError(f"{role}: expected shape {shapes[role]}, got {list(value.shape)}")
