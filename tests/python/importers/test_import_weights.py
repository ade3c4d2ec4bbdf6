"""Gru.from_torch and Gru.from_keras on plain arrays. tests/peers has the real frameworks."""

import numpy as np
import pytest
from ml_dtypes import bfloat16
from safetensors.numpy import save_file

import raggedrnn as rr
import reference
from stacks import normal
from torch_weights import torch_weights

rng = np.random.default_rng(0)
X = normal(rng, 6, 5)


def assert_is(gru, cell):
    np.testing.assert_allclose(gru(X)[0], reference.gru(cell, X, [0, 6])[0], rtol=0, atol=1e-5)


@pytest.mark.parametrize("suffix", ["_l0", ""])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, bfloat16])
def test_state_dicts_and_safetensors(tmp_path, suffix, dtype):
    weights = {k: v.astype(dtype) for k, v in torch_weights("a.rnn.", suffix).items()}
    cell = reference.from_torch(*map(np.float32, weights.values()))
    assert_is(rr.Gru.from_torch(weights | {"fc.weight": X}), cell)
    save_file(weights | torch_weights("b."), tmp_path / "model.safetensors")
    for prefix in ("a.rnn", "a.rnn."):
        assert_is(rr.Gru.from_torch(tmp_path / "model.safetensors", prefix=prefix), cell)


def without(weights, key):
    return {name: value for name, value in weights.items() if name != key}


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"fc.weight": X}, "found no GRU"),
        (torch_weights("a.") | torch_weights("b."), "2 GRUs, so give prefix one of: 'a', 'b'"),
        (without(torch_weights(), "bias_hh_l0"), "bias_hh_l0 is missing"),
        (torch_weights() | {"bias_ih_l0_orig": X}, "bias_ih_l0_orig is no part of a plain GRU"),
        (torch_weights() | torch_weights(suffix="_l2"), "weight_ih_l1 is missing"),
        (torch_weights() | {"weight_hh_l0": np.ones((12, 3))}, "an LSTM's"),
        (torch_weights() | {"weight_hh_l0": np.ones((12, 12))}, "a plain RNN's"),
    ],
)
def test_torch_refusals(weights, message):
    with pytest.raises(ValueError, match=message):
        rr.Gru.from_torch(weights)


@pytest.mark.parametrize("after", [False, True])
def test_keras_weights_show_their_reset_in_the_bias(after):
    weights = [normal(rng, *shape) / 2 for shape in [(5, 12), (4, 12), (2, 12) if after else (12,)]]
    assert_is(rr.Gru.from_keras(weights), reference.from_keras(*weights, after))
    assert rr.Gru.from_keras(weights * 2).output_size == 8
    with pytest.raises(ValueError, match="no bias to tell by"):
        rr.Gru.from_keras(weights[:2])
    with pytest.raises(ValueError, match="for a bias of shape"):
        rr.Gru.from_keras(weights, reset="before" if after else "after")


def test_keras_weights_that_could_be_two_stacked_layers():
    weights = [normal(rng, *shape) for shape in [(4, 12), (4, 12), (2, 12)] * 2]
    with pytest.warns(UserWarning, match=r"two stacked layers.*bidirectional=True"):
        guessed = rr.Gru.from_keras(weights)
    assert guessed.to_bytes() == rr.Gru.from_keras(weights, bidirectional=True).to_bytes()
    assert rr.Gru.from_keras(weights, bidirectional=True).output_size == 8
