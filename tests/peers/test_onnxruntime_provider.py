"""The provider from C++, in the oldest runtime that has providers."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

from onnx_models import PLACEMENTS, gru_weights, run
from raggedrnn.onnx import library_path

PROGRAM = Path(__file__).parents[2] / "build/onnxruntime_provider"


@pytest.mark.parametrize("place", PLACEMENTS)
def test_an_unchanged_file(tmp_path, place):
    onnx.save(model := place(gru_weights(np.random.default_rng(0))), path := tmp_path / "m.onnx")
    ran = subprocess.run(
        [PROGRAM, library_path(), path], capture_output=True, text=True, check=True
    )
    *providers, first = ran.stdout.split()
    assert "raggedrnn" in providers
    wanted = run(model, X=np.ones((9, 3, 5), np.float32))[0].flat[0]
    assert float(first) == pytest.approx(wanted, abs=1e-5)
