"""Every kind of node, through the custom operators and through the provider."""

import json
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx.helper import make_node

import onnx_models
import raggedrnn as rr
import whole_models
from onnx_models import gru_node, gru_weights, model_of, one_gru, run
from onnx_sessions import WEIGHTS, X, both_ways, needs_providers, provided
from raggedrnn._onnx.graph import all_nodes
from raggedrnn.onnx import add_provider, convert, library_path, session
from stacks import assert_all_close, assert_same_bits, normal, widths

rng = np.random.default_rng(0)


def profiled(way, source, tmp_path, use, precision="f32"):
    """What use(session) gives, and for each recurrent node that ran, whether it ran on ours."""
    options = whole_models.one_thread()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    if way is session:  # The profile does not show domains, so none but ours may be left.
        converted = convert(source, precision).model
        nodes = all_nodes(converted.graph.node)
        assert {n.domain for n in nodes if n.op_type in ("GRU", "LSTM", "RNN")} == {"ai.raggedrnn"}
    result = use(runner := way(source, precision, sess_options=options))
    events = [each["args"] for each in json.loads((tmp_path / runner.end_profiling()).read_text())]
    ran = [
        each
        for each in events
        if each.get("op_name") in ("GRU", "LSTM", "RNN") and "provider" in each
    ]
    return result, {way is session or each["provider"] == "raggedrnn" for each in ran}


def random_node(rng, operator, inputs, hidden):
    gates = {"GRU": 3, "LSTM": 4, "RNN": 1}[operator]
    direction = str(rng.choice(["forward", "reverse", "bidirectional"]))
    d, n, s = 1 + (direction == "bidirectional"), *rng.integers(1, 7, 2)
    shapes = {"W": (gates * hidden, inputs), "R": (gates * hidden, hidden)}
    weights = {
        k: normal(rng, d, *shape) / np.float32(2 * shape[1] ** 0.5) for k, shape in shapes.items()
    }
    weights |= {"B": normal(rng, d, 2 * gates * hidden) / 4, "P": normal(rng, d, 3 * hidden) / 4}
    feed = {
        "X": normal(rng, s, n, inputs),
        "h0": normal(rng, d, n, hidden),
        "c0": normal(rng, d, n, hidden),
    }
    feed["lengths"] = rng.integers(operator == "RNN", s + 1, n, np.int32)
    names = ["X", "W", "R", "B", "lengths", "h0", "c0", "P"][: 8 if operator == "LSTM" else 6]
    names = [name if i < 3 or rng.random() < 0.6 else "" for i, name in enumerate(names)]
    outputs = ["Y", "Y_h", "Y_c"][: 2 + (operator == "LSTM")]
    outputs = [name if name == outputs[-1] or rng.random() < 0.6 else "" for name in outputs]
    outputs = outputs[: rng.integers(1, 4)] if outputs[0] else outputs

    functions = []  # Each is a name, and perhaps its alpha and beta.
    for _ in range(d):
        if operator != "RNN":
            functions.append(
                [("Sigmoid",), ("HardSigmoid", rng.uniform(0.1, 0.3), 0.5)][rng.integers(2)]
            )
        function = [("Tanh",), ("Relu",), ("Affine", 1.0, 0.0)][
            rng.integers(2 + (operator != "RNN"))
        ]
        functions += [function] * (1 + (operator == "LSTM"))
    attributes = {
        "activations": [f[0] for f in functions] if rng.random() < 0.7 else None,
        "activation_alpha": [f[1] for f in functions if f[1:]],
        "activation_beta": [f[2] for f in functions if f[1:]],
        "linear_before_reset": int(operator == "GRU" and rng.random() < 0.5),
        "input_forget": int(operator == "LSTM" and rng.random() < 0.3),
        "clip": 0.8 * (operator == "LSTM" and rng.random() < 0.3),
    }
    attributes = {name: value for name, value in attributes.items() if value}
    node = make_node(
        operator, names, outputs, hidden_size=hidden, direction=direction, **attributes
    )
    feed, weights = ({k: v for k, v in each.items() if k in names} for each in (feed, weights))
    return model_of([node], feed, filter(None, outputs), weights), feed


@both_ways
@pytest.mark.parametrize("operator", ["GRU", "LSTM", "RNN"])
@settings(max_examples=50)
@given(st.integers(0, 2**32), widths, widths)
def test_random_nodes_of_every_kind(way, operator, tmp_path, seed, inputs, hidden):
    model, feed = random_node(np.random.default_rng(seed), operator, inputs, hidden)
    results, on_ours = profiled(way, model, tmp_path, lambda runner: runner.run(None, feed))
    assert on_ours == {True}
    for ours, wanted in zip(results, run(model, **feed), strict=True):
        np.testing.assert_allclose(ours, wanted, rtol=0, atol=1e-5 * max(1, np.abs(wanted).max()))
    x = feed["X"][:, 0]
    assert_same_bits(*(rr.Rnn.from_onnx(m)(x)[0] for m in (model, convert(model).model)))


