"""Stacks of any cells: against the reference, in every form of batch, and in low precision."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

import raggedrnn as rr
from cell_reference import expected, problems, random_cell, state_size, step
from layouts import LAYOUTS
from rounding import precision_of, rounded, rounded_weights, state_precision_of, with_pairs
from stacks import assert_all_close, assert_same_bits, normal, offsets_of, pad

rng = np.random.default_rng(0)
NEW_CELLS = {
    "lstm": lambda c, h: random_cell(rng, rr.LstmCell, c, h),
    "projected": lambda c, h: random_cell(rng, rr.LstmCell, c, h + 3, h, peepholes=True, clip=3),
    "elman": lambda c, h: random_cell(rng, rr.ElmanCell, c, h, activation="relu"),
}
every_new_cell = pytest.mark.parametrize("make", NEW_CELLS.values(), ids=NEW_CELLS)


@settings(max_examples=150)
@given(problems())
def test_random_stacks_match_the_reference(problem):
    wanted = expected(problem.layers, problem.x, problem.lengths, problem.state)
    for isa in rr.isas():
        model = rr.Rnn(problem.layers, isa=isa)
        assert_all_close(model(problem.x, problem.lengths, state=problem.state), wanted)


@every_new_cell
def test_every_width_and_number_of_live_sequences(isa, make):
    for hidden, lengths in [*((h, [3, 1]) for h in range(1, 68)), (270, np.arange(1, 34))]:
        inputs = [1, 3, 17][hidden % 3]
        layers, x = [rr.Layer(backward=make(inputs, hidden))], normal(rng, sum(lengths), inputs)
        assert_all_close(
            rr.Rnn(layers, isa=isa)(x, lengths, threads=1), expected(layers, x, lengths)
        )


@settings(max_examples=12)
@given(problems())
def test_the_same_bits_alone_padded_threaded_and_pickled(isa, precision, problem):
    model = rr.Rnn(problem.layers, precision, isa)
    x, lengths, state = problem.x, problem.lengths, problem.state
    y, final = model(x, lengths, state=state, threads=1)
    twin = rr.Rnn(pickle.loads(pickle.dumps(model)).layers, precision, isa)
    padded = twin(pad(x, lengths, max(lengths) + 1, np.nan), lengths, state=state, threads=3)
    assert_same_bits(padded[0], pad(y, lengths, max(lengths) + 1))
    assert_same_bits(padded[1], final)
    for n, rows in enumerate(np.split(np.arange(len(x)), offsets_of(lengths)[1:-1])):
        alone = model(x[rows], state=None if state is None else state[n : n + 1])
        assert_same_bits(alone[0], y[rows])
        assert_same_bits(alone[1][0], final[n])


@every_new_cell
@pytest.mark.parametrize("slots", [1, 3, 70])
def test_streams_and_chunks_carry_the_whole_state(isa, precision, make, slots):
    model = rr.Rnn([rr.Layer(make(5, 130)), rr.Layer(make(130, 18))], precision, isa)
    x, stream = normal(rng, slots, 20, 5), model.stream(slots)
    y, final = model(x)
    _, state = model(x[:, :7])
    _, state = model(x[:, :0], state=state)
    assert_same_bits(model(x[:, 7:], state=state)[0], y[:, 7:])
    stream.set_state(state)
    assert_same_bits(np.stack([stream.step(x[:, t]) for t in range(7, 20)], 1), y[:, 7:])
    assert_same_bits(stream.state, final)
    stream.reset()
    assert_same_bits(stream.step(x[:, 0]), y[:, 0])


@every_new_cell
def test_loud_neighbours_nan_and_strides(isa, precision, make):
    model = rr.Rnn([rr.Layer(make(21, 19), make(21, 19)), rr.Layer(make(38, 7))], precision, isa)
    x, state = normal(rng, 3, 5, 21), normal(rng, 3, model.state_size)
    clean = model(x, state=state)[0]
    for layout in LAYOUTS.values():
        dense = (np.array(layout(each), np.float32, order="C") for each in (x, state))
        wanted = model(next(dense), state=next(dense))[0]
        assert_same_bits(model(layout(x), state=layout(state))[0], wanted)
    x[0] *= 100
    x[1, 0, 20] = np.nan
    y = model(x, state=state)[0]
    assert np.isnan(y[1]).all()
    assert_same_bits(y[2], clean[2])


@pytest.mark.parametrize("low", ["bf16", "int8"])
@settings(max_examples=80)
@given(problems([["forward"]], [rr.LstmCell, rr.ElmanCell], depth=1))
def test_a_step_follows_its_arithmetic(low, problem):
    cell = problem.layers[0].forward
    x, state = (
        normal(rng, len(problem.lengths), n) for n in (problem.x.shape[1], state_size(cell))
    )

    of_input = precision_of(low, *cell.input_weights.shape)
    of_state = state_precision_of(low, *cell.recurrent_weights.shape)

    def next_state(isa, nudge):
        """The projection's operands are computed, so one near a tie may round either way."""
        for_weights, for_rows = (None, isa) if isinstance(cell, rr.LstmCell) else (isa, None)

        def times(rows, matrix, precision=of_state):
            weights, covered = (
                rounded_weights(precision, for_weights, matrix),
                with_pairs(for_rows, rows, -1),
            )
            product = rounded(precision, rows, range_of=covered) @ weights
            if matrix is not getattr(cell, "projection", None) or precision == "f32":
                return product
            margin = 2e-6 * np.maximum(np.abs(covered).max(1, keepdims=True), 1)
            below, above = (rounded(low, rows + m, range_of=covered) for m in (-margin, margin))
            return product + nudge * (above - below) @ np.abs(weights)

        return step(cell, times(x, cell.input_weights, of_input), state, times)

    for isa in rr.isas():
        actual = rr.Rnn(problem.layers, low, isa)(x[:, None], state=state)[1]
        np.testing.assert_array_less(next_state(isa, -1) - 1e-5, actual)
        np.testing.assert_array_less(actual, next_state(isa, 1) + 1e-5)


