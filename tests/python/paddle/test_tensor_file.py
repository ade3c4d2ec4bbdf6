"""The reader of Paddle's saved tensors, on valid and on damaged files."""

import pickle
import struct

import numpy as np
import pytest

from raggedrnn.paddle import read_tensor, read_tensors
from tensor_files import TYPE_CODES, describe, record, saved

MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def file(tmp_path):
    def write(data):
        path = tmp_path / "fc_0.w_0"
        path.write_bytes(data)
        return path

    return write


def test_a_record_spelled_out(file):
    values = np.arange(384, dtype="<f4")
    head = bytes(16) + bytes.fromhex("07000000 0805 1001 108003")
    np.testing.assert_array_equal(read_tensor(file(head + values.tobytes())), values[None])


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (5,), (2, 130, 3)])
@pytest.mark.parametrize("dtype", TYPE_CODES)
def test_every_type_and_rank(file, dtype, shape):
    array = np.random.default_rng(0).integers(0, 100, shape).astype(dtype)
    tensor = read_tensor(file(saved(array)))
    assert (tensor.dtype, tensor.shape, tensor.tobytes()) == (dtype, shape, array.tobytes())
    assert tensor.flags.aligned


@pytest.mark.parametrize(
    "descriptor",
    ["0805 12020203", "12020203 0805", "0805 120102 1003"],
    ids=["packed", "type last", "packed and not"],
)
def test_other_spellings_of_the_descriptor(file, descriptor):
    tensor = read_tensor(file(record(bytes.fromhex(descriptor), MATRIX.tobytes())))
    np.testing.assert_array_equal(tensor, MATRIX)


def test_offset_levels_are_skipped(file):
    tensor = read_tensor(file(saved(MATRIX, levels=[(0, 2), (0, 1, 2)])))
    np.testing.assert_array_equal(tensor, MATRIX)


def test_records_back_to_back(file):
    arrays = [np.arange(3, dtype=np.int8), MATRIX, np.array(7.0)]
    path = file(b"".join(map(saved, arrays)))
    assert [tensor.tolist() for tensor in read_tensors(path)] == [a.tolist() for a in arrays]
    with pytest.raises(ValueError, match="expected one tensor, got 3"):
        read_tensor(path)


REJECTED = [
    (b"", "file is truncated"),
    (pickle.dumps({"weight": [1.0]}), "not a valid Paddle tensor file: unknown record version"),
    (struct.pack("<IQI", 0, 0, 1), "unknown tensor version 1"),
    (struct.pack("<IQ", 0, 2**64 - 1), "truncated: expected 8 bytes of offset level size"),
    (struct.pack("<IQQ", 0, 1, 2**63), "truncated: expected 9223372036854775808 bytes of offsets"),
    (struct.pack("<IQIi", 0, 0, 0, -1), "descriptor has the negative size -1"),
    (record(describe(7, [1]), bytes(4)), "unknown element type 7"),
    (record(b"\x10\x01", bytes(4)), "no element type"),
    (record(b"\x08\x05\x18\x01"), "unknown descriptor key 0x18"),
    (record(b"\x08\x05\x10\x80", bytes(4)), "descriptor is truncated"),
    (record(b"\x08\x05\x12\x03\x01", bytes(4)), "descriptor is truncated"),
    (record(b"\x08\x05\x10" + b"\xff" * 9 + b"\x7f"), "dimension overflows 64 bits"),
    (record(describe(5, [-1, 3])), r"negative dimension in the shape \[-1, 3\]"),
    (record(describe(5, [2**32, 2**32])), "overflows"),
    (record(describe(5, [0, 2**62])), "overflows"),
    (record(describe(5, [1] * 33), bytes(4)), "rank of at most 32, got 33"),
    (record(describe(5, [2**40]), bytes(4)), "expected 4398046511104 bytes of data, got 4"),
    (saved(MATRIX) + b"\n", "trailing bytes after tensor 1"),
]


@pytest.mark.parametrize(("data", "cause"), REJECTED, ids=[cause for _, cause in REJECTED])
def test_an_error_names_the_file_and_the_cause(file, data, cause):
    path = file(data)
    with pytest.raises(ValueError, match=cause) as error:
        read_tensors(path)
    assert str(error.value).startswith(f"{path}: ")


def test_truncation_at_every_byte(file):
    data = saved(MATRIX, levels=[(0, 2)])
    for size in range(len(data)):
        with pytest.raises(ValueError, match="truncated"):
            read_tensors(file(data[:size]))


def test_random_damage_is_refused_or_stays_inside_the_file(file):
    rng = np.random.default_rng(0)
    intact = np.frombuffer(saved(MATRIX, levels=[(0, 2)]) + saved(MATRIX), np.uint8)
    refusals = []
    for _ in range(1000):
        data = intact.copy()
        data[rng.integers(len(data), size=2)] = rng.integers(256, size=2)
        path = file(data.tobytes())
        try:
            assert sum(tensor.nbytes for tensor in read_tensors(path)) < len(data)
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) > 500
    assert all(message.startswith(f"{path}: ") for message in refusals)


def test_a_combined_file_is_in_the_order_of_its_sorted_names(file):
    path = file(saved(MATRIX) + saved(MATRIX + 1))
    tensors = read_tensors(str(path), ["fc_2", "fc_10"])
    np.testing.assert_array_equal(tensors["fc_10"], MATRIX)
    np.testing.assert_array_equal(tensors["fc_2"], MATRIX + 1)
    with pytest.raises(ValueError, match=r"names: expected one for each of the 2 tensors.*got 1"):
        read_tensors(path, ["fc_2", "fc_2"])
