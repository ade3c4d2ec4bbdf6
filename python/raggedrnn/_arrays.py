"""Callers' arrays as NumPy arrays over the same memory, and results in the callers' own kind."""

import sys
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A NumPy array, a torch tensor, or anything else that speaks DLPack.
Tensor: TypeAlias = Any

F32 = np.dtype(np.float32)
BF16 = np.dtype(ml_dtypes.bfloat16)


def _is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def as_numpy(name: str, value: Tensor) -> Array:
    """Shares the memory of an array or tensor, and converts nested sequences."""
    if isinstance(value, np.ndarray):
        return value
    try:
        if hasattr(value, "__dlpack__"):
            return np.from_dlpack(value.detach() if _is_torch(value) else value)
        return np.asarray(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise TypeError(f"{name}: expected an array in CPU memory: {error}") from error


def like(original: Tensor, result: Array) -> Tensor:
    """The result as a torch tensor if the original is one."""
    return sys.modules["torch"].from_numpy(result) if _is_torch(original) else result


def input_array(name: str, value: Tensor) -> Array:
    """An f32 array. Copies only float64, or data that is not aligned or in native byte order."""
    array = as_numpy(name, value)
    if array.dtype == F32 and array.flags.aligned:
        return array
    if array.dtype.type not in (np.float32, np.float64):
        raise TypeError(f"{name}: expected float32 or float64, got {array.dtype}")
    return array.astype(F32)


def output_array(out: Tensor, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """The memory of `out`, or a new array if it is None."""
    if out is None:
        return np.empty(shape, dtype)
    if not hasattr(out, "__dlpack__"):
        raise TypeError(f"out: expected an array, got {type(out).__name__}")
    array = as_numpy("out", out)
    if array.dtype != dtype:
        raise TypeError(f"out: expected {dtype}, got {array.dtype}")
    if array.shape != shape:
        raise ValueError(f"out: expected shape {list(shape)}, got {list(array.shape)}")
    flags = array.flags
    if not (flags.writeable and flags.aligned):
        fault = "not aligned" if flags.writeable else "read-only"
        raise ValueError(f"out: expected a writable, aligned array, got one that is {fault}")
    return array


def index_array(name: str, value: Tensor) -> Array:
    """A dense vector of int64."""
    array = as_numpy(name, value)
    if array.ndim != 1:
        raise ValueError(f"{name}: expected one dimension, got shape {list(array.shape)}")
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name}: expected integers, got {array.dtype}")
    return np.require(array, np.int64, "CA")


def weight_array(name: str, value: Tensor) -> Array:
    """A read-only f32 copy of weights of any floating type."""
    array = as_numpy(name, value)
    if array.dtype.kind != "f" and array.dtype != BF16:
        raise TypeError(f"{name}: expected a floating type, got {array.dtype}")
    with np.errstate(over="ignore"):  # The infinity is refused by name later.
        copy = np.array(array, F32, order="C")
    copy.flags.writeable = False
    return copy
