"""Keras's recurrent layers, from a layer or from its weights."""

import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from raggedrnn import _arrays, _layouts
from raggedrnn._arrays import Array, Tensor
from raggedrnn._cell import Cell, ElmanCell, GruCell, HardSigmoid, Layer, LstmCell
from raggedrnn._found import home_of
from raggedrnn._warnings import warn

_PACKAGES = ("keras", "tf_keras", "tensorflow")
# What a subclass could change a layer's result through.
_COMPUTING_METHODS = ("__call__", "call", "inner_loop", "get_initial_state")
_KINDS: dict[str, type[Cell]] = {
    "GRUCell": GruCell,
    "LSTMCell": LstmCell,
    "SimpleRNNCell": ElmanCell,
}
_ACTIVATIONS: dict[Any, Callable[[Array], Array]] = {
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "linear": lambda x: x,
}
_GATES: dict[Any, Callable[[Array], Array]] = {
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    HardSigmoid(0.2): lambda x: np.clip(x / 5 + 0.5, 0, 1),
    HardSigmoid(1 / 6): lambda x: np.clip(x / 6 + 0.5, 0, 1),
}
_SAMPLES = np.array([[-1000, -7, -2.75, -1, -0.25, 0, 0.5, 2, 2.75, 7, 1000]], np.float32)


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
    _warn_unless_plain(source)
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
    if own := _own_methods(cell):
        raise ValueError(
            f"the {type(cell).__name__} has its own {own[0]}, which may change its result: "
            "to import just its weights, pass its get_weights()"
        )
    for part in {id(each): each for each in (layer, cell)}.values():
        _warn_unless_plain(part)
    options: dict[str, Any] = {
        "activation": _meaning_of("activation", cell.activation, _ACTIVATIONS)
    }
    if hasattr(cell, "recurrent_activation"):
        gates = _meaning_of("recurrent_activation", cell.recurrent_activation, _GATES)
        options["gate_activation"] = gates
    if kind is GruCell:
        options["reset"] = "after" if cell.reset_after else "before"
    if not cell.weights:
        raise ValueError(f"the layer {layer.name!r} has no weights yet: build it or load them")
    return _cell(cell.get_weights(), kind, options)


def _meaning_of(role: str, function: Any, formulas: dict[Any, Callable[[Array], Array]]) -> Any:
    """Ours for one of Keras's own functions, by its values: hard_sigmoid has had two slopes, and
    both are still about. Samples prove nothing of a user's function, so that is refused."""
    name = getattr(function, "__name__", type(function).__name__)
    is_keras = home_of(function).partition(".")[0] in _PACKAGES
    if is_keras and inspect.isroutine(function):
        values = _values_of(function)
        for meaning, formula in formulas.items():
            if values.shape == _SAMPLES.shape and np.allclose(
                values, formula(_SAMPLES), 1e-5, 1e-5
            ):
                return meaning
    usual = (
        "'tanh', 'relu' or 'linear'" if formulas is _ACTIVATIONS else "'sigmoid' or 'hard_sigmoid'"
    )
    raise ValueError(f"{role}: expected {usual}, got {name if is_keras else f'a custom {name}'!r}")


def _values_of(function: Any) -> Array:
    result = function(_SAMPLES.copy())
    if hasattr(result, "graph") and not hasattr(result, "numpy"):  # TensorFlow, when not eager.
        result = sys.modules["tensorflow"].compat.v1.Session(graph=result.graph).run(result)
    return np.asarray(result.cpu() if _arrays.is_torch(result) else result)


def _is_from_keras(thing: object) -> bool:
    return getattr(thing, "__module__", "").partition(".")[0] in _PACKAGES


def _own_methods(layer: Any) -> list[str]:
    methods = {name: getattr(layer, name) for name in _COMPUTING_METHODS if hasattr(layer, name)}
    return [name for name, method in methods.items() if not _is_from_keras(inspect.unwrap(method))]


def _warn_unless_plain(layer: Any) -> None:
    extras = [f"its own {name}" for name in _own_methods(layer)]
    if getattr(layer, "_forward_hooks", None) or getattr(layer, "_forward_pre_hooks", None):
        extras.append("forward hooks")
    if extras:
        warn(
            f"the {type(layer).__name__} has {extras[0]}, which is left out and may change its "
            "result: if its weights are all that you want, pass its get_weights()"
        )
    if getattr(layer, "stateful", False):
        warn(
            f"{layer.name} is stateful, and here each call starts from zeros: use stream(), or "
            "keep the state and pass it as state="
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
        warn(
            "these weights are read as a Bidirectional's, but could be those of two stacked "
            "layers: import such layers one by one, or pass bidirectional=True"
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
