"""Callers' arrays as NumPy arrays over the same memory."""

import sys
from collections.abc import Collection
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from raggedrnn import _core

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


def is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def from_capsule(capsule: object, *, to_write: bool = False) -> Array:
    """Like np.from_dlpack, which does not know bf16."""
    array, holds_bf16 = (_core.write_capsule if to_write else _core.read_capsule)(capsule)
    return cast(Array, array.view(bf16()) if holds_bf16 else array)


def torch_capsule(tensor: Tensor) -> object:
    """Unlike tensor.numpy(), this leaves the tensor resizable."""
    torch = sys.modules["torch"]
    if not tensor.is_cpu:
        raise TypeError(f"the tensor is on {tensor.device}")
    is_wrapper = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    if is_wrapper or (not tensor.data_ptr() and tensor.numel()):
        raise TypeError("the tensor has no memory of its own")
    return torch.utils.dlpack.to_dlpack(tensor)


def as_numpy(name: str, value: Tensor) -> Array:
    """Shares the memory of an array or tensor, for reading, and converts nested sequences."""
    if type(value) is np.ndarray:
        return value
    try:
        if is_torch(value):
            return from_capsule(torch_capsule(value.resolve_neg()))
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            return from_capsule(value.__dlpack__())
        array = np.asarray(value)
        # Paddle gives NumPy the bits of bf16.
        is_bits = array.dtype == np.uint16 and "bfloat16" in str(getattr(value, "dtype", ""))
        return array.view(bf16()) if is_bits else array
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise TypeError(f"{name}: expected an array in CPU memory: {error}") from error


def typed_array(name: str, value: Tensor, types: Collection[str]) -> Array:
    """An array of one of these types. Copies only data that is misaligned or byte-swapped."""
    array = as_numpy(name, value)
    dtype = array.dtype
    if dtype.type.__name__ not in types:
        raise TypeError(f"{name}: expected {' or '.join(types)}, got {dtype}")
    return array if dtype.isnative and array.flags.aligned else array.astype(dtype.type)


def rounded_to_f32(array: Array) -> Array:
    """A copy, rounded to nearest whatever mode the program has set. It overflows to infinity."""
    with _core.NearestRounding(), np.errstate(over="ignore"):
        return np.array(array, F32, order="C")


def f32_number(value: float) -> float:
    return float(rounded_to_f32(np.array(value)))


def input_array(name: str, value: Tensor) -> Array:
    """An f32 or bf16 array, with float64 converted to f32."""
    array = typed_array(name, value, ("float32", "bfloat16", "float64"))
    return rounded_to_f32(array) if array.itemsize == 8 else array


def f32_array(name: str, value: Tensor) -> Array:
    return input_array(name, value).astype(F32, copy=False)


def index_array(name: str, value: Tensor) -> Array:
    """A dense vector of int64."""
    return np.require(_integers(name, value), np.int64, ["C", "A"])


def slot_list(slots: Tensor) -> list[int]:
    numbers: list[int] = _integers("slots", slots).astype(np.int64, copy=False).tolist()
    return numbers


def _integers(name: str, value: Tensor) -> Array:
    array = as_numpy(name, value)
    if array.ndim != 1:
        raise ValueError(f"{name}: expected one dimension, got shape {list(array.shape)}")
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name}: expected integers, got {array.dtype}")
    return array


def weight_array(name: str, value: Tensor) -> Array:
    """A read-only f32 copy of weights of any floating type."""
    array = as_numpy(name, value)
    if array.dtype.kind != "f" and not is_bf16(array):
        raise TypeError(f"{name}: expected a floating type, got {array.dtype}")
    copy = rounded_to_f32(array)
    copy.flags.writeable = False
    return copy