@needs_providers
@pytest.mark.parametrize("place", onnx_models.PLACEMENTS)
def test_the_provider_gives_the_results_wherever_a_node_is(place):
    assert_all_close(provided(place(WEIGHTS)).run(None, {"X": X}), run(place(WEIGHTS), X=X))


@needs_providers
def test_the_provider_and_the_operator_share_their_kernels(precision):
    model, x = one_gru(gru_weights(rng, 64)), normal(rng, 9, 3, 64)
    assert_same_bits(*(way(model, precision).run(None, {"X": x})[0] for way in (provided, session)))


@needs_providers
@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (one_gru(WEIGHTS, clip=0.5), "clip is not supported"),
        (one_gru(WEIGHTS, activations=["Sigmoid", "Softsign"]), "softsign is not supported"),
        (model_of([gru_node()], ["X", "R"], ["Y"], WEIGHTS), "R is not a constant"),
        (one_gru(WEIGHTS | {"B": WEIGHTS["B"] * np.float32("inf")}), "finite"),
    ],
)
def test_the_provider_leaves_other_nodes_and_says_why(model, reason, capfd):
    assert_same_bits(provided(model).run(None, {"X": X})[0], run(model, X=X)[0])
    assert reason in capfd.readouterr()[1]


@needs_providers
def test_the_provider_honours_add_initializer():
    options = onnxruntime.SessionOptions()
    options.add_initializer("B", bias := onnxruntime.OrtValue.ortvalue_from_numpy(WEIGHTS["B"] + 1))
    wanted = run(one_gru(WEIGHTS | {"B": bias.numpy()}), X=X)
    assert_all_close(provided(one_gru(WEIGHTS), sess_options=options).run(None, {"X": X}), wanted)


@needs_providers
def test_the_provider_needs_no_onnx_package():
    script = "import sys, onnxruntime as o; sys.modules['onnx'] = None; import raggedrnn.onnx as r"
    subprocess.run(
        [sys.executable, "-c", f"{script}; r.add_provider(o.SessionOptions())"], check=True
    )


def test_an_old_runtime_is_pointed_to_session(monkeypatch):
    monkeypatch.setattr(onnxruntime, "__version__", "1.23.2")
    with pytest.raises(RuntimeError, match=r"1\.24 or later.*session"):
        add_provider(onnxruntime.SessionOptions())


def computed_weights():
    w = WEIGHTS["W"]
    norm = [make_node("ReduceL2", ["V"], ["n"], axes=[2]), make_node("Div", ["V", "n"], ["W"])]
    yield norm, {"V": w}
    yield [make_node("Mul", ["V", "mask"], ["W"])], {"V": w, "mask": np.float32(w > 0)}
    yield (
        [make_node("DequantizeLinear", ["Q", "s"], ["W"])],
        {"Q": np.int8(w * 200), "s": np.float32(0.005)},
    )


@pytest.mark.parametrize(("nodes", "constants"), list(computed_weights()))
@pytest.mark.parametrize("place", [one_gru, onnx_models.in_a_subgraph])
def test_weights_that_are_computed_from_constants(nodes, constants, place):
    model = place({"R": WEIGHTS["R"], "B": WEIGHTS["B"]} | constants)
    for node in reversed(nodes):
        model.graph.node.insert(0, node)
    conversion = convert(model)
    assert [node.taken for node in conversion.nodes] == [True]
    assert "DequantizeLinear" not in {node.op_type for node in conversion.model.graph.node}
    assert_all_close(session(conversion.model).run(None, {"X": X}), run(model, X=X))


def test_random_weights_are_not_constant():
    nodes = [make_node("RandomUniformLike", ["V"], ["W"]), gru_node()]
    model = model_of(nodes, ["X"], ["Y"], {"V": WEIGHTS["W"], "R": WEIGHTS["R"], "B": WEIGHTS["B"]})
    assert "not a constant" in convert(model).nodes[0].reason


def test_a_file_has_the_oldest_version_that_holds_it_and_a_newer_one_is_refused():
    assert convert(one_gru(WEIGHTS)).model.opset_import[-1].version == 1
    model = convert(one_gru(WEIGHTS, activations=["HardSigmoid", "Tanh"])).model
    assert model.opset_import[-1].version == 2
    model = convert(one_gru(WEIGHTS), "int16").model
    assert model.opset_import[-1].version == 3
    # An older plug-in would refuse an unknown `precision` before it saw the version.
    assert "precision" not in [attribute.name for attribute in model.graph.node[0].attribute]
    model.opset_import[-1].version = model.graph.node[0].attribute[-1].i = 4
    with pytest.raises(ValueError, match="upgrade"):
        session(model)
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(str(library_path()))
    with pytest.raises(Exception, match="upgrade"):
        onnxruntime.InferenceSession(model.SerializeToString(), options)


