"""LSTM and RNN nodes, and the GRU's rarer activations, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx.helper import make_node

import raggedrnn as rr
from commands import report
from onnx_models import gru_node, gru_weights, model_of, run
from stacks import normal, widths

rng = np.random.default_rng(0)
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def weights_of(kind, inputs=5, hidden=7, directions=1):
    columns = GATES[kind] * hidden
    shapes = {
        "W": (columns, inputs),
        "R": (columns, hidden),
        "B": (2 * columns,),
        "P": (3 * hidden,),
    }
    return {
        k: normal(rng, directions, *s) / np.float32(2 * s[-1] ** 0.5) for k, s in shapes.items()
    }


def one_node(kind, names="XWRB", **attributes):
    node = make_node(kind, list(names), ["Y"], hidden_size=7, **attributes)
    return model_of([node], ["X"], ["Y"], {k: v for k, v in weights_of(kind).items() if k in names})


@pytest.mark.parametrize("kind", GATES)
@settings(max_examples=60)
@given(st.integers(0, 2**32), widths, widths)
def test_random_nodes(kind, seed, inputs, hidden):
    rng = np.random.default_rng(seed)
    direction = str(rng.choice(["forward", "reverse", "bidirectional"]))
    d, attributes, functions = 1 + (direction == "bidirectional"), {}, []
    for _ in range(d):
        gate = [("Sigmoid",), ("HardSigmoid", rng.uniform(0.1, 0.3), 0.5)][rng.integers(2)]
        function = [("Tanh",), ("Relu",), ("Affine", 1.0, 0.0)][rng.integers(2 + (kind != "RNN"))]
        functions += [function] if kind == "RNN" else [gate] + [function] * (GATES[kind] - 2)
    for i, name in enumerate(["activations", "activation_alpha", "activation_beta"]):
        if values := [function[i] for function in functions if i < len(function)]:
            attributes[name] = values
    states = ["h0", "c0"] if kind == "LSTM" else ["h0"]
    names = ["X", "W", "R", "B" if rng.integers(2) else "", "lengths", *states]
    if kind == "LSTM":
        names.append("P" if rng.integers(2) else "")
        attributes |= {"input_forget": int(rng.integers(2))} | ({"clip": 0.8} if seed % 2 else {})
    feed = {"X": normal(rng, 6, 4, inputs), "lengths": rng.integers(1, 7, 4, np.int32)}
    feed |= {name: normal(rng, d, 4, hidden) / 2 for name in states}
    outputs = ["Y", *(f"last_{name}" for name in states)]
    node = make_node(kind, names, outputs, hidden_size=hidden, direction=direction, **attributes)
    weights = {k: v for k, v in weights_of(kind, inputs, hidden, d).items() if k in names}
    model = model_of([node], feed, outputs, weights)

    def as_rows(parts):
        return np.concatenate(parts, -1).swapaxes(0, 1).reshape(4, -1)

    y, *finals = run(model, **feed)
    for isa in rr.isas():
        ours = rr.Rnn.from_onnx(model, isa=isa)(
            feed["X"].swapaxes(0, 1), feed["lengths"], state=as_rows([feed[s] for s in states])
        )
        np.testing.assert_allclose(ours[0], y.transpose(2, 0, 1, 3).reshape(4, 6, -1), 0, 1e-5)
        np.testing.assert_allclose(ours[1], as_rows(finals), 0, 1e-5)


def test_input_forget_ignores_the_stored_forget_gate(isa):
    weights = {name: np.zeros((1, 4, 1), np.float32) for name in "WR"}
    weights["B"] = np.float32([[np.log(3), 0, 5, 1, 0, 0, 0, 0]])
    node = make_node("LSTM", list("XWRB"), ["Y"], hidden_size=1, input_forget=1)
    lstm = rr.Lstm.from_onnx(model_of([node], ["X"], ["Y"], weights), isa=isa)
    state = lstm(np.zeros((1, 1)), state=[[0.0, 1.0]])[1]
    np.testing.assert_allclose(state, [[0.3378601, 0.8211956]], 0, 4e-7)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (one_node("RNN", clip=1.0), "clip"),
        (one_node("RNN", activations=["Sigmoid"]), "Sigmoid"),
        (one_node("LSTM", activations=["Sigmoid", "Tanh", "Relu"]), "one function for g and c"),
        (one_node("LSTM", activations=["Sigmoid", "Affine", "Affine"]), "Affine"),
        (
            one_node("LSTM", activations=["HardSigmoid", "Tanh", "Tanh"], activation_beta=[0.25]),
            "beta",
        ),
        (one_node("LSTM", clip=-1.0), "clip"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(ValueError, match=message):
        rr.Rnn.from_onnx(model)


def test_beside_an_lstm_the_gru_keeps_its_name_and_its_place(tmp_path, monkeypatch, cli):
    weights = gru_weights(rng) | {k.lower(): v for k, v in weights_of("LSTM").items()}
    lstm = make_node("LSTM", ["X", "w", "r", "b", "", "", "", "p"], ["Z"], hidden_size=7, clip=1.0)
    onnx.save(model_of([lstm, gru_node()], ["X"], ["Y", "Z"], weights), path := tmp_path / "m.onnx")
    assert rr.Gru.from_onnx(path).state_size == rr.Gru.from_onnx(path, node="#0").state_size == 7
    assert rr.Lstm.from_onnx(path).state_size == 14
    with pytest.raises(ValueError, match="2 GRUs and LSTMs, so give node one of: '#0', '#1'"):
        rr.Rnn.from_onnx(path)

    monkeypatch.chdir(tmp_path)
    listed = report(cli, "inspect m.onnx")
    assert [[each["name"] for each in listed[key]] for key in ("grus", "lstms", "rnns")] == [
        ["#0"],
        ["#1"],
        [],
    ]
    np.savez("in.npz", x=normal(rng, 4, 5))
    assert report(cli, "run m.onnx in.npz -o out.npz")["shapes"]["state"] == [1, 7]
    assert report(cli, "run m.onnx in.npz -o out.npz --name #1")["shapes"]["state"] == [1, 14]
    timings = report(cli, "bench m.onnx")["lstms"][0]["timings"]
    errors = {t["contender"]: t["error"] for t in timings}
    assert errors["onnxruntime f32"] < 1e-5
