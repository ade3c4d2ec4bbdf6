"""Keras's GRU, GRUCell and Bidirectional, from a layer or from its weights."""

from collections.abc import Sequence
from typing import Any

from raggedrnn import _arrays
from raggedrnn._arrays import Tensor
from raggedrnn._cell import GruCell, Layer


def layer_of(source: Any, reset: str | None, activation: str | None) -> Layer:
    if isinstance(source, list | tuple):
        return _from_weights(source, reset, activation or "tanh")
    if reset is not None or activation is not None:
        raise ValueError("reset and activation: expected only with weights; a layer has its own")
    if not hasattr(source, "forward_layer"):
        cell = _from_layer(source)
        return Layer(backward=cell) if getattr(source, "go_backwards", False) else Layer(cell)
    if source.merge_mode != "concat":
        raise ValueError(f"merge_mode: expected 'concat', got {source.merge_mode!r}")
    if source.forward_layer.go_backwards:
        raise ValueError("go_backwards: expected False in the forward layer of a Bidirectional")
    return Layer(_from_layer(source.forward_layer), _from_layer(source.backward_layer))


def _from_layer(layer: Any) -> GruCell:
    cell = getattr(layer, "cell", layer)
    # By name, since Keras 2 and 3 are different packages. A subclass may compute anything.
    if type(cell).__name__ != "GRUCell" or "keras" not in type(cell).__module__:
        raise TypeError(
            "source: expected a Keras GRU, GRUCell or Bidirectional, or a list of its weights, "
            f"got {type(layer).__name__}"
        )
    config = cell.get_config()
    if (gates := config["recurrent_activation"]) != "sigmoid":
        raise ValueError(f"recurrent_activation: expected 'sigmoid', got {gates!r}")
    if not cell.weights:
        raise ValueError(f"the layer {layer.name!r} has no weights yet: build it or load them")
    reset = "after" if config["reset_after"] else "before"
    return _cell(cell.get_weights(), reset, config["activation"])


def _from_weights(weights: Sequence[Tensor], reset: str | None, activation: str) -> Layer:
    if len(weights) in (2, 3):
        return Layer(_cell(weights, reset, activation))
    if len(weights) in (4, 6):
        half = len(weights) // 2
        return Layer(*(_cell(part, reset, activation) for part in (weights[:half], weights[half:])))
    raise ValueError(
        f"source: expected 2 or 3 arrays, or 4 or 6 for a Bidirectional, got {len(weights)}"
    )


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
