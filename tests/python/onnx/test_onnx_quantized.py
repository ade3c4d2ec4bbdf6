"""The DynamicQuantizeLSTM nodes that ONNX Runtime's own quantizer writes."""

import copy
import re
from functools import partial

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.helper import make_node
from onnxruntime.quantization import QuantType, quantize_dynamic

import raggedrnn as rr
from onnx_models import model_of
from raggedrnn.onnx import convert, session
from stacks import assert_same_bits, normal

UNITS = 96
SCHEMES = {
    "default": {},
    "per channel": {"per_channel": True},
    "unsigned": {"weight_type": QuantType.QUInt8},
    "seven bits": {"reduce_range": True},  # The only one whose sums never saturate in the runtime.
}


def run(model, feed):
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
    return onnxruntime.InferenceSession(source).run(None, feed)[0]


@pytest.fixture
def models(tmp_path):
    def make(scheme="default", directions=1):
        """A feed, an LSTM beside a GRU, and the path of its quantized form."""
        rng = np.random.default_rng(0)
        shapes = {"W": (4, UNITS), "R": (4, UNITS), "GW": (3, UNITS), "GR": (3, UNITS)}
        weights = {n: normal(rng, directions, g * UNITS, c) / 10 for n, (g, c) in shapes.items()}
        weights["B"] = normal(rng, directions, 8 * UNITS) / 4
        weights["P"] = normal(rng, directions, 3 * UNITS) / 4
        common = {"hidden_size": UNITS, "direction": ["forward", "bidirectional"][directions - 1]}
        nodes = [
            make_node("LSTM", ["X", "W", "R", "B", "", "", "", "P"], ["Y"], "lstm", **common),
            make_node("GRU", ["X", "GW", "GR"], ["Z"], "gru", **common),
        ]
        feed = {"X": normal(rng, 12, 3, UNITS)}
        model = model_of(nodes, feed, ["Y", "Z"], weights)
        path = tmp_path / "q.onnx"
        quantize_dynamic(copy.deepcopy(model), path, **SCHEMES[scheme])
        assert "DynamicQuantizeLSTM" in {n.op_type for n in onnx.load(path).graph.node}
        return feed, model, path

    return make


@pytest.mark.parametrize("directions", [1, 2])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_way_is_as_close_to_the_original_as_the_runtime(
    models, isa, monkeypatch, scheme, directions
):
    monkeypatch.setenv("RAGGEDRNN_ISA", isa)
    feed, original, path = models(scheme, directions)
    wanted = run(original, feed)
    alone = rr.Rnn.from_onnx(path, node="lstm_quant")(feed["X"].swapaxes(0, 1))[0]
    for y in (
        session(path).run(None, feed)[0],
        rr.onnx.compile(path, feed).run(None, feed)[0],
        alone.reshape(3, 12, directions, UNITS).transpose(1, 2, 0, 3),
    ):
        error = np.abs(y - wanted).mean()
        assert error <= min(1.1 * np.abs(run(path, feed) - wanted).mean(), 0.01)


def test_the_default_is_int8_for_it_and_f32_for_the_others(models):
    feed, _, path = models()
    for make in (partial(session, path), partial(rr.onnx.compile, path, feed)):
        default = make().run(None, feed)
        exact, low = (make(precision=p).run(None, feed) for p in ("f32", "int8"))
        assert_same_bits(default[0], low[0])
        assert_same_bits(default[1], exact[1])
    assert not np.array_equal(*(session(path, p).run(None, feed)[0] for p in (None, "f32")))
    assert rr.Rnn.from_onnx(path, node="lstm_quant").precision == "int8"
    assert rr.Rnn.from_onnx(path, node="gru").precision == "f32"


def test_its_weights_are_what_the_codes_stand_for(models):
    _, original, path = models("unsigned", 2)
    ours, theirs = (
        rr.Lstm.from_onnx(each).layers[0].backward.recurrent_weights for each in (path, original)
    )
    step = np.diff(np.unique(ours)).min()
    assert 0.49 * step < np.abs(ours - theirs).max() < 0.51 * step


def test_a_converted_file_holds_plain_weights_once(models):
    feed, _, path = models()
    converted = convert(path, {"gru": "int16"}).model
    assert {(n.domain, n.op_type) for n in converted.graph.node if n.name} == {
        ("ai.raggedrnn", "LSTM"),
        ("ai.raggedrnn", "GRU"),
    }
    assert {each.name for each in converted.graph.initializer} == {"B", "P", "GW", "GR"}
    assert_same_bits(session(converted).run(None, feed)[0], session(path).run(None, feed)[0])


def test_a_node_that_we_cannot_take_stays_quantized(models):
    feed, _, path = models()
    model = onnx.load(path)
    (node,) = (n for n in model.graph.node if n.name == "lstm_quant")
    node.attribute.append(
        onnx.helper.make_attribute("activations", ["Sigmoid", "Softsign", "Tanh"])
    )
    with pytest.warns(UserWarning, match="Softsign"):
        assert_same_bits(session(model).run(None, feed)[0], run(model, feed))
    with pytest.raises(ValueError, match=r"lstm_quant.*Softsign"):
        rr.onnx.compile(model, feed)
    node.input[8] = "B"
    with pytest.raises(ValueError, match=r"W_scale: expected shape \[1\] or \[1, 384\]"):
        rr.Lstm.from_onnx(model)


def test_the_commands(models, tmp_path, monkeypatch, cli):
    def output_of(line):
        status, output, _ = cli(line)
        assert status == 0
        return output

    models()
    monkeypatch.chdir(tmp_path)
    assert re.search(r"lstm_quant +taken, in int8", output_of("convert q.onnx -o c.onnx"))
    assert "yes, quantized to int8" in output_of("inspect q.onnx")
    assert "lstm_quant" in output_of("bench q.onnx --name lstm_quant --steps 2")
    output_of("convert q.onnx -o c.rrnn --name lstm_quant")
    assert rr.load("c.rrnn").precision == "int8"
