"""Gru.from_keras against real Keras."""

import functools
import os
import types

import numpy as np
import pytest

import raggedrnn as rr

os.environ["KERAS_BACKEND"] = "torch"
from keras import activations, layers, ops

rng = np.random.default_rng(0)
X = rng.standard_normal((3, 7, 5), np.float32)


def output_of(layer):
    """Gives the layer random weights, with distinct biases that are not zero."""
    layer(X)
    layer.set_weights([rng.uniform(-0.4, 0.4, w.shape) for w in layer.get_weights()])
    return layer(X).detach().numpy()


@pytest.mark.parametrize("reset", ["before", "after"])
@pytest.mark.parametrize("activation", ["tanh", "relu"])
@pytest.mark.parametrize("use_bias", [False, True])
@pytest.mark.parametrize("wrap", [lambda layer: layer, layers.Bidirectional])
def test_layers_and_their_weights(reset, activation, use_bias, wrap):
    options = {"reset_after": reset == "after", "use_bias": use_bias, "return_sequences": True}
    layer = wrap(layers.GRU(6, activation, **options))
    wanted = output_of(layer)
    from_weights = rr.Gru.from_keras(layer.get_weights(), reset=reset, activation=activation)
    for gru in (rr.Gru.from_keras(layer), from_weights):
        np.testing.assert_allclose(gru(X)[0], wanted, rtol=0, atol=1e-5)


def test_go_backwards_is_a_backward_layer_in_the_inputs_order():
    layer = layers.RNN(layers.GRUCell(6), go_backwards=True, return_sequences=True)
    wanted = output_of(layer)[:, ::-1]
    np.testing.assert_allclose(rr.Gru.from_keras(layer)(X)[0], wanted, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("layer", "error", "message"),
    [
        (layers.GRU(2, recurrent_activation="softsign"), ValueError, "softsign"),
        (layers.GRU(2, "elu"), ValueError, "activation.*elu"),
        (layers.Bidirectional(layers.GRU(2), merge_mode="sum"), ValueError, "merge_mode.*sum"),
        (
            layers.Bidirectional(layers.GRU(2, go_backwards=True), backward_layer=layers.GRU(2)),
            ValueError,
            "go_backwards",
        ),
        (layers.LSTM(2), TypeError, "got LSTM"),
    ],
)
def test_refusals(layer, error, message):
    layer(X)
    with pytest.raises(error, match=message):
        rr.Gru.from_keras(layer)


def test_a_layer_without_weights_is_refused():
    with pytest.raises(ValueError, match="no weights yet"):
        rr.Gru.from_keras(layers.GRU(2))


def doubling(base):
    class Doubling(base):
        def call(self, x, *args, **kwargs):
            return super().call(2 * x, *args, **kwargs)

    return Doubling


@pytest.mark.parametrize(
    "layer",
    [
        doubling(layers.GRU)(2),
        doubling(layers.RNN)(layers.GRUCell(2)),
        doubling(layers.Bidirectional)(layers.GRU(2)),
    ],
)
def test_a_layer_with_its_own_call_gets_a_warning(layer):
    layer.build(X.shape)
    with pytest.warns(UserWarning, match=r"Doubling has its own call.*left out.*get_weights"):
        gru = rr.Gru.from_keras(layer)
    assert gru.to_bytes() == rr.Gru.from_keras(layer.get_weights()).to_bytes()


def test_a_cell_with_its_own_call_is_refused():
    (layer := layers.RNN(doubling(layers.GRUCell)(2))).build(X.shape)
    with pytest.raises(ValueError, match=r"Doubling has its own call.*get_weights"):
        rr.Gru.from_keras(layer)


def test_a_function_is_known_by_its_values():
    """Keras 3 keeps the older hard_sigmoid too, as tf.keras.backend.hard_sigmoid."""
    older = types.FunctionType(
        (lambda x: ops.clip(ops.convert_to_tensor(x) * 0.2 + 0.5, 0, 1)).__code__,
        {"__name__": "keras.src.legacy.backend", "ops": ops},
        "hard_sigmoid",
    )
    layer = layers.LSTM(6, recurrent_activation=older, return_sequences=True)
    wanted = output_of(layer)
    np.testing.assert_allclose(rr.Rnn.from_keras(layer)(X)[0], wanted, rtol=0, atol=1e-5)


def test_a_users_function_in_the_guise_of_keras_is_refused():
    capped = functools.wraps(activations.relu)(lambda x: activations.relu(x, max_value=1e4))
    (layer := layers.SimpleRNN(2, activation=capped)).build(X.shape)
    with pytest.raises(ValueError, match="a custom relu"):
        rr.Rnn.from_keras(layer)


def test_a_stateful_layer_gets_a_warning():
    (layer := layers.GRU(2, stateful=True))(X)
    with pytest.warns(UserWarning, match="stateful") as warned:
        rr.Gru.from_keras(layer)
    assert __file__ in [warning.filename for warning in warned]


@pytest.mark.parametrize("kind", [layers.LSTM, layers.SimpleRNN, layers.GRU])
@pytest.mark.parametrize("activation", ["tanh", "relu", "linear"])
@pytest.mark.parametrize("gates", ["sigmoid", "hard_sigmoid"])
@pytest.mark.parametrize("wrap", [lambda layer: layer, layers.Bidirectional])
def test_every_cell_and_activation(kind, activation, gates, wrap):
    theirs, ours = {}, {"activation": activation}
    if kind is not layers.SimpleRNN:
        theirs = {"recurrent_activation": gates}
        ours["gate_activation"] = gates if gates == "sigmoid" else rr.HardSigmoid(1 / 6)
    layer = wrap(kind(6, activation=activation, return_sequences=True, **theirs))
    wanted = output_of(layer)
    for model in (rr.Rnn.from_keras(layer), rr.Rnn.from_keras(layer.get_weights(), **ours)):
        np.testing.assert_allclose(model(X)[0], wanted, rtol=0, atol=1e-5)
