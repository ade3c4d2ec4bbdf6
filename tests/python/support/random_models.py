"""A random cell of each kind, and a model with every kind of part."""

import numpy as np
import pytest

import raggedrnn as rr
from cell_reference import random_cell, state_size
from stacks import normal
from stacks import random_cell as random_gru

rng = np.random.default_rng(0)
CELLS = {
    "before": lambda c, h: random_gru(rng, c, h, "before"),
    "after": lambda c, h: random_gru(rng, c, h, "after"),
    "lstm": lambda c, h: random_cell(rng, rr.LstmCell, c, h),
    "projected": lambda c, h: random_cell(rng, rr.LstmCell, c, h, h - h // 4),
    "elman": lambda c, h: random_cell(rng, rr.ElmanCell, c, h),
}
every_cell = pytest.mark.parametrize("make", CELLS.values(), ids=CELLS)


def dense(inputs, outputs, activation="linear"):
    return rr.Dense(
        normal(rng, inputs, outputs) / inputs, normal(rng, outputs), activation=activation
    )


def amp(make=CELLS["lstm"], hidden=9, precision="f32", isa=None, inputs=2, outputs=1):
    first, second = make(5, hidden), make(40, 7)
    layers = [
        dense(inputs, 5, "tanh"),
        rr.Layer(first),
        dense(len(first.recurrent_weights), 40, "relu"),
    ]
    layers += [rr.Layer(second), dense(len(second.recurrent_weights), outputs)]
    state = normal(rng, state_size(first) + state_size(second))
    return rr.Rnn(layers, precision, isa, skip=normal(rng, inputs, outputs), initial_state=state)
