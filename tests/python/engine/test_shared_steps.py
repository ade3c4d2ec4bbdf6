"""Steps that several cores share, and cells that share a vector, give the bits of plain ones."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import raggedrnn as rr
from random_models import CELLS, every_cell
from stacks import assert_same_bits, normal

rng = np.random.default_rng(0)


@every_cell
def test_one_sequence_and_a_stream_on_any_threads(isa, precision, make):
    model = rr.Rnn([rr.Layer(make(450, 650))], precision, isa)
    x = normal(rng, 12, 450)
    y, final = model(x, threads=1)
    for threads in (2, 3, 8):
        assert_same_bits(model(x, threads=threads)[0], y)
        stream = model.stream(threads=threads)
        assert_same_bits(np.vstack([stream.step(frame) for frame in x[:, None]]), y)
        assert_same_bits(stream.state, final)


@pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs /proc, two CPUs"
)
@pytest.mark.parametrize("call", ["model(x, threads=N)", "model.stream(threads=N).step(x[:1])"])
def test_such_a_model_does_share_its_steps(call):
    """One sequence is one pass, so only a shared step can start a worker."""
    program = f"""if True:
        import os, numpy as np, raggedrnn as rr
        cell = rr.ElmanCell(np.zeros((450, 650)), np.zeros((650, 650)))
        model, x = rr.Rnn([rr.Layer(cell)], "int8"), np.ones((12, 450), np.float32)
        for N in (1, 2):
            {call}
            print(len(os.listdir("/proc/self/task")))
    """
    alone, shared = map(int, subprocess.check_output([sys.executable, "-c", program]).split())
    assert shared == alone + 1


def test_a_stream_keeps_its_threads_in_a_pickle_and_checks_them():
    model = rr.Rnn([rr.Layer(CELLS["lstm"](3, 4))])
    assert pickle.loads(pickle.dumps(model.stream(threads=2))).__getstate__()["threads"] == 2
    with pytest.raises(ValueError, match="threads"):
        model.stream(threads=0)


@every_cell
@pytest.mark.parametrize("hidden", range(1, 9))
def test_cells_of_a_few_units_in_a_batch_and_alone(isa, make, hidden):
    model = rr.Rnn([rr.Layer(make(3, hidden), make(3, hidden))], isa=isa)
    x = normal(rng, 27, 5, 3)
    x[4, 2] = np.nan
    y, alone = model(x)[0], np.stack([model(sequence)[0] for sequence in x])
    np.testing.assert_array_equal(y, alone)
    assert np.isnan(y).any(axis=(1, 2)).sum() == 1


@pytest.mark.parametrize("low", ["bf16", "int8", "int16"])
def test_small_products_stay_f32_unless_their_layer_says_otherwise(isa, low):
    cell, x = CELLS["lstm"](16, 12), normal(rng, 9, 16)
    exact = rr.Rnn([rr.Layer(cell)], "f32", isa)(x)[0]
    assert_same_bits(rr.Rnn([rr.Layer(cell)], low, isa)(x)[0], exact)
    named = rr.Rnn([rr.Layer(cell, input_precision=low)], "f32", isa)(x)[0]
    assert 0 < np.abs(named - exact).max() < 0.05
