"""Bad input is refused by name, before anything is written."""

import numpy as np
import pytest

import raggedrnn as rr
from stacks import assert_same_bits, normal, random_cell, random_layers

rng = np.random.default_rng(0)
GRU = rr.Gru(random_layers(rng, [3, 2]))
ROWS = normal(rng, 6, 3)
PADDED = ROWS.reshape(2, 3, 3)


@pytest.mark.parametrize(
    ("x", "arguments", "error", "message"),
    [
        (ROWS, {"lengths": [7, -1]}, ValueError, r"lengths\[0\]: expected 0 to 6.*got 7"),
        (ROWS, {"lengths": [-1, 7]}, ValueError, r"lengths\[0\].*got -1"),
        (ROWS, {"lengths": [2, 3]}, ValueError, "lengths: expected a sum of 6.*got 5"),
        (ROWS, {"lengths": [2**63 - 1] * 2 + [8]}, ValueError, r"lengths\[0\]"),
        (ROWS, {"lengths": [3.0, 3.0]}, TypeError, "lengths: expected integers"),
        (ROWS, {"lengths": [[3, 3]]}, ValueError, "lengths: expected one dimension"),
        (PADDED, {"lengths": [1, 4]}, ValueError, r"lengths\[1\]: expected 0 to 3.*got 4"),
        (PADDED, {"lengths": [1]}, ValueError, "lengths: expected one for each of the 2"),
        (ROWS, {"offsets": [0, 4, 2, 6]}, ValueError, r"offsets\[2\]: expected at least 4"),
        (ROWS, {"offsets": [1, 6]}, ValueError, r"offsets\[0\]: expected 0, got 1"),
        (ROWS, {"offsets": [0, 7]}, ValueError, "offsets: expected the last to be 6"),
        (ROWS, {"offsets": []}, ValueError, "offsets: expected at least"),
        (PADDED, {"offsets": [0, 3, 6]}, ValueError, r"offsets: expected x of shape \[rows, C\]"),
        (ROWS, {"lengths": [6], "offsets": [0, 6]}, ValueError, "lengths and offsets"),
        (ROWS[:, :2], {}, ValueError, r"x: expected shape \[rows, 3\].*got \[6, 2\]"),
        (ROWS[0], {}, ValueError, "x: expected shape"),
        (ROWS.astype(np.int32), {}, TypeError, "x: expected float32.*got int32"),
        (ROWS.astype(np.float16), {}, TypeError, "x: expected float32.*got float16"),
        (ROWS.astype(np.uint16), {}, TypeError, "x: expected float32.*got uint16"),
        (ROWS, {"state": np.zeros(4)}, ValueError, r"state: expected shape \[1, 4\], got \[4\]"),
        (PADDED, {"state": np.zeros((3, 4))}, ValueError, r"state: expected shape \[2, 4\]"),
        (PADDED, {"state": np.zeros((2, 2, 2))}, ValueError, r"state: expected shape \[2, 4\]"),
        (ROWS, {"state": np.zeros((1, 4), int)}, TypeError, "state: expected float32"),
        (ROWS, {"threads": 0}, ValueError, "threads: expected 1 to 1024, got 0"),
        (ROWS, {"threads": 1.5}, TypeError, "threads: expected an integer"),
    ],
)
def test_bad_calls(x, arguments, error, message):
    out = np.full((*x.shape[:-1], 4), 7, np.float32)
    with pytest.raises(error, match=message):
        GRU(x, out=out, **arguments)
    assert (out == 7).all()


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros((6, 5), np.float32), ValueError, r"out: expected shape \[6, 4\]"),
        (np.zeros((6, 4)), TypeError, "out: expected float32, got float64"),
        (np.broadcast_to(np.float32(0), (6, 4)), ValueError, "out.*read-only"),
        ([[0.0] * 4] * 6, TypeError, "out: expected an array, got list"),
        (
            np.lib.stride_tricks.as_strided(np.zeros(24, np.float32), (6, 4), (8, 4)),
            ValueError,
            "overlap each other",
        ),
    ],
)
def test_bad_outputs(out, error, message):
    with pytest.raises(error, match=message):
        GRU(ROWS, out=out)


def test_overlapping_buffers_are_refused_and_neighbouring_ones_are_not():
    both = normal(rng, 6, 7)
    before = both.copy()
    with pytest.raises(ValueError, match="overlaps x"):
        GRU(both[:, :3], out=both[:, 2:6])
    with pytest.raises(ValueError, match="overlaps state"):
        GRU(ROWS, state=both[5:, :4], out=both[:, 3:])
    assert_same_bits(both, before)

    GRU(both[:, :3], out=both[:, 3:])
    assert_same_bits(both, np.hstack([before[:, :3], GRU(before[:, :3])[0]]))


