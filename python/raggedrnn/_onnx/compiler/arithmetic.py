"""The operators that work element by element."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from raggedrnn._arrays import F32
from raggedrnn._graph import BOOL, Computed, Value, apply, check_size, with_type
from raggedrnn._onnx.compiler.operators import operator
from raggedrnn._onnx.graph import onnx


def _of_all(function: Any) -> Callable[..., Value]:
    def combine(*operands: Value) -> Value:
        check_size(*np.broadcast_shapes(*(each.shape for each in operands)))
        return functools.reduce(function, operands)

    return combine


def _of_one(function: Any) -> Callable[[Value], Value]:
    return lambda x: apply(function, x) if isinstance(function, str) else function(x)


_OF_SEVERAL: dict[str, Any] = {
    "Add": np.add,
    "Sum": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Min": np.minimum,
    "Max": np.maximum,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Equal": np.equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "And": np.logical_and,
    "Or": np.logical_or,
    "Div": np.divide,
}
_OF_ONE: dict[str, Any] = {
    "Neg": np.negative,
    "Not": np.logical_not,
    "IsNaN": lambda x: np.logical_not(np.equal(x, x)),
    "Abs": np.absolute,
    "Reciprocal": lambda x: 1.0 / x,
    "Sqrt": np.sqrt,
    "Exp": np.exp,
    "Log": np.log,
    "Sin": np.sin,
    "Cos": np.cos,
    "Atan": np.arctan,
    "Erf": "erf",
    "Sigmoid": "sigmoid",
    "Tanh": np.tanh,
    "Softplus": "softplus",
    "Relu": lambda x: np.maximum(x, 0.0),
    "Mish": lambda x: x * np.tanh(apply("softplus", x)),
}
for _name, _function in _OF_SEVERAL.items():
    # ONNX divides integers otherwise than NumPy, so its own evaluator folds that one.
    operator(_name, folds=_name != "Div")(_of_all(_function))
for _name, _function in _OF_ONE.items():
    operator(_name)(_of_one(_function))


@operator("Where", folds=True)
def where(condition: Value, x: Value, y: Value) -> Value:
    check_size(*np.broadcast_shapes(condition.shape, x.shape, y.shape))
    if isinstance(condition, Computed) and x.dtype not in (F32, BOOL):
        raise ValueError(f"its result is {x.dtype}, not float32")
    return np.where(condition, x, y)


_POWERS: dict[float, Callable[[Value], Value]] = {
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: np.sqrt,
    -0.5: lambda x: 1.0 / np.sqrt(x),
    -1: lambda x: 1.0 / x,
}


@operator("Pow")
def power(x: Value, y: Value) -> Value:
    if x.dtype != F32:
        raise ValueError(f"its result is {x.dtype}, not float32")
    if not isinstance(y, Computed) and y.size == 1 and (short := _POWERS.get(y.item())):
        return np.broadcast_to(short(x), np.broadcast_shapes(x.shape, y.shape))
    return np.power(x, y)


@operator("Clip")
def clip(x: Value, min: Value = None, max: Value = None) -> Value:
    x = x if min is None else np.maximum(x, min)
    return x if max is None else np.minimum(x, max)


@operator("HardSigmoid")
def hard_sigmoid(x: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    return clip(x * alpha + beta, 0.0, 1.0)


@operator("HardSwish")
def hard_swish(x: Value) -> Value:
    return x * hard_sigmoid(x, alpha=1 / 6)


@operator("LeakyRelu")
def leaky_relu(x: Value, *, alpha: float = 0.01) -> Value:
    return apply("prelu", x, alpha)


@operator("PRelu")
def prelu(x: Value, slope: Value) -> Value:
    return apply("prelu", x, slope)


@operator("Elu")
def elu(x: Value, *, alpha: float = 1) -> Value:
    # e^x - 1 = 2 t / (1 - t) with t = tanh(x / 2), where nothing cancels near 0.
    t = np.tanh(np.minimum(x, 0.0) * 0.5)
    return t / (1.0 - t) * (2 * alpha) + np.maximum(x, 0.0)


@operator("Gelu", approximate=("none", "tanh"))
def gelu(x: Value, *, approximate: str = "none") -> Value:
    if approximate == "none":
        return x * (apply("erf", x * math.sqrt(0.5)) * 0.5 + 0.5)
    scale = 2 * math.sqrt(2 / math.pi)  # (1 + tanh u) / 2 is the sigmoid of 2 u.
    return x * apply("sigmoid", x * (x * x * (0.044715 * scale) + scale))


def _converted(x: Value, dtype: Any) -> Value:
    if dtype not in (F32, BOOL):
        raise ValueError(f"its result is {dtype}, not float32")
    if not isinstance(x, Computed):
        return x.astype(dtype)
    if (x.dtype, dtype) == (F32, BOOL):
        return np.logical_not(apply("equal", x, 0.0))
    return with_type(x, dtype)


# Their other attributes are for 8-bit floats.


@operator("Cast")
def cast(x: Value, *, to: int, saturate: int = 1, round_mode: str = "up") -> Value:
    return _converted(x, onnx.helper.tensor_dtype_to_np_dtype(to))


@operator("CastLike")
def cast_like(x: Value, like: Value, *, saturate: int = 1, round_mode: str = "up") -> Value:
    return _converted(x, like.dtype)
