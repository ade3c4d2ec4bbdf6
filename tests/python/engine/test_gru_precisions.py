"""bf16 and int8 against float64 models of their own arithmetic.

One flipped rounding would spread along a sequence and hide a real fault behind a loose tolerance.
So each step of the model starts from the state that the library itself had, and must agree as
closely as f32 does.
"""

import numpy as np
import pytest
from hypothesis import given, settings

import raggedrnn as rr
import reference
from rounding import precision_of, rounded, rounded_weights, state_precision_of
from stacks import assert_same_bits, cells_of, expected, normal, offsets_of, problems, random_cell


def times_input_weights(precision, isa, x, w):
    precision = precision_of(precision, *w.shape)
    return rounded(precision, x) @ rounded_weights(precision, isa, w)


def one_step(precision, isa, cell, input_sums, h):
    """The next states, and how far a near-tie in the rounding of r * h could move each."""
    hidden = h.shape[1]
    precision = state_precision_of(precision, hidden, 3 * hidden)
    u = rounded_weights(precision, isa, cell.recurrent_weights)
    b, d = (np.zeros(3 * hidden) if v is None else v for v in (cell.bias, cell.recurrent_bias))
    xz, xr, xc = np.hsplit(input_sums + b, 3)
    hz, hr, hc = np.hsplit(rounded(precision, h, least=1) @ u + d, 3)
    z, r = reference.sigmoid(xz + hz), reference.sigmoid(xr + hr)
    if cell.reset == "after":
        recurrent, slack = r * hc, 0
    else:
        uc = u[:, 2 * hidden :]
        low, gated, high = (
            rounded(precision, r * h * nudge, least=1, range_of=h)
            for nudge in (1 - 4e-6, 1, 1 + 4e-6)
        )
        recurrent, slack = gated @ uc + d[2 * hidden :], np.abs(high - low) @ np.abs(uc)
    return z * h + (1 - z) * reference.ACTIVATIONS[cell.activation](xc + recurrent), slack


def check_cell(precision, isa, cell, backward, input_sums, lengths, initial, y):
    previous = np.roll(y, -1 if backward else 1, axis=0)
    offsets, present = offsets_of(lengths), np.array(lengths) > 0
    previous[(offsets[1:] - 1 if backward else offsets[:-1])[present]] = initial[present]
    wanted, slack = one_step(precision, isa, cell, input_sums, previous)
    np.testing.assert_array_less(np.abs(y - wanted), 1e-5 + slack)


@pytest.mark.parametrize("low", ["bf16", "int8"])
@settings(max_examples=100)
@given(problems())
def test_random_stacks_follow_their_arithmetic(low, problem):
    for isa in rr.isas():
        gru = rr.Gru(problem.layers, low, isa)
        x, lengths, states = problem.x, problem.lengths, problem.state
        if states is None:
            states = np.zeros((len(lengths), gru.state_size), np.float32)
        for layer in problem.layers:
            first, outputs = layer is problem.layers[0], []
            for cell, backward in cells_of(layer):
                initial, states = np.hsplit(states, [len(cell.recurrent_weights)])
                direction = {"backward" if backward else "forward": cell}
                unguarded = None if first else precision_of(low, *cell.input_weights.shape)
                alone = rr.Layer(**direction, input_precision=unguarded)
                outputs.append(rr.Gru([alone], low, isa)(x, lengths, state=initial)[0])
                sums = times_input_weights(low, isa, x, cell.input_weights)
                check_cell(low, isa, cell, backward, sums, lengths, initial, outputs[-1])
            x = np.hstack(outputs)
        assert_same_bits(gru(problem.x, lengths, state=problem.state)[0], x)


@pytest.mark.parametrize("reset", ["before", "after"])
def test_zero_and_subnormal_columns_and_rows(isa, precision, reset):
    rng = np.random.default_rng(0)
    cell = random_cell(rng, 20, 35)
    w, u, x = cell.input_weights.copy(), cell.recurrent_weights.copy(), normal(rng, 6, 20)
    w[:, 0::5] = u[:, 0::7] = x[0] = 0
    w[:, 1::5] = u[:, 1::7] = x[3] = 1e-40
    layers = [rr.Layer(rr.GruCell(w, u, cell.bias, reset=reset))]
    y, _ = rr.Gru(layers, precision, isa)(x)
    wanted, _ = expected(layers, x, [6])
    np.testing.assert_allclose(y[0], wanted[0], rtol=0, atol=1e-6)
    np.testing.assert_allclose(y, wanted, rtol=0, atol=0.01)


def test_a_nan_state_reaches_every_unit_of_its_own_sequence(isa, precision):
    rng = np.random.default_rng(0)
    state = normal(rng, 2, 35)
    state[1, 34] = np.nan
    gru = rr.Gru([rr.Layer(random_cell(rng, 3, 35))], precision, isa)
    y, _ = gru(normal(rng, 2, 1, 3), state=state)
    assert np.isfinite(y[0]).all()
    assert np.isnan(y[1]).all()
