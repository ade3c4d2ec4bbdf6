"""Gru.from_onnx against ONNX Runtime and the standard's own node tests."""

import warnings
from importlib import import_module

import numpy as np
import onnx
import pytest
from onnx.helper import make_node
from onnx.numpy_helper import from_array

import onnx_models
import raggedrnn as rr
from onnx_models import gru_node, gru_weights, model_of, one_gru
from raggedrnn._onnx.file import load
from raggedrnn._onnx.nodes import recurrent_nodes
from stacks import normal

rng = np.random.default_rng(0)
WEIGHTS = gru_weights(rng)


def run_as_onnx(gru, x, layout=0):
    """Y and Y_h in ONNX's layouts."""
    layer = gru.layers[0]
    directions = (layer.forward is not None) + (layer.backward is not None)
    y, state = gru(x if layout else x.swapaxes(0, 1))
    y, state = y.reshape(*y.shape[:2], directions, -1), state.reshape(len(y), directions, -1)
    return (y, state) if layout else (y.transpose(1, 2, 0, 3), state.swapaxes(0, 1))


def assert_matches(gru, model):
    x = normal(rng, 9, 3, gru.input_size)
    np.testing.assert_allclose(run_as_onnx(gru, x)[0], onnx_models.run(model, X=x)[0], 0, 1e-5)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("after", [0, 1])
@pytest.mark.parametrize("inputs", ["XWR", "XWRB"])
def test_attributes(direction, after, inputs):
    count = 1 + (direction == "bidirectional")
    model = one_gru(
        gru_weights(rng, directions=count),
        inputs=list(inputs),
        direction=direction,
        linear_before_reset=after,
        activations=["Sigmoid", "Relu", "sigmoid", "tanh"][: 2 * count],
    )
    assert_matches(rr.Gru.from_onnx(model), model)


@pytest.mark.parametrize("place", onnx_models.PLACEMENTS)
def test_weights_are_found_wherever_they_are(place):
    assert_matches(rr.Gru.from_onnx(place(WEIGHTS)), place(WEIGHTS))


def test_external_data(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(one_gru(WEIGHTS), path, save_as_external_data=True, location="data", size_threshold=0)
    assert_matches(rr.Gru.from_onnx(path), one_gru(WEIGHTS))
    with pytest.raises(ValueError, match="external data of W is not loaded"):
        rr.Gru.from_onnx(onnx.load(path, load_external_data=False))
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        tensor.external_data.remove(next(e for e in tensor.external_data if e.key == "length"))
    path.write_bytes(model.SerializeToString())
    assert_matches(rr.Gru.from_onnx(path), one_gru(WEIGHTS))
    (tmp_path / "data").unlink()
    with pytest.raises(ValueError, match=r"model\.onnx: not a valid ONNX file.*data"):
        rr.Gru.from_onnx(path)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [("location", "../data", "outside the model's folder"), ("length", "9" * 15, "past the end")],
)
def test_external_data_stays_within_its_folder_and_its_file(tmp_path, key, value, message):
    (path := tmp_path / "folder/model.onnx").parent.mkdir()
    onnx.save(one_gru(WEIGHTS), path, save_as_external_data=True, location="data", size_threshold=0)
    (tmp_path / "data").write_bytes(path.with_name("data").read_bytes())
    model = onnx.load(path, load_external_data=False)
    next(e for e in model.graph.initializer[0].external_data if e.key == key).value = value
    path.write_bytes(model.SerializeToString())
    with pytest.raises(ValueError, match=message):
        rr.Gru.from_onnx(path)


