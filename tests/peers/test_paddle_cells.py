"""from_paddle against real Paddle."""

import numpy as np
import pytest

import raggedrnn as rr
import reference

STACK = {"num_layers": 2, "direction": "bidirect"}


@pytest.mark.parametrize(
    ("kind", "options", "wrapper"),
    [
        ("LSTM", {}, ""),
        ("LSTM", STACK, ""),
        ("LSTM", STACK | {"proj_size": 7}, ""),
        ("GRU", STACK, ""),
        ("SimpleRNN", STACK | {"activation": "tanh"}, ""),
        ("SimpleRNN", {"activation": "relu"}, ""),
        ("LSTMCell", {}, "forward"),
        ("LSTMCell", {}, "reverse"),
        ("GRUCell", {}, "BiRNN"),
        ("SimpleRNNCell", {}, "mixed"),
        ("GRUCell", {}, "mixed"),
    ],
)
def test_layers(real_paddle, kind, options, wrapper):
    theirs, ours = real_paddle.layer_and_ours(kind, options, wrapper)
    for y in ours:
        np.testing.assert_allclose(y, theirs, rtol=0, atol=1e-5)


@pytest.mark.parametrize("peepholes", [False, True])
@pytest.mark.parametrize("is_reverse", [False, True])
def test_the_lstm_operator(real_paddle, rng, peepholes, is_reverse):
    shapes = [(9, 5), (5, 72), (18, 72), (1, 126 if peepholes else 72)]
    x, *weights = (np.float32(rng.uniform(-0.4, 0.4, shape)) for shape in shapes)
    theirs = real_paddle.fusion_lstm(x, [0, 2, 9], *weights, is_reverse=is_reverse)
    ours = rr.Lstm.from_paddle(weights, is_reverse=is_reverse)(x, offsets=[0, 2, 9])[0]
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)


@pytest.mark.parametrize("origin_mode", [False, True])
def test_the_gru_operator(rng, origin_mode):
    x, *weights = (
        np.float32(rng.uniform(-0.4, 0.4, s)) for s in [(9, 5), (5, 54), (18, 54), (1, 54)]
    )
    options = {"origin_mode": origin_mode, "activation": "relu", "is_reverse": True}
    wanted = reference.fusion_gru(x, [0, 9], *weights, **options)
    np.testing.assert_allclose(rr.Gru.from_paddle(weights, **options)(x)[0], wanted, 0, 1e-5)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("LSTMCell", "_gate_activation"),
        ("GRUCell", "_activation"),
        ("SimpleRNNCell", "_activation_fn"),
    ],
)
def test_a_cell_whose_function_was_replaced_is_refused(real_paddle, kind, name):
    with pytest.raises(ValueError, match=f"its own {name}"):
        real_paddle.import_a_cell_with_another_function(kind, name)