def build(reset="after", activation="tanh", **changes):
    weights = {"input_weights": np.zeros((3, 6)), "recurrent_weights": np.zeros((2, 6))} | changes
    return rr.Gru([rr.Layer(rr.GruCell(**weights, reset=reset, activation=activation))])


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        (
            {"input_weights": np.zeros((6, 3))},
            ValueError,
            r"input_weights: expected shape \[6, 6\]",
        ),
        ({"input_weights": np.zeros((0, 6))}, ValueError, "input_weights.*C from 1 to 65536"),
        ({"input_weights": np.zeros((65537, 6))}, ValueError, "input_weights.*C from 1 to 65536"),
        ({"input_weights": np.zeros((3, 6), int)}, TypeError, "input_weights: expected a floating"),
        ({"recurrent_weights": np.zeros((6, 2))}, ValueError, "recurrent_weights: expected shape"),
        ({"recurrent_weights": np.zeros(6)}, ValueError, "recurrent_weights: expected shape"),
        ({"bias": np.zeros(5)}, ValueError, r"layer 0 forward bias: expected shape \[6\]"),
        ({"bias": [0, 0, np.nan, 0, 0, 0]}, ValueError, r"bias: expected finite.*nan at \[2\]"),
        ({"recurrent_bias": np.full(6, np.inf)}, ValueError, "recurrent_bias: expected finite"),
        ({"input_weights": np.full((3, 6), 1e39)}, ValueError, "input_weights: expected finite"),
        ({"reset": True}, ValueError, "reset: expected 'before' or 'after', got True"),
        (
            {"activation": "elu"},
            ValueError,
            "activation: expected 'tanh' or 'relu' or 'linear', got 'elu'",
        ),
    ],
)
def test_bad_cells(changes, error, message):
    with pytest.raises(error, match=message):
        build(**changes)


def test_bad_stacks():
    cell = random_cell(rng, 3, 2)
    with pytest.raises(ValueError, match="layers: expected 1 to 1024, got 0"):
        rr.Gru([])
    with pytest.raises(TypeError, match="expected each to be a Layer, got GruCell"):
        rr.Gru([cell])
    with pytest.raises(ValueError, match="layer 0: expected a forward or a backward cell"):
        rr.Gru([rr.Layer()])
    with pytest.raises(ValueError, match=r"layer 1: expected an input width of 4.*got 3"):
        rr.Gru([rr.Layer(cell, cell), rr.Layer(cell)])
    with pytest.raises(ValueError, match="one input width in both directions, got 3 and 5"):
        rr.Gru([rr.Layer(cell, random_cell(rng, 5, 2))])
    with pytest.raises(ValueError, match="precision: expected 'f32'"):
        rr.Gru([rr.Layer(cell)], precision="f16")


def test_the_isa_comes_from_the_argument_then_the_environment(monkeypatch):
    monkeypatch.delenv("RAGGEDRNN_ISA", raising=False)
    assert rr.Gru(GRU.layers).isa == rr.isas()[0]
    monkeypatch.setenv("RAGGEDRNN_ISA", "portable")
    assert rr.Gru(GRU.layers).isa == "portable"

    missing = "avx2" if "neon" in rr.isas() else "neon"
    monkeypatch.setenv("RAGGEDRNN_ISA", missing)
    assert rr.Gru(GRU.layers, isa="portable").isa == "portable"
    with pytest.raises(ValueError, match=f"RAGGEDRNN_ISA: .*portable.*got '{missing}'"):
        rr.Gru(GRU.layers)
    with pytest.raises(ValueError, match=f"isa: .*got '{missing}'"):
        rr.Gru(GRU.layers, isa=missing)


def test_a_model_does_not_follow_the_arrays_that_it_was_built_from():
    weights = normal(rng, 3, 6)
    gru = build(input_weights=weights)
    before = gru(ROWS)[0]
    weights[:] = 0
    assert_same_bits(gru(ROWS)[0], before)
    assert_same_bits(rr.Gru(gru.layers)(ROWS)[0], before)
    with pytest.raises(ValueError, match="read-only"):
        gru.layers[0].forward.input_weights[:] = 0


def test_a_weight_that_bf16_cannot_hold():
    weights = np.full((20, 60), 3.4e38, np.float32)
    layers = [rr.Layer(rr.GruCell(weights, np.ones((20, 60)), reset="after"))]
    assert np.isfinite(rr.Gru(layers)(np.zeros((1, 20)))[0]).all()
    with pytest.raises(ValueError, match=r"input_weights.*bf16"):
        rr.Gru(layers, "bf16")
