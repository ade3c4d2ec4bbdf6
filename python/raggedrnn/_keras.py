"""Keras's recurrent layers, from a layer or from its weights."""

import inspect
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from raggedrnn import _arrays, _layouts
from raggedrnn._arrays import Tensor
from raggedrnn._cell import Cell, ElmanCell, GateActivation, GruCell, HardSigmoid, Layer, LstmCell

_PACKAGES = ("keras", "tf_keras", "tensorflow")
# What a subclass could change a layer's result through.
_COMPUTING_METHODS = ("__call__", "call", "inner_loop", "get_initial_state")
_KINDS: dict[str, type[Cell]] = {
    "GRUCell": GruCell,
    "LSTMCell": LstmCell,
    "SimpleRNNCell": ElmanCell,
}


def layer_of(source: Any, kind: type[Cell], options: dict[str, Any], bidirectional: bool) -> Layer:
    """`options` are a cell's, for a list of weights."""
    if isinstance(source, list | tuple):
        return _from_weights(source, kind, options, bidirectional)
    if options:
        raise ValueError(
            f"{' and '.join(options)}: expected only with weights; a layer has its own"
        )
    if not hasattr(source, "forward_layer"):
        cell = _from_layer(source, kind)
        return Layer(backward=cell) if getattr(source, "go_backwards", False) else Layer(cell)
    _check_is_plain(source)
    if source.merge_mode != "concat":
        raise ValueError(f"merge_mode: expected 'concat', got {source.merge_mode!r}")
    if source.forward_layer.go_backwards:
        raise ValueError("go_backwards: expected False in the forward layer of a Bidirectional")
    return Layer(_from_layer(source.forward_layer, kind), _from_layer(source.backward_layer, kind))


def _from_layer(layer: Any, wanted: type[Cell]) -> Any:
    cell = getattr(layer, "cell", layer)
    # By name, since Keras 2 and 3 are different packages.
    base = next((c for c in type(cell).__mro__ if c.__name__ in _KINDS and _is_from_keras(c)), None)
    if base is None or not issubclass(kind := _KINDS[base.__name__], wanted):
        name = getattr(wanted, "_KIND", "GRU, LSTM or SimpleRNN")
        raise TypeError(
            f"source: expected a Keras {name}, its cell or a Bidirectional, or a list of its "
            f"weights, got {type(layer).__name__}"
        )
    _check_is_plain(layer)
    _check_is_plain(cell)
    options: dict[str, Any] = {"activation": _name_of(cell.activation)}
    if hasattr(cell, "recurrent_activation"):
        options["gate_activation"] = _gates(_name_of(cell.recurrent_activation), base)
    if kind is GruCell:
        options["reset"] = "after" if cell.reset_after else "before"
    if not cell.weights:
        raise ValueError(f"the layer {layer.name!r} has no weights yet: build it or load them")
    return _cell(cell.get_weights(), kind, options)


def _name_of(function: Any) -> str:
    """A user's function is never taken for Keras's of the same name."""
    name = getattr(function, "__name__", type(function).__name__)
    return name if _is_from_keras(function) else f"a custom {name}"


def _gates(name: str, keras_class: type) -> GateActivation:
    if name == "sigmoid":
        return "sigmoid"
    if name != "hard_sigmoid":
        raise ValueError(
            f"recurrent_activation: expected 'sigmoid' or 'hard_sigmoid', got {name!r}"
        )
    # Keras 3 changed the slope, and kept the name. TensorFlow's own copies are all Keras 2.
    version = getattr(sys.modules[keras_class.__module__.partition(".")[0]], "__version__", "2")
    return HardSigmoid(1 / 6 if int(version.partition(".")[0]) >= 3 else 0.2)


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
    weights: Sequence[Tensor], kind: type[Cell], options: dict[str, Any], bidirectional: bool
) -> Layer:
    if len(weights) not in ((4, 6) if bidirectional else (2, 3, 4, 6)):
        raise ValueError(
            f"source: expected 2 or 3 arrays, or 4 or 6 for a Bidirectional, got {len(weights)}"
        )
    if kind is Cell:
        shape = _arrays.as_numpy("recurrent_kernel", weights[1]).shape
        kind = (_layouts.kind_with(*shape[::-1]) if len(shape) == 2 else None) or GruCell
    for name in options.keys() - inspect.signature(kind).parameters.keys():
        raise ValueError(f"{name}: expected none, since these are the weights of an {kind._KIND}")
    if len(weights) < 4:
        return Layer(_cell(weights, kind, options))
    half = len(weights) // 2
    first, second = (_cell(part, kind, options) for part in (weights[:half], weights[half:]))
    if len(second.input_weights) == len(first.recurrent_weights) and not bidirectional:
        raise ValueError(
            "source: these could be the weights of two stacked layers; import such layers one by "
            "one, or pass bidirectional=True if they are a Bidirectional's"
        )
    return Layer(first, second)


def _cell(weights: Sequence[Tensor], kind: Any, options: dict[str, Any]) -> Any:
    """A GRU's bias is [3H] with the reset before the product, and [2, 3H] with it after."""
    kernel, recurrent_kernel, *biases = weights
    if kind is not GruCell:
        return kind(*weights, **options)
    reset = options.get("reset")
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
    options = {**options, "reset": reset}
    return GruCell(kernel, recurrent_kernel, *biases, **options)