@every_new_cell
def test_a_layer_names_the_precision_of_each_product(isa, make):
    layer, x = rr.Layer(make(9, 40)), normal(rng, 6, 9)
    exact = rr.Rnn([layer], "f32", isa)(x)[0]
    both = replace(layer, input_precision="f32", recurrent_precision="f32")
    assert_same_bits(rr.Rnn([both], "int8", isa)(x)[0], exact)
    y = rr.Rnn([replace(layer, input_precision="f32")], "int8", isa)(x)[0]
    assert not np.array_equal(y[1:], exact[1:])
    assert pickle.loads(pickle.dumps(both)).recurrent_precision == "f32"


W, U = np.ones((2, 12)), np.ones((3, 12))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rr.LstmCell(W, U[:2]), r"needs a projection of shape \[3, 2\]"),
        (lambda: rr.LstmCell(W, U[:2], projection=np.ones((2, 3))), r"projection.*\[3, 2\]"),
        (lambda: rr.LstmCell(W, U, np.ones(9)), r"bias: expected shape \[12\]"),
        (lambda: rr.LstmCell(W, U, peepholes=np.ones(12)), r"peepholes: expected shape \[9\]"),
        (lambda: rr.LstmCell(W, U, projection=np.ones((3, 2))), r"projection.*\[3, 3\]"),
        (lambda: rr.LstmCell(W, U, projection=np.ones(3)), r"projection.*\[H, P\]"),
        (lambda: rr.LstmCell(W, U, peepholes=np.full(9, np.nan)), "peepholes: expected finite"),
        (lambda: rr.LstmCell(W, U, clip=0), "clip: expected a finite, positive"),
        (lambda: rr.LstmCell(W, U, clip=1e-60), "clip: expected a finite, positive"),
        (lambda: rr.LstmCell(W, U, gate_activation="hard_sigmoid"), "or a HardSigmoid"),
        (lambda: rr.LstmCell(W, U, gate_activation=rr.HardSigmoid(-1)), "slope"),
        (lambda: rr.ElmanCell(W, U), r"recurrent_weights: expected shape \[3, 3\]"),
        (lambda: rr.Layer(input_precision="f16"), "input_precision"),
    ],
)
def test_bad_cells(make, message):
    with pytest.raises(ValueError, match=message):
        rr.Rnn([rr.Layer(make())])


def test_bad_models_and_calls():
    layers = [rr.Layer(rr.LstmCell(W, U))]
    with pytest.raises(TypeError, match="a GruCell, got LstmCell; use Rnn"):
        rr.Gru(layers)
    with pytest.raises(ValueError, match=r"state: expected shape \[1, 6\], got \[1, 3\]"):
        rr.Lstm(layers)(np.ones((4, 2)), state=np.ones((1, 3)))
    with pytest.raises(ValueError, match=r"lengths\[0\]"):
        rr.Lstm(layers)(np.ones((4, 2)), [-1, 5])


def test_keras_weights_refuse_another_cells_options():
    with pytest.raises(ValueError, match=r"reset: expected none, .* an LSTM"):
        rr.Rnn.from_keras([W, U], reset="after")