def three_grus():
    """They share their input and their weights."""
    nodes = [
        make_node("GRU", ["X", "W", "R"], [f"Y{n}"], name, hidden_size=40)
        for n, name in enumerate(["a", "b", ""])
    ]
    weights, x = gru_weights(rng, 40, 40), normal(rng, 5, 2, 40)
    model = model_of(nodes, ["X"], ["Y0", "Y1", "Y2"], {name: weights[name] for name in "WR"})
    return model, {"X": x}


@pytest.mark.parametrize(
    ("precisions", "each"),
    [
        ({"*": "int8", "b": "f32"}, ["int8", "f32", "int8"]),
        ({"a": "int16", "#2": "bf16"}, ["int16", "f32", "bf16"]),
        ({}, ["f32"] * 3),
    ],
)
def test_each_node_may_have_its_own_precision(precisions, each):
    model, feed = three_grus()
    wanted = [rr.Rnn.from_onnx(model, p, node="a")(feed["X"].swapaxes(0, 1))[0] for p in each]
    converted = convert(model, precisions).model
    for runner in (session(model, precisions), session(converted, precisions), session(converted)):
        for ours, theirs in zip(runner.run(None, feed), wanted, strict=True):
            assert_same_bits(ours[:, 0].swapaxes(0, 1), theirs)
    assert [node.reason.split()[-1] for node in convert(converted).nodes] == each


def test_precisions_by_node_are_checked(tmp_path):
    model, _ = three_grus()
    with pytest.raises(ValueError, match=r"got 'c'; the model has 'a', 'b', '#2'"):
        convert(model, {"c": "int8"}, output=tmp_path / "out.onnx")
    assert not list(tmp_path.iterdir())
    with pytest.raises(ValueError, match=r"precision\['a'\]: expected 'f32' or.*got 'fp16'"):
        session(model, {"a": "fp16"})
    with pytest.warns(UserWarning, match=r": 'b' \(it is already converted, to int16\)$"):
        session(convert(model, "int16").model, {"a": "int16", "b": "f32"})


def test_a_program_keeps_a_converted_nodes_int16():
    model, feed = three_grus()
    converted = convert(model, {"b": "int16"}).model
    assert rr.onnx.compile(converted, example=feed).to_bytes()[8] == 3
    assert rr.onnx.compile(model, example=feed).to_bytes()[8] == 2


@both_ways
@pytest.mark.parametrize("name", whole_models.LSTM_MODELS)
def test_real_lstm_models(test_data, tmp_path, way, name):
    model = whole_models.Model(test_data, name)
    error, on_ours = profiled(way, model.path, tmp_path, model.error)
    assert on_ours == {True}
    assert error <= 1e-4


def in_int8(test_data, name):
    model = whole_models.Model(test_data, name)
    return model, *model.run(session(model.path, "int8")).values()


@pytest.mark.parametrize("name", whole_models.LSTM_MODELS[:2])
def test_int8_changes_no_voice_decision(test_data, isa, monkeypatch, name):
    monkeypatch.setenv("RAGGEDRNN_ISA", isa)
    model, speech, *_ = in_int8(test_data, name)
    assert ((speech.ravel() > 0.5) == (model.expected["speech_probs"] > 0.5)).all()


def test_int8_reads_the_same_lines(test_data, isa, monkeypatch):
    monkeypatch.setenv("RAGGEDRNN_ISA", isa)
    model, classes = in_int8(test_data, whole_models.OCR)

    def lines(best):
        return [row[(np.diff(row, prepend=0) != 0) & (row != 0)].tolist() for row in best]

    assert lines(classes.argmax(2)) == lines(model.expected["top5_ids"][..., 0])


def test_int8_enhances_speech_alike(test_data, isa, monkeypatch):
    monkeypatch.setenv("RAGGEDRNN_ISA", isa)
    model, masks, _ = in_int8(test_data, whole_models.DTLN)
    second = onnxruntime.InferenceSession(model.path.with_name("model_2.onnx"))
    audio = np.pad(model.inputs["audio"], (384, 0))
    enhanced, state = np.zeros(len(audio)), np.zeros((1, 2, 128, 2), np.float32)
    for k, mask in enumerate(masks):
        block = np.fft.irfft(np.fft.rfft(audio[128 * k :][:512]) * mask)
        samples, state = second.run(None, {"input_4": np.float32(block), "input_5": state})
        enhanced[128 * k :][:512] += samples.ravel()
    wanted = model.expected["enhanced"]
    decibels = 10 * np.log10((wanted**2).sum() / ((enhanced[384:32000] - wanted) ** 2).sum())
    print(f"{decibels:.1f} dB")
    assert decibels >= 40
