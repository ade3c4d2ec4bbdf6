"""Keras's GRU, GRUCell and Bidirectional, from a layer or from its weights."""

import inspect
import warnings
from collections.abc import Sequence
from typing import Any

from raggedrnn import _arrays
from raggedrnn._arrays import Tensor
from raggedrnn._cell import GruCell, Layer

_PACKAGES = ("keras", "tf_keras", "tensorflow")
# What a subclass could change a layer's result through.
_COMPUTING_METHODS = ("__call__", "call", "inner_loop", "get_initial_state")


def layer_of(source: Any, reset: str | None, activation: str | None, bidirectional: bool) -> Layer:
    if isinstance(source, list | tuple):
        return _from_weights(source, reset, activation or "tanh", bidirectional)
    if reset is not None or activation is not None:
        raise ValueError("reset and activation: expected only with weights; a layer has its own")
    if not hasattr(source, "forward_layer"):
        cell = _from_layer(source)
        return Layer(backward=cell) if getattr(source, "go_backwards", False) else Layer(cell)
    _check_is_plain(source)
    if source.merge_mode != "concat":
        raise ValueError(f"merge_mode: expected 'concat', got {source.merge_mode!r}")
    if source.forward_layer.go_backwards:
        raise ValueError("go_backwards: expected False in the forward layer of a Bidirectional")
    return Layer(_from_layer(source.forward_layer), _from_layer(source.backward_layer))


def _from_layer(layer: Any) -> GruCell:
    cell = getattr(layer, "cell", layer)
    # By name, since Keras 2 and 3 are different packages.
    if not any(c.__name__ == "GRUCell" and _is_from_keras(c) for c in type(cell).__mro__):
        raise TypeError(
            "source: expected a Keras GRU, GRUCell or Bidirectional, or a list of its weights, "
            f"got {type(layer).__name__}"
        )
    _check_is_plain(layer)
    _check_is_plain(cell)
    config = cell.get_config()
    if (gates := config["recurrent_activation"]) != "sigmoid":
        raise ValueError(f"recurrent_activation: expected 'sigmoid', got {gates!r}")
    if not cell.weights:
        raise ValueError(f"the layer {layer.name!r} has no weights yet: build it or load them")
    reset = "after" if config["reset_after"] else "before"
    return _cell(cell.get_weights(), reset, config["activation"])


def _is_from_keras(thing: object) -> bool:
    return getattr(thing, "__module__", "").partition(".")[0] in _PACKAGES


def _check_is_plain(layer: Any) -> None:
    methods = {name: getattr(layer, name) for name in _COMPUTING_METHODS if hasattr(layer, name)}
    extras = [f"its own {n}" for n, f in methods.items() if not _is_from_keras(inspect.unwrap(f))]
    if getattr(layer, "_forward_hooks", None) or getattr(layer, "_forward_pre_hooks", None):
        extras.append("forward hooks")
    if extras:
        raise ValueError(
            f"the {type(layer).__name__} has {extras[0]}, which may change its result: "
            "to import just its weights, pass its get_weights()"
        )
    if getattr(layer, "stateful", False):
        warnings.warn(
            f"{layer.name} is stateful, and here each call starts from zeros: use stream(), or "
            "keep the state and pass it as state=",
            stacklevel=5,
        )


def _from_weights(
    weights: Sequence[Tensor], reset: str | None, activation: str, bidirectional: bool
) -> Layer:
    if len(weights) in (2, 3) and not bidirectional:
        return Layer(_cell(weights, reset, activation))
    if len(weights) not in (4, 6):
        raise ValueError(
            f"source: expected 2 or 3 arrays, or 4 or 6 for a Bidirectional, got {len(weights)}"
        )
    half = len(weights) // 2
    first, second = (_cell(part, reset, activation) for part in (weights[:half], weights[half:]))
    if len(second.input_weights) == len(first.recurrent_weights) and not bidirectional:
        raise ValueError(
            "source: these could be the weights of two stacked layers; import such layers one by "
            "one, or pass bidirectional=True if they are a Bidirectional's"
        )
    return Layer(first, second)


def _cell(weights: Sequence[Tensor], reset: Any, activation: Any) -> GruCell:
    """The bias is [3H] with the reset before the product, and [2, 3H] with it after."""
    kernel, recurrent_kernel, *biases = weights
    if biases:
        bias = _arrays.weight_array("bias", biases[0])
        implied = "after" if bias.ndim == 2 and len(bias) == 2 else "before"
        if reset not in (None, implied):
            raise ValueError(
                f"reset: expected {implied!r} for a bias of shape {list(bias.shape)}, got {reset!r}"
            )
        reset, biases = implied, list(bias) if implied == "after" else [bias]
    elif reset is None:
        raise ValueError("reset: expected 'after' or 'before', since there is no bias to tell by")
    return GruCell(kernel, recurrent_kernel, *biases, reset=reset, activation=activation)
