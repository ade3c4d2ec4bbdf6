"""Gru against the float64 reference and ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from onnx import TensorProto, helper, numpy_helper

import raggedrnn as rr
from stacks import assert_all_close, cells_of, expected, normal, pad, problems, random_layers


@settings(max_examples=120)
@given(problems())
def test_random_stacks_match_the_reference(problem):
    wanted = expected(problem.layers, problem.x, problem.lengths, problem.state)
    for isa in rr.isas():
        gru = rr.Gru(problem.layers, isa=isa)
        assert_all_close(gru(problem.x, problem.lengths, state=problem.state), wanted)


@pytest.mark.parametrize("reset", ["before", "after"])
def test_wide_layers_match_the_reference(isa, reset):
    rng = np.random.default_rng(0)
    layers = random_layers(rng, [1030, 1024], ["forward"], reset=reset)
    x, lengths = normal(rng, 14, 1030), [5, 9]
    assert_all_close(rr.Gru(layers, isa=isa)(x, lengths), expected(layers, x, lengths))


@pytest.mark.parametrize("reset", ["before", "after"])
def test_every_number_of_live_sequences_matches_the_reference(isa, reset):
    rng = np.random.default_rng(0)
    layers = random_layers(rng, [3, 270], ["backward"], reset=reset)
    lengths = np.arange(1, 34)
    x = normal(rng, lengths.sum(), 3)
    assert_all_close(rr.Gru(layers, isa=isa)(x, lengths, threads=1), expected(layers, x, lengths))


def onnx_gru(layer):
    cells = [cell for cell, _ in cells_of(layer)]
    weights = {
        "W": [cell.input_weights.T for cell in cells],
        "R": [cell.recurrent_weights.T for cell in cells],
        "B": [np.r_[cell.bias, cell.recurrent_bias] for cell in cells],
    }
    node = helper.make_node(
        "GRU",
        ["X", "W", "R", "B", "lengths", "h0"],
        ["Y", "Y_h"],
        hidden_size=len(cells[0].recurrent_weights),
        direction="bidirectional" if len(cells) == 2 else "forward" if layer.forward else "reverse",
        linear_before_reset=int(cells[0].reset == "after"),
        activations=["Sigmoid", cells[0].activation.title()] * len(cells),
    )
    types = {"X": TensorProto.FLOAT, "lengths": TensorProto.INT32, "h0": TensorProto.FLOAT}
    graph = helper.make_graph(
        [node],
        "gru",
        [helper.make_tensor_value_info(name, kind, None) for name, kind in types.items()],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in node.output],
        [numpy_helper.from_array(np.stack(arrays), name) for name, arrays in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
    return onnxruntime.InferenceSession(model.SerializeToString())


@pytest.mark.parametrize("directions", [["forward"], ["backward"], ["forward", "backward"]])
@pytest.mark.parametrize("reset", ["before", "after"])
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_onnx_runtime_agrees(isa, directions, reset, activation):
    rng = np.random.default_rng(1)
    for inputs, hidden in rng.integers(1, 68, (4, 2)):
        layers = random_layers(
            rng, [inputs, hidden], directions, reset=reset, activation=activation
        )
        lengths = rng.integers(1, 13, 9).astype(np.int32)
        x = pad(normal(rng, lengths.sum(), inputs), lengths, 12)
        state = normal(rng, 9, len(directions), hidden)
        y, final = onnx_gru(layers[0]).run(
            None, {"X": x.swapaxes(0, 1), "lengths": lengths, "h0": state.swapaxes(0, 1)}
        )
        assert_all_close(
            rr.Gru(layers, isa=isa)(x, lengths, state=state.reshape(9, -1)),
            (y.transpose(2, 0, 1, 3).reshape(9, 12, -1), final.swapaxes(0, 1).reshape(9, -1)),
        )


def activation_of(isa, name, values):
    """Reads an activation through one step of a cell whose other gates are saturated."""
    # sigmoid: h = 1 and c = 0 leave z.  tanh: z = 0 leaves c.
    weights, bias, h = (
        ([1, 0, 0], [0, 0, 0], 1) if name == "sigmoid" else ([0, 0, 1], [-99, 0, 0], 0)
    )
    cell = rr.GruCell(np.float32([weights]), np.zeros((1, 3)), np.float32(bias), reset="after")
    gru = rr.Gru([rr.Layer(cell)], isa=isa)
    return gru(values[:, None, None], state=np.full((len(values), 1), h, np.float32))[0].ravel()


@pytest.mark.parametrize("name", ["sigmoid", "tanh"])
def test_activations_are_accurate_unbiased_and_bounded(isa, name):
    tiny_to_huge = np.geomspace(1e-30, 3e38, 2000)
    x = np.r_[np.linspace(-20, 20, 200_001), tiny_to_huge, -tiny_to_huge].astype(np.float32)
    exact = np.tanh(np.float64(x)) if name == "tanh" else 0.5 + 0.5 * np.tanh(np.float64(x) / 2)
    actual = activation_of(isa, name, x)
    error = actual - exact
    assert np.abs(error).max() < 4e-7
    assert np.abs(error[:200_000].reshape(40, -1).mean(axis=1)).max() < 6e-8
    assert np.abs(actual).max() <= 1
