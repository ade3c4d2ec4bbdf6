"""A Loop is replaced only if that changes no result."""

import copy
import json
import warnings

import numpy as np
import onnx
import pytest

import raggedrnn as rr
from onnx_loops import STEPS, loop_model
from onnx_models import run
from raggedrnn._cli import main
from raggedrnn.onnx import convert, session
from stacks import normal

rng = np.random.default_rng(0)
FEED = {"x": normal(rng, 6, 6, 5), "h0": normal(rng, 6, 6)}


def is_replaced(model):
    return "Loop" not in {node.op_type for node in convert(model).model.graph.node}


def assert_same_results(model, feed, wanted=None):
    wanted = wanted or run(model, **feed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "raggedrnn ")
        for ours, theirs in zip(session(model).run(None, feed), wanted, strict=True):
            assert ours.shape == theirs.shape
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)


@pytest.mark.parametrize("kind", STEPS)
@pytest.mark.parametrize(
    "change", [("", ""), ("Tanh", "Relu"), ("Sigmoid", "HardSigmoid"), ("Add xw b0", "Add b0 xw")]
)
def test_steps_are_replaced(kind, change):
    model = loop_model(kind, change=change)
    assert is_replaced(model)
    assert_same_results(model, FEED)
    if kind != "lstm":  # Its Gemm does not broadcast.
        assert_same_results(model, FEED | {"h0": FEED["h0"][:1]})
    y = rr.Rnn.from_onnx(model)(FEED["x"])[0]
    wanted = run(model, x=FEED["x"], h0=0 * FEED["h0"])[0]
    np.testing.assert_allclose(y.swapaxes(0, 1), wanted, rtol=0, atol=1e-5)


def test_no_steps_keep_the_first_state():
    assert (session(loop_model()).run(None, FEED | {"x": FEED["x"][:, :0]})[1] == FEED["h0"]).all()


@pytest.mark.parametrize(
    ("changes", "replaced"),
    [
        ({"change": ("Mul z h", "Mul r h")}, False),
        ({"change": ("Mul rest g; kept = Mul z h", "Mul z g; kept = Mul rest h")}, False),
        ({"change": ("r = Sigmoid", "r = HardSigmoid")}, False),
        ({"change": ("Gather frames t", "Gather frames t axis=1")}, False),
        ({"change": ("Gather frames t", "Gather frames t0")}, False),
        ({"change": ("next_h = Identity y", "next_h = Identity g")}, False),
        ({"change": ("going = Less a b", "e = Add a unity; going = Less e b")}, False),
        ({"change": ("Less nought real", "Less unity real")}, False),
        (
            {"change": ("g = Tanh sc", "e = Clip sc floor; g = Tanh e"), "floor": np.float32(-50)},
            False,
        ),
        ({"unity": np.float32(1.0000001)}, False),
        ({"t0": np.int32(1)}, False),
        ({"one": np.int32(2)}, False),
        ({"b0": normal(rng, 6, 18)}, False),
        ({"to1": np.int64([1, 6])}, False),
        ({"to1": np.int64([2**31 - 1, 1])}, False),
        ({"change": ("Add xz hz", "Add xz hr")}, True),
        ({"change": ("g = Tanh", "g = Identity")}, True),
        ({"change": ("Shape frames", "Shape h0")}, True),
    ],
)
def test_an_altered_body_gives_onnx_runtimes_results(changes, replaced):
    model = loop_model(**changes)
    assert is_replaced(model) == replaced
    assert_same_results(model, FEED)


def test_inspect_and_session_say_why_a_loop_is_left(tmp_path, capfd):
    onnx.save(loop_model(change=("Tanh", "Softsign")), path := tmp_path / "loop.onnx")
    assert main(["inspect", str(path), "--json"]) == 0
    (loop,) = json.loads(capfd.readouterr()[0])["loops"]
    assert loop["name"] == "layer"
    assert "Softsign" in loop["reason"]
    with pytest.warns(match="'layer' .*Softsign"):
        session(path)


UNMASKED = ["gru_sequences", "gru_last", "gru_state", "bidirectional_gru", "lstm_last"]
UNMASKED += ["bidirectional_lstm", "lstm_recurrent_dropout"]


def keras_model(test_data, name):
    model = onnx.load(test_data / f"keras-loops/{name}.onnx")
    arrays = np.load(test_data / f"keras-loops/{name}.npz")
    feed = {each.name: arrays[each.name] for each in model.graph.input}
    return model, feed, [arrays[each.name] for each in model.graph.output]


@pytest.mark.parametrize("name", [*UNMASKED, "masked_gru", "masked_lstm"])
def test_keras_models(test_data, name):
    model, feed, wanted = keras_model(test_data, name)
    assert is_replaced(model) == (name in UNMASKED)
    assert {node.taken for node in convert(model).nodes} == {name in UNMASKED}
    assert_same_results(model, feed, wanted)
    assert_same_results(convert(model).model, feed, wanted)


@pytest.mark.parametrize("name", ["gru_state", "lstm_recurrent_dropout"])
def test_every_small_change_to_a_keras_body(test_data, name):
    original, feed, _ = keras_model(test_data, name)
    swaps = {"Add": "Sub", "Mul": "Add", "Sub": "Add", "Sigmoid": "Tanh", "Tanh": "Relu"}
    swaps |= {"Less": "Greater", "And": "Xor", "Identity": "Neg"}

    def body_of(model):
        return next(node for node in model.graph.node if node.op_type == "Loop").attribute[0].g

    def variants():
        for i, node in enumerate(body_of(original).node):
            if node.op_type in swaps:
                body_of(model := copy.deepcopy(original)).node[i].op_type = swaps[node.op_type]
                yield model
            if node.op_type in ("Add", "Mul", "Sub", "Less"):
                body_of(model := copy.deepcopy(original)).node[i].input[0] = node.input[1]
                yield model

    compared = 0
    for model in variants():
        try:
            wanted = run(model, **feed)
        except Exception:  # Not every change leaves a valid model.
            continue
        assert_same_results(model, feed, wanted)
        compared += 1
    assert compared >= 20


def test_a_projected_lstm_is_called_one_and_gets_no_false_advice():
    change = ("y = Mul o shown", "wide = Mul o shown; y = MatMul wide M")
    model = loop_model("lstm", change=change, M=np.eye(6, dtype=np.float32) / 2)
    with pytest.warns(UserWarning, match="an LSTM with a projection") as warned:
        session(model)
    assert "float32" not in str(warned[0].message)
