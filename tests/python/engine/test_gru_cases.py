"""Small inputs on which other GRU libraries have failed, with results worked out by hand.

The toy cell's weights and biases are zero unless stated, so each step halves the state.
"""

import numpy as np
import pytest

import raggedrnn as rr


class Toy:
    def __init__(self, hidden, isa):
        self.hidden, self.isa = hidden, isa

    def gru(self, direction="forward", *, wc=0, uc=0, bz=None, dc=None, reset="after", **options):
        h = self.hidden
        cell = rr.GruCell(
            np.repeat([[0.0, 0.0, wc]], h, axis=1),
            np.hstack([np.zeros((h, 2 * h)), uc * np.eye(h)]),
            None if bz is None else np.repeat([bz, 0.0, 0.0], h),
            None if dc is None else np.repeat([0.0, 0.0, dc], h),
            reset=reset,
            **options,
        )
        return rr.Gru([rr.Layer(**{direction: cell})], isa=self.isa)

    def state(self, *values):
        return np.repeat(np.float32(values)[:, None], self.hidden, axis=1)

    def check(self, actual, wanted):
        assert actual.shape == (*np.shape(wanted), self.hidden)
        wanted = np.broadcast_to(np.float32(wanted)[..., None], actual.shape)
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=2e-7)


@pytest.fixture(params=[1, 17, 64])
def toy(request, isa):
    return Toy(request.param, isa)


def zeros(*shape):
    return np.zeros((*shape, 1), np.float32)


def test_a_backward_pass_starts_at_the_sequences_own_end(toy):
    x = zeros(2, 3)
    x[1, 1:] = np.nan
    y, _ = toy.gru("backward")(x, [3, 1], state=toy.state(1, 1))
    toy.check(y, [[0.125, 0.25, 0.5], [0.5, 0, 0]])


def test_the_outputs_padding_is_written(toy):
    out = np.full((2, 4, toy.hidden), np.nan, np.float32)
    toy.gru()(zeros(2, 4), [2, 1], state=toy.state(1, 1), out=out)
    toy.check(out, [[0.5, 0.25, 0, 0], [0.5, 0, 0, 0]])


@pytest.mark.parametrize(("lengths", "finals"), [([2, 0], [0.25, 1]), ([0, 0], [1, 1]), ([], [])])
def test_an_empty_sequence_returns_its_initial_state(toy, lengths, finals):
    for x in (zeros(sum(lengths)), zeros(len(lengths), max(lengths, default=0))):
        y, final = toy.gru()(x, lengths, state=toy.state(*[1] * len(lengths)))
        assert y.shape == (*x.shape[:-1], toy.hidden)
        toy.check(final, finals)


def test_no_state_is_kept_between_calls(toy):
    gru = toy.gru()
    toy.check(gru(zeros(1), state=toy.state(1))[0], [0.5])
    toy.check(gru(zeros(1), state=toy.state(2))[0], [1])
    toy.check(gru(zeros(3), [1, 1, 1], state=toy.state(2, 4, 8))[0], [1, 2, 4])
    toy.check(gru(zeros(1))[0], [0])


def test_scratch_is_cleared_without_a_bias(toy):
    gru = toy.gru(uc=1)
    for _ in range(2):
        toy.check(gru(zeros(3), state=toy.state(1))[0], [0.7310586, 0.5405668, 0.4022277])


@pytest.mark.parametrize(("reset", "wanted"), [("before", 0.3807971), ("after", 0.2310586)])
def test_reset_placements_differ(toy, reset, wanted):
    toy.check(toy.gru(dc=1, reset=reset)(zeros(1))[0], [wanted])


def test_the_first_gate_is_the_update_and_keeps_the_state(toy):
    toy.check(toy.gru(bz=np.log(3))(zeros(1), state=toy.state(1))[0], [0.75])


def test_relu_is_not_dropped(toy):
    toy.check(toy.gru(wc=1, activation="relu")(zeros(1) + 4)[0], [2])
