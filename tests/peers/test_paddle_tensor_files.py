"""The tensor reader, on files that Paddle writes here."""

import numpy as np
import pytest
from ml_dtypes import bfloat16
from paddle_cases import RAGGED, uniform

from raggedrnn import paddle
from stacks import assert_same_bits

DTYPES = [
    np.dtype(dtype) for dtype in ["?", "i1", "u1", "i2", "i4", "i8", "f2", "f4", "f8", bfloat16]
]


def random_array(rng, dtype, shape):
    return np.asarray(rng.integers(0, 2 if dtype.kind == "b" else 128, shape)).astype(dtype)


@pytest.fixture
def arrays(rng):
    """One of each type, under names whose order as strings is not their numerical order."""
    return {f"fc_{2 * i}": random_array(rng, dtype, (i + 1, 3)) for i, dtype in enumerate(DTYPES)}


def assert_same_tensors(actual, expected):
    assert actual.keys() == expected.keys()
    for name, array in expected.items():
        assert_same_bits(actual[name], array)


def test_one_file_for_each_variable(real_paddle, tmp_path, arrays):
    # Paddle can write bool into a combined file only.
    arrays = {name: array for name, array in arrays.items() if array.dtype != bool}
    real_paddle.save_variables(tmp_path, arrays)
    assert_same_tensors(
        {path.name: paddle.read_tensor(path) for path in tmp_path.iterdir()}, arrays
    )


@pytest.mark.parametrize("shape", [(), (1,), (0, 3), (1, 384), (20000, 1), (2, 3, 4, 5)], ids=str)
def test_shapes(real_paddle, tmp_path, rng, shape):
    array = uniform(rng, *shape)
    real_paddle.save_tensor(tmp_path / "tensor", array)
    assert_same_bits(paddle.read_tensor(tmp_path / "tensor"), array)


def test_tensor_with_offsets(real_paddle, tmp_path, rng):
    array = uniform(rng, RAGGED[-1], 3)
    real_paddle.save_tensor(tmp_path / "tensor", array, RAGGED)
    assert RAGGED.tobytes() in (tmp_path / "tensor").read_bytes()
    assert_same_bits(paddle.read_tensor(tmp_path / "tensor"), array)


def test_combined_file(real_paddle, tmp_path, arrays):
    real_paddle.save_variables(tmp_path, arrays, "combined")
    in_order = paddle.read_tensors(tmp_path / "combined")
    assert_same_tensors(dict(zip(sorted(arrays), in_order, strict=True)), arrays)
    assert_same_tensors(paddle.read_tensors(tmp_path / "combined", list(arrays)), arrays)


def test_exported_model(real_paddle, tmp_path):
    parameters = real_paddle.save_linear_layers(tmp_path / "model", 12)
    assert len(parameters) == 24
    read = paddle.read_tensors(tmp_path / "model.pdiparams", list(parameters))
    assert_same_tensors(read, parameters)
