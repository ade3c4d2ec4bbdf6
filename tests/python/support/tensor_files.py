"""The bytes of Paddle's saved tensors."""

import struct

import ml_dtypes
import numpy as np

TYPE_CODES = {
    np.bool_: 0,
    np.int16: 1,
    np.int32: 2,
    np.int64: 3,
    np.float16: 4,
    np.float32: 5,
    np.float64: 6,
    np.uint8: 20,
    np.int8: 21,
    ml_dtypes.bfloat16: 22,
}


def varint(value):
    value %= 2**64
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def describe(code, shape):
    return b"\x08" + varint(code) + b"".join(b"\x10" + varint(size) for size in shape)


def record(descriptor, data=b"", *, levels=()):
    offsets = b"".join(struct.pack(f"<Q{len(level)}Q", 8 * len(level), *level) for level in levels)
    head = struct.pack("<IQ", 0, len(levels)) + offsets + struct.pack("<Ii", 0, len(descriptor))
    return head + descriptor + data


def saved(array, **options):
    """The bytes that Paddle writes for an array."""
    return record(describe(TYPE_CODES[array.dtype.type], array.shape), array.tobytes(), **options)
