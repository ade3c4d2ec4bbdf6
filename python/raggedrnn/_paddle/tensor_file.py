"""Reads the files in which PaddlePaddle saves tensors.

A file is one record, or several back to back (``.pdiparams``). A record is little-endian, with no
padding, name or checksum::

    u32   record version, 0
    u64   number of offset levels; each is a u64 size in bytes, then that many bytes
    u32   tensor version, 0
    i32   size of the descriptor in bytes
    ...   descriptor, a protobuf message: field 1 is the element type, field 2 the dimensions
    ...   elements, row-major
"""

import math
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from raggedrnn import _arrays, _formats

_ELEMENT_TYPES: dict[int, np.dtype[Any]] = {
    0: np.dtype("?"),
    1: np.dtype("<i2"),
    2: np.dtype("<i4"),
    3: np.dtype("<i8"),
    4: np.dtype("<f2"),
    5: np.dtype("<f4"),
    6: np.dtype("<f8"),
    20: np.dtype("u1"),
    21: np.dtype("i1"),
}
_BFLOAT16_CODE = 22

# A protobuf key is (field << 3) | wire type, where wire type 0 is a varint and 2 a run of bytes.
_TYPE_KEY = 0x08
_DIMENSION_KEY = 0x10
_PACKED_DIMENSIONS_KEY = 0x12

_MAX_RANK = 32  # The most that every NumPy release can hold.


@overload
def read_tensors(path: str | os.PathLike[str]) -> list[NDArray[Any]]: ...
@overload
def read_tensors(path: str | os.PathLike[str], names: Iterable[str]) -> dict[str, NDArray[Any]]: ...
def read_tensors(
    path: str | os.PathLike[str], names: Iterable[str] | None = None
) -> list[NDArray[Any]] | dict[str, NDArray[Any]]:
    """Returns every tensor of a combined file (.pdiparams), in order.

    The file holds no names, only the order of the sorted names. Given all of them, in any order,
    this returns a dictionary. Offset levels (LoD) are skipped.

    Raises ValueError, naming the file and the cause, unless the whole file is valid records.
    """
    with _formats.naming_placeholders(Path(path)):
        tensors = _read_records(Path(path))
    if names is None:
        return tensors
    if isinstance(names, str):
        raise TypeError("names: expected a list of str, got str")
    ordered = sorted(set(names))
    if len(ordered) != len(tensors):
        raise ValueError(
            f"names: expected one for each of the {len(tensors)} tensors of {path}, "
            f"got {len(ordered)} distinct names"
        )
    return dict(zip(ordered, tensors, strict=True))


def _read_records(path: Path) -> list[NDArray[Any]]:
    file = _Cursor(memoryview(path.read_bytes()), "file")
    tensors: list[NDArray[Any]] = []
    try:
        tensors.append(_read_record(file))
        while file.remaining:
            tensors.append(_read_record(file))
    except ValueError as error:
        fault = (
            f"the trailing bytes after tensor {len(tensors)} are no valid record"
            if tensors
            else "not a valid Paddle tensor file"
        )
        raise ValueError(f"{path}: {fault}: {error}") from None
    return tensors


def read_tensor(path: str | os.PathLike[str]) -> NDArray[Any]:
    """Returns the tensor of a file that must hold exactly one."""
    tensors = read_tensors(path)
    if len(tensors) != 1:
        raise ValueError(f"{path}: expected one tensor, got {len(tensors)}")
    return tensors[0]


class _Cursor:
    """Consumes bytes from the front. `what` names the field, for the error if they run out."""

    def __init__(self, data: memoryview, name: str) -> None:
        self._data = data
        self._name = name

    @property
    def remaining(self) -> int:
        return len(self._data)

    def take(self, size: int, what: str) -> memoryview:
        if size > self.remaining:
            raise ValueError(
                f"the {self._name} is truncated: expected {size} bytes of {what}, "
                f"got {self.remaining}"
            )
        taken, self._data = self._data[:size], self._data[size:]
        return taken

    def integer(self, size: int, what: str, *, signed: bool = False) -> int:
        return int.from_bytes(self.take(size, what), "little", signed=signed)

    def varint(self, what: str) -> int:
        """An int64 in groups of seven bits, lowest first. A set top bit means that more follow."""
        value = 0
        for shift in range(0, 64, 7):
            byte = self.integer(1, what)
            value |= (byte & 0x7F) << shift
            if byte < 0x80 and value < 2**64:
                return value if value < 2**63 else value - 2**64
        raise ValueError(f"the {what} overflows 64 bits")

    def section(self, size: int, what: str) -> "_Cursor":
        if size < 0:
            raise ValueError(f"the {what} has the negative size {size}")
        return _Cursor(self.take(size, what), what)


def _read_record(file: _Cursor) -> NDArray[Any]:
    _read_version(file, "record version")
    for _ in range(file.integer(8, "offset level count")):
        file.take(file.integer(8, "offset level size"), "offsets")
    _read_version(file, "tensor version")
    descriptor = file.section(file.integer(4, "descriptor size", signed=True), "descriptor")
    dtype, shape = _read_descriptor(descriptor)
    _check_shape(shape, dtype.itemsize)
    data = file.take(math.prod(shape) * dtype.itemsize, "data")
    return np.frombuffer(data, dtype).reshape(shape).copy()  # The file leaves it unaligned.


def _read_version(file: _Cursor, what: str) -> None:
    if (version := file.integer(4, what)) != 0:
        raise ValueError(f"unknown {what} {version}")


def _read_descriptor(descriptor: _Cursor) -> tuple[np.dtype[Any], list[int]]:
    code = None
    shape = []
    while descriptor.remaining:
        key = descriptor.varint("field key")
        if key == _TYPE_KEY:
            code = descriptor.varint("element type")
        elif key == _DIMENSION_KEY:
            shape.append(descriptor.varint("dimension"))
        elif key == _PACKED_DIMENSIONS_KEY:
            packed = descriptor.section(descriptor.varint("shape size"), "shape")
            while packed.remaining:
                shape.append(packed.varint("dimension"))
        else:
            raise ValueError(f"unknown descriptor key {key:#04x}")
    if code is None:
        raise ValueError("the descriptor has no element type")
    return _element_type(code), shape


def _element_type(code: int) -> np.dtype[Any]:
    if code == _BFLOAT16_CODE:
        return _arrays.bf16()
    if code not in _ELEMENT_TYPES:
        raise ValueError(f"unknown element type {code}")
    return _ELEMENT_TYPES[code]


def _check_shape(shape: list[int], element_size: int) -> None:
    if len(shape) > _MAX_RANK:
        raise ValueError(f"expected a rank of at most {_MAX_RANK}, got {len(shape)}")
    if any(size < 0 for size in shape):
        raise ValueError(f"negative dimension in the shape {shape}")
    # Zeros are left out, since even an empty array needs strides that fit.
    if math.prod(size for size in shape if size) * element_size > sys.maxsize:
        raise ValueError(f"the size of the shape {shape} overflows")


# Pickles name a function by its module, and only this one will stay.
read_tensor.__module__ = read_tensors.__module__ = "raggedrnn.paddle"
