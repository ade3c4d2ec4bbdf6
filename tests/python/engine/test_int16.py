"""int16's codes, and the rows that are too uneven for any codes."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

import raggedrnn as rr
from cell_reference import expected, problems, random_cell
from stacks import INT16_GAINS, assert_same_bits, normal

rng = np.random.default_rng(0)


def product(w, isa, precision="int16"):
    """x W, as the one step of a cell that passes its sums on."""
    sides = np.hstack([w, -w])
    cell = rr.ElmanCell(sides, np.zeros((sides.shape[1],) * 2), activation="relu")
    model = rr.Rnn([rr.Layer(cell, input_precision=precision)], isa=isa)
    return lambda x: np.subtract(*np.hsplit(model(np.float32(x)[:, None])[0][:, 0], 2))


def steps_of(lines):
    return np.maximum(np.abs(lines).max(1) / 32767, np.linalg.norm(lines, axis=1) / 46000)


@pytest.mark.parametrize("width", [9, 100, 3001])
@pytest.mark.parametrize("peak", [1, 100])
def test_the_error_is_that_of_the_codes_in_the_manual(isa, width, peak):
    x, w = np.float64(normal(rng, 200, width)), np.float64(normal(rng, width, 100))
    x[:, 1] *= peak
    w[2] *= peak
    of_rows = np.outer(steps_of(x), np.linalg.norm(w, axis=0))
    of_columns = np.outer(np.linalg.norm(x, axis=1), steps_of(w.T))
    noise = np.hypot(of_rows, of_columns) / 12**0.5
    assert 0.8 < np.std((product(w, isa)(x) - x @ w) / noise) < 1.1


def test_a_row_of_any_finite_size_keeps_its_accuracy(isa):
    x, w = rng.uniform(-1, 1, (1, 70)), np.float64(normal(rng, 70, 8)) / 100
    sizes = np.geomspace(1e-11, 3e38, 100)[:, None]
    error = product(w, isa)(x * sizes) / sizes - x @ w
    assert np.abs(error).max() < 1e-3 * np.abs(x @ w).max()


def test_zeros_and_subnormals_give_zero_and_other_oddities_stay_in_their_rows(isa):
    x, w = normal(rng, 7, 40), normal(rng, 40, 8)
    w[:, 0], w[:, 1] = 0, 1e-40
    clean = product(w, isa)(x)
    x[0], x[1], x[2, 39], x[3, 0], x[4, 17] = 0, 1e-40, np.nan, np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        y = product(w, isa)(x)
    assert not y[:2].any()
    assert not clean[:, :2].any()
    assert np.isnan(y[2]).all()
    assert not np.isfinite(y[3:5]).any()
    assert_same_bits(y[5:], clean[5:])


@settings(max_examples=60)
@given(problems())
def test_random_stacks_stay_near_the_reference(problem):
    named = [
        replace(each, input_precision="int16", recurrent_precision="int16")
        for each in problem.layers
    ]
    wanted = expected(problem.layers, problem.x, problem.lengths, problem.state)
    for isa in rr.isas():
        actual = rr.Rnn(named, isa=isa)(problem.x, problem.lengths, state=problem.state)
        for ours, theirs in zip(actual, wanted, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3)


def rows_falling_to(least, largest, signs):
    """All but two of each row's values are that small a share of those two."""
    rows = rng.uniform(0.5, 1, (11, 64)) * np.tile([largest] + [largest * least] * 31, 2)
    return rows * rng.choice(signs, rows.shape)


# A kind of row, and the precision that it gets in int8 and in int16.
GATED, RAW = [-1, 1], [1]
ROWS = [
    (rows_falling_to(1, 1000, GATED), "int8", "int16"),
    (rows_falling_to(1, 1, RAW), "int8", "int16"),
    (rows_falling_to(0, 1000, RAW), "int8", "int16"),  # Zeros are exact.
    (rows_falling_to(1e-6, 1, GATED), "int8", "int16"),  # Uneven, to no harm.
    (rows_falling_to(1e-2, 1000, GATED), "int16", "int16"),
    (rows_falling_to(1e-2, 1, RAW), "int16", "int16"),
    (rows_falling_to(1e-3, 1, RAW), "f32", "f32"),
    (rows_falling_to(1e-6, 1, RAW), "f32", "f32"),
    (rows_falling_to(1e-6, 1000, GATED), "f32", "f32"),
    (rows_falling_to(1e-6, 1e5, GATED), "f32", "f32"),
]


@pytest.mark.skipif(not INT16_GAINS, reason="uneven rows go straight to f32 here")
@pytest.mark.parametrize("kind", [rr.GruCell, rr.LstmCell])
@pytest.mark.parametrize("low", ["int8", "int16"])
def test_each_row_steps_up_as_far_as_its_harm_asks(isa, kind, low):
    options = {"reset": "after"} if kind is rr.GruCell else {}
    layer = rr.Layer(random_cell(rng, kind, 64, 40, **options))
    order = rng.permutation(11 * len(ROWS))
    x = np.float32(np.vstack([rows for rows, *_ in ROWS]))[order, None]
    precisions = np.repeat([each[1 + (low == "int16")] for each in ROWS], 11)[order]
    named = {
        p: rr.Rnn([replace(layer, input_precision=p)], low, isa)(x)[1] for p in set(precisions)
    }
    wanted = np.stack([named[p][row] for row, p in enumerate(precisions)])
    guarded = rr.Rnn([layer], low, isa)
    assert_same_bits(guarded(x)[1], wanted)
    assert_same_bits(np.vstack([guarded(row)[1] for row in x]), wanted)


def test_without_gates_no_uneven_row_is_harmless(isa):
    w, x = normal(rng, 64, 40) / 8, np.float32(rows_falling_to(1e-6, 1, GATED))
    exact, low = (rr.Rnn([rr.Dense(w)], precision, isa)(x)[0] for precision in ("f32", "int8"))
    assert_same_bits(low, exact)
