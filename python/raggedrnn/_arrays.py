"""Callers' arrays as NumPy arrays over the same memory, and results in the callers' own kind."""

import sys
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A NumPy array, a torch tensor, or anything else that speaks DLPack.
Tensor: TypeAlias = Any

F32 = np.dtype(np.float32)


def bf16() -> np.dtype[Any]:
    import ml_dtypes  # Slow to import, and most programs never need it.

    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def is_bf16(array: Array) -> bool:
    return array.dtype.type.__name__ == "bfloat16"


def native(array: Array) -> Array:
    """NumPy cannot export bf16, so the native module takes its bits as uint16."""
    return array.view(np.uint16) if array.itemsize == 2 else array


def _is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _from_torch(tensor: Tensor) -> Array:
    """The same as DLPack gives, at a fraction of its cost for each call."""
    torch = sys.modules["torch"]
    if tensor.requires_grad:
        tensor = tensor.detach()
    if tensor.dtype == torch.bfloat16:
        return np.asarray(tensor.view(torch.int16).numpy()).view(bf16())
    return np.asarray(tensor.numpy())


def as_numpy(name: str, value: Tensor) -> Array:
    """Shares the memory of an array or tensor, and converts nested sequences."""
    if isinstance(value, np.ndarray):
        return value
    try:
        if _is_torch(value):
            return _from_torch(value)
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            return np.from_dlpack(value)
        return np.asarray(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise TypeError(f"{name}: expected an array in CPU memory: {error}") from error


def like(original: Tensor, result: Array) -> Tensor:
    """The result as a torch tensor if the original is one."""
    if not _is_torch(original):
        return result
    torch = sys.modules["torch"]
    if is_bf16(result):
        return torch.from_numpy(result.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(result)


def typed_array(name: str, value: Tensor, types: Collection[str]) -> Array:
    """An array of one of these types. Copies only data that is misaligned or byte-swapped."""
    array = as_numpy(name, value)
    dtype = array.dtype
    if dtype.type.__name__ not in types:
        raise TypeError(f"{name}: expected {' or '.join(types)}, got {dtype}")
    return array if dtype.isnative and array.flags.aligned else array.astype(dtype.type)


def input_array(name: str, value: Tensor) -> Array:
    """An f32 or bf16 array, with float64 converted to f32."""
    array = typed_array(name, value, ("float32", "bfloat16", "float64"))
    return array.astype(F32) if array.itemsize == 8 else array


def f32_array(name: str, value: Tensor) -> Array:
    return input_array(name, value).astype(F32, copy=False)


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
    return np.require(array, np.int64, ["C", "A"])


def weight_array(name: str, value: Tensor) -> Array:
    """A read-only f32 copy of weights of any floating type."""
    array = as_numpy(name, value)
    if array.dtype.kind != "f" and not is_bf16(array):
        raise TypeError(f"{name}: expected a floating type, got {array.dtype}")
    with np.errstate(over="ignore"):  # The infinity is refused by name later.
        copy = np.array(array, F32, order="C")
    copy.flags.writeable = False
    return copy
