"""The provider from C++, in the oldest runtime that has providers."""

import os
import subprocess

import numpy as np
import onnx
import pytest

import raggedrnn as rr
from onnx_models import PLACEMENTS, gru_weights, run
from raggedrnn.onnx import library_path
from repository import ROOT

# `make test-asan` names a program and a plug-in that are built with the sanitizers.
PROGRAM = os.environ.get("PROVIDER_PROGRAM", ROOT / "build/onnxruntime_provider")
PLUGIN = os.environ.get("PROVIDER_PLUGIN", library_path())


@pytest.mark.parametrize("place", PLACEMENTS)
def test_an_unchanged_file(tmp_path, place):
    model = place(gru_weights(np.random.default_rng(0), 5, 40), 40)
    onnx.save(model, path := tmp_path / "m.onnx")
    ran = subprocess.run([PROGRAM, PLUGIN, path], stdout=subprocess.PIPE, text=True, check=True)
    *providers, last = ran.stdout.split()
    assert "raggedrnn" in providers
    x = np.ones((9, 3, 5), np.float32)
    wanted = rr.Gru.from_onnx(model, "int8")(x[:, 0])[0][-1, -1]
    assert float(last) == pytest.approx(wanted, abs=2e-6)
    assert 1e-5 < abs(float(last) - run(model, X=x)[0].flat[-1]) < 0.02
