"""Small inputs with results worked out by hand, on one unit and on many copies of it."""

import numpy as np
import pytest

import raggedrnn as rr

LN3 = np.log(3)
HARD_2, HARD_3 = rr.HardSigmoid(0.2), rr.HardSigmoid(1 / 6)


class Toy:
    """Weights are listed by gate, and are zero unless given."""

    def __init__(self, units, isa):
        self.units, self.isa = units, isa

    def model(self, kind=rr.LstmCell, *, w=0, u=0, b=None, direction="forward", **options):
        gates = {rr.LstmCell: 4, rr.GruCell: 3, rr.ElmanCell: 1}[kind]
        w, u = (np.broadcast_to(np.float64(each), gates) for each in (w, u))
        b = None if b is None else self.spread(np.broadcast_to(b, gates))
        if "peepholes" in options:
            options["peepholes"] = self.spread(options["peepholes"])
        if "projection" in options:
            options["projection"] *= np.eye(self.units)
        precision = options.pop("precision", "f32")
        cell = kind(self.spread(w)[None], np.kron(u, np.eye(self.units)), b, **options)
        named = {"input_precision": precision, "recurrent_precision": precision}
        return rr.Rnn([rr.Layer(**{direction: cell}, **named)], precision, self.isa)

    def spread(self, values):
        return np.repeat(np.float64(values), self.units, axis=-1)

    def check(self, actual, wanted):
        np.testing.assert_allclose(actual, self.spread(wanted), rtol=0, atol=4e-7)


@pytest.fixture(params=[1, 17, 64])
def toy(request, isa):
    return Toy(request.param, isa)


def column(values):
    return np.float32(values)[..., None]


@pytest.mark.parametrize(
    ("given", "x", "state", "c", "h"),
    [
        ({"b": [1, -1, 0.5, 2]}, [0], [0, 1], 0.6067761, [0.4772632]),
        ({"peepholes": [1, -1, 2], "b": [0, 0, 1, 0]}, [0], [0, 1], 0.8257114, [0.5690381]),
        ({"b": [LN3, -LN3, 1, 0]}, [0], [0, 1], 0.8211956, [0.3378601]),
        ({"u": [0, 0, 1, 0]}, [0], [1, 0], 0.3807971, [0.1816997]),
        (
            {"w": [0, 0, 1, 0], "direction": "backward"},
            [1, 0, 0],
            [0, 0],
            0.3807971,
            [0.1816997, 0, 0],
        ),
        ({"b": 2, "clip": 0.5}, [0], [0, 3], 2.1550271, [0.6059582]),
        ({"b": 1, "gate_activation": HARD_2}, [0], [0, 0], 0.5331159, [0.3414315]),
        ({"b": 1, "gate_activation": HARD_3}, [0], [0, 0], 0.5077294, [0.3121161]),
        ({"b": [0, 0, 3, 0], "activation": "relu"}, [0], [0, 1], 2, [1]),
        (
            {"w": [0, 0, 1, 0], "u": [0, 0, 1, 0], "projection": 10},
            [1, 0],
            [0, 0],
            0.6646676,
            [1.8169974, 2.9073066],
        ),
    ],
)
def test_lstm(toy, given, x, state, c, h):
    model = toy.model(**given)
    for _ in range(2):  # No state and no scratch lasts from one call to the next.
        y, final = model(column(x), state=toy.spread([state]))
        toy.check(y, column(h))
        toy.check(final[:, toy.units :], [[c]])


def test_c_counts_to_a_thousand_in_every_precision(toy, precision):
    y, final = toy.model(b=20, precision=precision)(np.zeros((1000, 1)))
    toy.check(y[-1], [1])
    toy.check(final, [[1, 1000]])


@pytest.mark.parametrize(
    ("options", "h"),
    [
        ({"activation": "relu"}, [2, 0, 1]),
        ({"direction": "backward"}, [0.9060980, -0.9894386, 0.7615942]),
    ],
)
def test_elman(toy, options, h):
    toy.check(toy.model(rr.ElmanCell, w=1, u=0.5, **options)(column([2, -3, 1]))[0], column(h))


def test_a_gru_with_hard_gates_and_a_linear_candidate(toy):
    options = {"reset": "before", "gate_activation": HARD_2, "activation": "linear"}
    gru = toy.model(rr.GruCell, b=[1, -1, 2], u=[0, 0, 1], **options)
    toy.check(gru(column([0]), state=toy.spread([[1]]))[0], [[1.39]])


@pytest.mark.parametrize(
    ("options", "state"),
    [
        ({"activation": "linear"}, [0, 2]),
        ({"kind": rr.ElmanCell, "u": 0.5, "activation": "relu"}, [1]),
    ],
)
def test_padding_and_empty_sequences(toy, options, state):
    """Each step halves the output."""
    x, states = np.full((3, 4, 1), np.nan, np.float32), toy.spread([state] * 3)
    x[0, :3] = x[1, :1] = 0
    for direction, first in [("forward", [0.5, 0.25, 0.125]), ("backward", [0.125, 0.25, 0.5])]:
        model = toy.model(direction=direction, **options)
        out = np.full((3, 4, toy.units), np.nan, np.float32)
        final = model(x, [3, 1, 0], state=states, out=out)[1]
        toy.check(out, column([[*first, 0], [0.5, 0, 0, 0], [0] * 4]))
        toy.check(final[2], state)
        assert model(x[:0], [])[1].shape == (0, model.state_size)


def test_int8_sums_do_not_saturate(isa):
    cell = rr.ElmanCell(np.tile([1.0, -1.0], (64, 1)), np.zeros((2, 2)), activation="linear")
    y, _ = rr.Rnn([rr.Layer(cell)], "int8", isa)(np.ones((1, 64)))
    np.testing.assert_allclose(y, [[64, -64]], rtol=1e-6)
