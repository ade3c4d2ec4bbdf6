import numpy as np
import onnx
import pytest
from safetensors.numpy import save_file

from commands import WEIGHTS, X
from onnx_models import one_gru
from torch_weights import torch_weights


@pytest.fixture
def cli(cli, tmp_path, monkeypatch):
    """The outer fixture, in a folder with two models and a batch."""
    monkeypatch.chdir(tmp_path)
    onnx.save(one_gru(WEIGHTS, linear_before_reset=1), "model.onnx")
    save_file(torch_weights("rnn."), "model.safetensors")
    np.savez("in.npz", x=X, lengths=[2, 4, 3])
    return cli