def test_several_nodes_need_a_name():
    nodes = [gru_node(name="first"), gru_node(outputs=["Z"], linear_before_reset=1)]
    model = model_of(nodes, ["X"], ["Y", "Z"], WEIGHTS)
    assert rr.Gru.from_onnx(model, node="#1").layers[0].forward.reset == "after"
    with pytest.raises(ValueError, match="2 GRUs, so give node one of: 'first', '#1'"):
        rr.Gru.from_onnx(model)
    with pytest.raises(ValueError, match="node: expected one of 'first', '#1', got 'x'"):
        rr.Gru.from_onnx(model, node="x")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (one_gru(WEIGHTS, clip=3.0), "clip is not supported"),
        (one_gru(WEIGHTS, activations=["Softsign", "Tanh"]), "gate activation Softsign"),
        (one_gru(WEIGHTS, activations=["Sigmoid", "Elu"]), "candidate activation Elu"),
        (one_gru(WEIGHTS, direction="bidirectional"), r"W: expected shape \[2, 21, 5\]"),
        (model_of([gru_node()], ["X", "W", "R", "B"], ["Y"]), "W is not a constant"),
        (one_gru(WEIGHTS, direction=1), "malformed"),
        (
            model_of([onnx.helper.make_node("Identity", ["W"], ["W"]), gru_node()], ["X"], ["Y"]),
            "W is not a constant",
        ),
        (model_of([], ["X"], ["X"]), "no GRU node"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(ValueError, match=message):
        rr.Gru.from_onnx(model)


def with_initial_state(nodes, state):
    constants = WEIGHTS | {"h": state, "shape": np.int64([1, 3, 7]), "copies": np.int64([1, 3, 1])}
    nodes = [*nodes, gru_node(["X", "W", "R", "B", "", "h0"])]
    return model_of(nodes, ["X", "fed"], ["Y"], constants)


SPREADING = [
    [make_node("Identity", ["h"], ["h0"])],
    [make_node("Expand", ["h", "shape"], ["h0"])],
    [make_node("Tile", ["h", "copies"], ["h0"])],
    [make_node("Concat", ["fed", "h"], ["h0"], axis=1)],
    [make_node("Shape", ["fed"], ["s"]), make_node("Expand", ["h", "s"], ["h0"])],
]


@pytest.mark.parametrize("nodes", SPREADING)
def test_a_learned_initial_state_is_not_dropped_in_silence(nodes):
    rr.Gru.from_onnx(with_initial_state(nodes, np.zeros((1, 1, 7), np.float32)))
    with pytest.warns(UserWarning, match="initial_h.*pass it as state=") as warned:
        rr.Gru.from_onnx(with_initial_state(nodes, np.ones((1, 1, 7), np.float32)))
    assert [warning.filename for warning in warned] == [__file__]


def test_only_a_state_that_is_zero_or_the_callers_goes_without_a_warning():
    def load(*node, **attributes):
        rr.Gru.from_onnx(with_initial_state([make_node(*node, **attributes)], np.float32(0)))

    load("Transpose", ["fed"], ["h0"])
    load("ConstantOfShape", ["shape"], ["h0"])
    with pytest.warns(UserWarning, match="constant initial_h"):
        load("ConstantOfShape", ["shape"], ["h0"], value=from_array(np.float32([1])))
    with pytest.warns(UserWarning, match="computed initial_h"):
        load("Tanh", ["fed"], ["h0"])
    with pytest.warns(UserWarning, match="computed initial_h"):
        load("Transpose", ["X"], ["h0"])


def test_constant_lengths_that_are_spread_over_the_batch():
    nodes = [make_node("Expand", ["two", "n"], ["lengths"]), gru_node([*"XWRB", "lengths"])]
    with pytest.warns(UserWarning, match="constant sequence_lens"):
        rr.Gru.from_onnx(model_of(nodes, ["X", "n"], ["Y"], WEIGHTS | {"two": np.int32([2])}))


def standard_cases():
    """The standard's node tests, which are made by importing their modules."""
    cases = import_module("onnx.backend.test.case.node")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in ("gru", "layernormalization"):
            import_module(f"{cases.__name__}.{name}")
    return {case.name: case for case in cases._NodeTestCases if "expanded" not in case.name}


CASES = standard_cases()


def test_the_standards_cases_are_there():
    assert {"test_gru_batchwise", "test_layer_normalization_default_axis"} <= CASES.keys()


@pytest.mark.parametrize("name", CASES)
def test_the_standards_own_cases(isa, name):
    case = CASES[name]
    ((inputs, outputs),) = case.data_sets
    (node,) = case.model.graph.node
    attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    if node.op_type == "GRU":
        weights = dict(zip(node.input[1:], inputs[1:], strict=True))
        assert len(weights) <= 3
        gru = rr.Gru.from_onnx(model_of([node], node.input[:1], [], weights), isa=isa)
        results = run_as_onnx(gru, inputs[0], attributes.get("layout", 0))
    else:
        y, mean, variance = rr.layer_norm(*inputs, return_stats=True, isa=isa, **attributes)
        inverse = (variance + attributes.get("epsilon", 1e-5)) ** -0.5
        results = y, mean.reshape(outputs[1].shape), inverse.reshape(outputs[2].shape)
    present = [result for output, result in zip(node.output, results, strict=False) if output]
    for ours, wanted in zip(present, outputs, strict=True):
        np.testing.assert_allclose(ours, wanted, rtol=1e-5, atol=1e-5)


@pytest.mark.filterwarnings("ignore:.*computed initial_h")
def test_every_real_node_matches_onnx_runtime(test_data):
    count = 0
    for path in sorted(test_data.glob("models/*/*.onnx")):
        model = onnx.load(path)
        if path.parent.name == "fastenhancer-t-dynamo":
            with pytest.raises(ValueError, match="no GRU node"):
                rr.Gru.from_onnx(path)
        for found in recurrent_nodes(load(model), use_defaults=True):
            alone = one_gru(found.weights(), **found.attributes)
            assert_matches(rr.Gru.from_onnx(model, node=found.name), alone)
            count += 1
    assert count == 42
