"""The attributes and weights of an ONNX GRU, LSTM or RNN node, as cells."""

from typing import Any

import numpy as np

from raggedrnn import _arrays, _layouts
from raggedrnn._arrays import Array
from raggedrnn._cell import Cell, GruCell, HardSigmoid, Layer, LstmCell, check_widths

KINDS = {kind._KIND: kind for kind in _layouts.ONNX}  # By the name of the operator.

_DIRECTIONS = {
    "forward": ["forward"],
    "reverse": ["backward"],
    "bidirectional": ["forward", "backward"],
}
_USUAL_ACTIVATIONS = {
    "GRU": [b"Sigmoid", b"Tanh"],
    "LSTM": [b"Sigmoid", b"Tanh", b"Tanh"],
    "RNN": [b"Tanh"],
}


def layer_of(kind: type[Cell], attributes: dict[str, Any], weights: dict[str, Array]) -> Layer:
    """Raises ValueError with the reason if we cannot compute the node exactly."""
    if "clip" in attributes and kind is not LstmCell:
        raise ValueError("clip is not supported")
    direction = attributes.get("direction", b"forward").decode()
    if direction not in _DIRECTIONS:
        raise ValueError(f"the direction {direction!r} is unknown")
    directions = _DIRECTIONS[direction]
    activations = _activations(kind, attributes, len(directions))
    _check_shapes(kind, weights, len(directions), attributes.get("hidden_size"))

    def cell(d: int, direction: str) -> Any:
        def ours(role: str, array: Array, places: Any = _layouts.ONNX[kind]) -> Array:
            array = _layouts.to_ours(role, _arrays.weight_array(role, array), places)
            if kind is LstmCell and attributes.get("input_forget"):
                i, f = np.split(array, len(places), axis=-1)[:2]
                f[...] = -i  # Both kinds of gate activation have s(-a) = 1 - s(a).
            return array

        options = activations[d]
        # Our own operator, in converted files, names its activations like this.
        side = direction.replace("backward", "reverse")
        if own := attributes.get(f"{side}_activation"):
            gates, _, options["activation"] = own.decode().rpartition(",")
            if gates == "hard_sigmoid":
                options["gate_activation"] = HardSigmoid(attributes[f"{side}_slope"])
        if kind is GruCell:
            options["reset"] = "after" if attributes.get("linear_before_reset") else "before"
        if "clip" in attributes:
            options["clip"] = attributes["clip"]
        if "P" in weights:
            options["peepholes"] = ours("P", weights["P"][d], _layouts.ONNX_PEEPHOLES)
        biases = [ours("B", b) for b in np.split(weights["B"][d], 2)] if "B" in weights else []
        w, r = ours("W", weights["W"][d]), ours("R", weights["R"][d])
        return _layouts.cell_of(kind, w, r, biases, **options)

    return Layer(**{direction: cell(d, direction) for d, direction in enumerate(directions)})


def _activations(kind: type[Cell], attributes: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """The cell's options for each of `count` directions."""
    usual = _USUAL_ACTIVATIONS[kind._KIND]
    names = [name.decode() for name in attributes.get("activations", usual * count)]
    if len(usual) == 1:
        names = names[:count]  # The standard's own default for an RNN lists two, even one way.
    if len(names) != len(usual) * count:
        raise ValueError(f"activations: expected {len(usual) * count}, got {names}")
    # Only a function that has these parameters takes the next value.
    alphas, betas = (iter(attributes.get(f"activation_{p}", [])) for p in ("alpha", "beta"))

    def gates(name: str) -> Any:
        if name.lower() == "hardsigmoid":
            slope, offset = next(alphas, 0.2), next(betas, 0.5)
            if offset != 0.5:
                raise ValueError(f"the gate activation {name} needs a beta of 0.5, got {offset}")
            return HardSigmoid(slope)
        if name.lower() != "sigmoid":
            raise ValueError(f"the gate activation {name} is not supported")
        return "sigmoid"

    def function(name: str) -> str:
        if (
            name.lower() == "affine"
            and len(usual) > 1
            and (next(alphas, 0), next(betas, 0)) == (1, 0)
        ):
            return "linear"
        if name.lower() not in ("tanh", "relu"):
            raise ValueError(f"the candidate activation {name} is not supported")
        return name.lower()

    options = []
    for first in range(0, len(names), len(usual)):
        own = names[first : first + len(usual)]
        gate = {"gate_activation": gates(own.pop(0))} if len(usual) > 1 else {}
        if len(functions := set(map(function, own))) > 1:
            raise ValueError(f"activations: expected one function for g and c, got {own}")
        options.append(gate | {"activation": functions.pop()})
    return options


def _check_shapes(
    kind: type[Cell], weights: dict[str, Array], directions: int, hidden: int | None
) -> None:
    for role in ("W", "R"):
        if weights[role].ndim != 3:
            raise ValueError(f"{role}: expected 3 dimensions, got {list(weights[role].shape)}")
    hidden = weights["R"].shape[2] if hidden is None else hidden
    columns = kind._GATES * hidden
    check_widths("W", (weights["W"].shape[2], columns), kind._GATES)
    shapes = {
        "W": [directions, columns, weights["W"].shape[2]],
        "R": [directions, columns, hidden],
        "B": [directions, 2 * columns],
        "P": [directions, 3 * hidden],
    }
    for role, value in weights.items():
        if list(value.shape) != shapes[role]:
            raise ValueError(f"{role}: expected shape {shapes[role]}, got {list(value.shape)}")
