"""Weights that another tool has made of int8 codes keep them in int8."""

import numpy as np
import pytest

import raggedrnn as rr
from cell_reference import expected

rng = np.random.default_rng(0)


def of_codes(rows, columns, top):
    """Each column has its own step, and the extreme codes meet in pairs."""
    codes = rng.integers(-top, top, (rows, columns))
    codes[:4] = np.array([[-top], [-top], [top - 1], [top - 1]])
    return np.float32(codes * rng.uniform(0.5, 1, columns) / top / 8)


@pytest.mark.parametrize("top", [128, 64, 7])
@pytest.mark.parametrize("signs", [[1, 1], [-1, -1], [1, 0]])
@pytest.mark.parametrize("kind", ["after", "before", "lstm"])
def test_a_step_of_exact_operands_is_exact(isa, kind, signs, top):
    columns = 48 * (4 if kind == "lstm" else 3)
    w, u = of_codes(50, columns, top), of_codes(48, columns, top)
    opens_reset = np.repeat([0.0, 60, 0], 48)  # So that r * h is h.
    cell = rr.LstmCell(w, u) if kind == "lstm" else rr.GruCell(w, u, opens_reset, reset=kind)
    model = rr.Rnn([rr.Layer(cell)], "int8", isa)
    x, state = (rng.integers(0, 128, (5, n)) / 127 for n in (50, model.state_size))
    x[:, :4] = state[:, :4] = 1
    x, state = (np.float32(each * np.resize(signs, each.shape)) for each in (x, state))
    wanted = expected(model.layers, x, [1] * 5, state)[0]
    np.testing.assert_allclose(model(x, [1] * 5, state=state)[0], wanted, rtol=0, atol=2e-6)


@pytest.mark.parametrize("code", [-128, 127])
def test_the_largest_codes_do_not_saturate_between_operands_of_both_signs(isa, code):
    w = np.full((64, 16), code, np.float32)
    w[1::2] = -1 - code
    x = np.resize(np.float32([1, -1]), (1, 64))
    y = rr.Rnn([rr.Dense(w)], "int8", isa)(x)[0]
    np.testing.assert_allclose(y, x @ w, rtol=1 / 126)
