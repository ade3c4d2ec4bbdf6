"""Follows the inputs of a saved operator back to where they come from."""

import numpy as np

from raggedrnn import _arrays
from raggedrnn._arrays import Array
from raggedrnn._paddle.program import Operator, Value
from raggedrnn._paddle.saved_model import SavedModel

_PRODUCTS = ("fc", "matmul", "matmul_v2", "mul")
_SUMS = ("add", "elementwise_add")
_RESHAPES = ("reshape", "reshape2")
# These make their output of the elements of their first input.
_MOVES = (*_RESHAPES, "assign", "cast", "full_with_tensor", "slice", "transpose", "transpose2")
_FILLS = ("fill_any_like", "fill_constant", "full")  # The starts of their names.


def constants(model: SavedModel, operator: Operator, slot: str) -> list[Array]:
    arrays = []
    for value in operator.inputs.get(slot, []):
        if (parameter := _parameter_behind(value)) is None:
            raise ValueError(f"the {slot} of the {operator.type} is computed, and is no parameter")
        arrays.append(model.parameter(parameter).reshape(value.shape))
    return arrays


def constant(model: SavedModel, operator: Operator, slot: str) -> Array:
    if len(arrays := constants(model, operator, slot)) != 1:
        raise ValueError(f"the {operator.type} has {len(arrays)} of {slot}, and not one")
    return arrays[0]


def product_behind(model: SavedModel, value: Value | None, width: int) -> tuple[Array, list[Array]]:
    """The W [C, width] and the biases [width] for which these rows are x W plus each bias."""
    biases = []
    while (
        (maker := value.maker if value else None)
        and value
        and value.shape[-1:] in ([width], [-1], [])
    ):
        if _is_set(maker, "activation_type", "fuse_activation", "enable_int8"):
            raise ValueError(f"the {maker.type} before it is quantized, or has an activation")
        if maker.type in _SUMS and maker.attributes.get("axis") != 0:
            other, bias = "YX" if _parameter_behind(maker.input("X")) else "XY"
            biases.append(constant(model, maker, bias))
            value = maker.input(other)
        elif maker.type in _RESHAPES:
            value = maker.input("X")
        else:
            break
    if maker and maker.type in _PRODUCTS and not _is_set(maker, "transpose_x", "trans_x"):
        w, biases = _weights_of(model, maker), biases + constants(model, maker, "Bias")
        if w.shape[1:] == (width,) and all(b.shape in [(width,), (1, width)] for b in biases):
            return w, [b.ravel() for b in biases]
    origin = f"the operator {maker.type}" if maker else "outside"
    raise ValueError(f"its input comes from {origin}, and not from one plain product and its bias")


def is_zero_or_fed(value: Value | None) -> bool:
    while value and value.maker and value.maker.type in _MOVES:
        value = value.maker.input("X")
    if not value or not (maker := value.maker):
        return not (value and value.is_parameter)
    if maker.type == "full_like":
        return is_zero_or_fed(maker.input("Y"))
    is_zero = maker.attributes.get("value") == 0 and not maker.input("ValueTensor")
    return maker.type in ("data", "feed") or (maker.type.startswith(_FILLS) and is_zero)


def _weights_of(model: SavedModel, product: Operator) -> Array:
    w = _arrays.weight_array("W", constant(model, product, "W" if product.type == "fc" else "Y"))
    if _is_set(product, "padding_weights"):  # Paddle's fusion adds four rows and four columns.
        w = w[:-4, :-4]
    if _is_set(product, "transpose_y", "trans_y"):
        w = w.T
    return w * np.float32(product.attributes.get("alpha", 1))


def _is_set(operator: Operator, *names: str) -> bool:
    return any(map(operator.attributes.get, names))


def _parameter_behind(value: Value | None) -> Value | None:
    while value and value.maker and value.maker.type in _RESHAPES:
        value = value.maker.input("X")
    return value if value and value.is_parameter else None
