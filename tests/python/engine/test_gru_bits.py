"""A sequence's result depends on nothing but the sequence, the model, the precision and the ISA."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from ml_dtypes import bfloat16

import raggedrnn as rr
from layouts import LAYOUTS, stepped
from stacks import assert_same_bits, normal, offsets_of, pad, problems, random_layers


@pytest.fixture(params=["before", "after"])
def reset(request):
    return request.param


@settings(max_examples=15)
@given(problems())
def test_alone_batched_padded_and_threaded(isa, precision, problem):
    gru = rr.Gru(problem.layers, precision, isa)
    x, lengths, state = problem.x, problem.lengths, problem.state
    y, final = gru(x, lengths, state=state, threads=1)

    offsets = offsets_of(lengths)
    for threads in (2, 3):
        threaded = gru(x, offsets=offsets, state=state, threads=threads)
        assert_same_bits(threaded[0], y)
        assert_same_bits(threaded[1], final)

    steps = max(lengths) + 1
    padded = gru(pad(x, lengths, steps, np.nan), lengths, state=state)
    assert_same_bits(padded[0], pad(y, lengths, steps))
    assert_same_bits(padded[1], final)

    for n in range(len(lengths)):
        rows = slice(offsets[n], offsets[n + 1])
        alone = gru(x[rows], state=None if state is None else state[n : n + 1])
        assert_same_bits(alone[0], y[rows])
        assert_same_bits(alone[1][0], final[n])


@pytest.mark.parametrize("others", [2, 7, 64])
@pytest.mark.parametrize("threads", [1, 2])
def test_loud_neighbours_change_nothing(isa, precision, reset, others, threads):
    rng = np.random.default_rng(others)
    gru = rr.Gru(random_layers(rng, [40, 100, 67], reset=reset), precision, isa)
    lengths = rng.integers(20, 40, others + 1)
    x = 100 * normal(rng, lengths.sum(), 40)
    rows = slice(lengths[0], lengths[0] + lengths[1])
    x[rows] /= 100
    assert_same_bits(gru(x, lengths, threads=threads)[0][rows], gru(x[rows], threads=1)[0])


@pytest.mark.parametrize("cuts", [[7, 7], range(1, 100)])
def test_chunks_carry_the_state(isa, precision, reset, cuts):
    rng = np.random.default_rng(0)
    gru = rr.Gru(random_layers(rng, [5, 70, 18], ["forward"], reset=reset), precision, isa)
    x = normal(rng, 100, 5)
    state, pieces = None, []
    for chunk in np.split(x, cuts):
        y, state = gru(chunk, state=state)
        pieces.append(y)
    assert_same_bits(np.vstack(pieces), gru(x)[0])
    assert_same_bits(state, gru(x)[1])


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("shape", [(12, 19), (3, 7, 19)])
def test_any_layout_gives_the_bits_of_a_dense_copy(isa, precision, layout, shape):
    rng = np.random.default_rng(0)
    shapes = [shape, (3, 21), (19, 63), (21, 63), (63,), (63,)]
    arrays = [layout(normal(rng, *each) / 4) for each in shapes]

    def run(x, state, *weights):
        gru = rr.Gru([rr.Layer(rr.GruCell(*weights, reset="after"))], precision, isa)
        return gru(x, [4, 1, 7], state=state)

    dense = run(*(np.array(array, np.float32, order="C") for array in arrays))
    for ours, wanted in zip(run(*arrays), dense, strict=True):
        assert_same_bits(ours, wanted)


@pytest.mark.parametrize("layout", ["transposed", "stepped", "reversed"])
def test_strided_output(isa, precision, layout):
    rng = np.random.default_rng(0)
    gru = rr.Gru(random_layers(rng, [5, 19]), precision, isa)
    x = normal(rng, 3, 7, 5)
    out = LAYOUTS[layout](np.full((3, 7, 38), np.nan, np.float32))
    assert gru(x, [4, 0, 7], out=out)[0] is out
    assert_same_bits(out, gru(x, [4, 0, 7])[0])


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_nan_reaches_its_own_sequence_and_no_other(isa, precision, reset, activation):
    rng = np.random.default_rng(0)
    gru = rr.Gru(
        random_layers(rng, [21, 19, 7], reset=reset, activation=activation), precision, isa
    )
    x = normal(rng, 15, 21)
    clean = gru(x, [5, 5, 5])[0]
    x[7, 20] = np.nan
    y = gru(x, [5, 5, 5])[0]
    assert np.isnan(y[5:10]).all()
    assert_same_bits(np.delete(y, range(5, 10), 0), np.delete(clean, range(5, 10), 0))


@pytest.mark.parametrize("layout", [np.asarray, stepped])
@pytest.mark.parametrize("width", [5, 48, 300])
def test_bf16_arrays_give_the_rounded_result_of_f32_ones(isa, precision, layout, width):
    rng = np.random.default_rng(0)
    gru = rr.Gru(random_layers(rng, [width, 9, width]), precision, isa)
    x = layout(normal(rng, 2, 4, width).astype(bfloat16))
    wanted, wanted_state = gru(x.astype(np.float32), [4, 2])
    for out in (None, layout(np.ones(wanted.shape, bfloat16))):
        y, state = gru(x, [4, 2], out=out)
        assert_same_bits(y, wanted.astype(bfloat16))
        assert_same_bits(state, wanted_state)


def test_python_threads_share_a_model():
    rng = np.random.default_rng(0)
    gru = rr.Gru(random_layers(rng, [32, 64]))
    inputs = [normal(rng, *shape, 32) for shape in rng.integers(1, 20, (200, 2))]
    with ThreadPoolExecutor(6) as pool:
        for x, (y, _) in zip(inputs, pool.map(gru, inputs), strict=True):
            assert_same_bits(y, gru(x, threads=1)[0])
