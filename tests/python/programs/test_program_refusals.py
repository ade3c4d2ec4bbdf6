"""What compile refuses, and in which words."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import raggedrnn as rr
from framed_models import DETECTOR
from random_graphs import Builder, detector


def refusal(*arguments, **options):
    with pytest.raises(ValueError, match=r"\w") as caught:
        rr.onnx.compile(*arguments, **options)
    return str(caught.value)


def test_one_message_names_every_unsupported_node():
    b = Builder()
    x = b.input(1, 2, 4, 4, 4)
    x = b("Floor", b("Relu", x, name="fine"), name="first")
    x = b("Conv", x, b.random(2, 2, 1, 1, 1), name="solid")
    x = b("Resize", x, "", np.float32([1, 1, 2, 2, 2]), mode="linear", name="smooth")
    b.nodes.append(helper.make_node("Own", [x], ["own"], "custom", domain="example"))
    b.nodes.append(helper.make_node("Tanh", ["own"], ["odd"], "strange", sharpness=2))
    b.nodes.append(helper.make_node("Floor", ["odd"], ["y0"], "second"))
    b.nodes.append(helper.make_node("Gather", ["odd", "y0"], ["y1"], "lookup"))
    b.nodes.append(helper.make_node("Ceil", ["y1"], ["unused"], "dead"))
    message = refusal(b.model(y="y1"))
    for part in [
        "Floor 'first', Floor 'second' (the operator is not supported)",
        "Conv 'solid' (it has 3 dimensions",
        "Resize 'smooth' (its mode 'linear' is not supported)",
        "Own 'custom' (the domain example",
        "Tanh 'strange' (its attribute sharpness is not supported)",
        "Gather 'lookup' (its input y0 changes from frame to frame)",
        "raggedrnn.onnx.session",
    ]:
        assert part in message
    assert "fine" not in message
    assert "dead" not in message


def test_only_the_branch_that_is_taken_counts():
    assert "Floor 'Floor'" in refusal(detector(), DETECTOR | {"rate": 8000})


def test_what_is_open_is_named_with_the_example_to_pass():
    wanted = "example={'x': np.zeros([batch, 6], np.float32), 'rate': np.array(VALUE, np.int64)}"
    assert wanted in refusal(detector())
    assert "'x'" not in refusal(detector(), {"x": DETECTOR["x"]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"example": DETECTOR | {"z": 1}}, "example: the model has no input 'z', only x, h_in"),
        ({"example": DETECTOR | {"x": np.zeros((1, 7))}}, "x has the shape [batch, 6], got [1, 7]"),
        ({"example": DETECTOR | {"rate": 0.5}}, "rate is int64, got 0.5"),
        ({"example": DETECTOR | {"x": np.zeros((2, 6))}}, "GRU 'gru' (expected 6 features, and"),
        ({"state": {"cache_*": "*_out"}}, "state: the model has no input 'cache_*', only x"),
        ({"state": {"*_in": "*_next"}}, "for h_in, the model has no output 'h_next', only y"),
        ({"state": {"*_in": "h_out"}}, "one * on both sides or on neither"),
        ({"state": {"h_in": "last_out"}}, "h_in has the shape [1, 1, 4], but last_out, which"),
        ({"state": {"*_in": "*_out", "h_in": "y"}}, "h_in is fed by both h_out and y"),
        ({"state": {"rate": "y"}}, "rate is int64, and a state must be float32"),
        ({"precision": "f16"}, "precision: expected 'f32'"),
        ({"isa": "mmx"}, "isa: expected one that this CPU runs"),
        ({"delay": -1}, "delay: expected 0 to"),
        ({"sample_rate": 0}, "sample_rate: expected a finite, positive"),
    ],
)
def test_wrong_arguments(options, message):
    assert message in refusal(detector(), **{"example": DETECTOR} | options)


def test_wrong_types():
    for options in ({"example": [1]}, {"state": ["h_in"]}, {"state": {"h_in": 1}}):
        with pytest.raises(TypeError, match="expected a dict"):
            rr.onnx.compile(detector(), **options)


def test_other_types_than_float32():
    b = Builder()
    x = b.input(3)
    assert "its result is float16" in refusal(b.model(y=b("Cast", x, to=TensorProto.FLOAT16)))
    assert "the output 'y' (it is int64" in refusal(b.model(y=b("Shape", x)))
    b.inputs[0].type.tensor_type.elem_type = TensorProto.DOUBLE
    assert "the input 'x0' (it is float64" in refusal(b.model(y=x))


def test_random_nodes_are_not_folded():
    b = Builder()
    assert "RandomNormal" in refusal(b.model(y=b("Add", b.input(3), b("RandomNormal", shape=[3]))))


def test_damaged_graphs():
    b = Builder()
    model = b.model(y=b("Relu", b.input(3)))
    model.graph.node[0].input[0] = "nothing"
    assert "nothing makes the value 'nothing'" in refusal(model)
    model.graph.node[0].input[0] = "y"
    assert "in a circle" in refusal(model)
    model.opset_import[0].version = onnx.defs.onnx_opset_version() + 1
    assert "upgrade the onnx package" in refusal(model)


HUGE = 10**6


@pytest.mark.parametrize(
    ("kind", "inputs", "attributes"),
    [
        ("Expand", [[HUGE, HUGE, 1, 2]], {}),
        ("Tile", [[HUGE, HUGE, 1]], {}),
        ("Pad", [[0, HUGE, HUGE, 0, 0, 0]], {}),
        ("Pad", [[0, 0, HUGE**2, 0, 0, 0]], {"mode": "edge"}),
        ("Resize", ["", "", [HUGE, HUGE, 2]], {}),
        ("MaxPool", [], {"kernel_shape": [HUGE], "pads": [HUGE - 1] * 2}),
        ("ConvTranspose", [np.ones((1, 1, 1))], {"strides": [HUGE**2]}),
        ("DFT", [HUGE**2, 1], {}),
    ],
)
def test_a_frame_past_the_limit(kind, inputs, attributes):
    b = Builder()
    b.nodes.append(
        helper.make_node(kind, [b.input(1, 1, 2), *map(b.name_of, inputs)], ["z"], **attributes)
    )
    message = refusal(b.model(y="z"))
    assert "too large to compile" in message
    assert "raggedrnn.onnx.session" in message


def chain(count):
    b = Builder()
    x = b.input(8, 8)
    for i in range(count // 4):
        y = [f"{i}.{n}" for n in range(4)]
        b.nodes += [
            helper.make_node("MatMul", [x, b.name_of(b.random(8, 8))], y[:1]),
            helper.make_node("Transpose", y[:1], y[1:2]),
            helper.make_node("Tanh", y[1:2], y[2:3]),
            helper.make_node("Add", [x, y[2]], y[3:]),
        ]
        x = y[3]
    return b.model(y=x)


def test_nodes_past_the_limit():
    assert "20,001 nodes, and the limit is 20,000. Run it with" in refusal(chain(20_000))


def test_a_long_chain_reuses_its_arena():
    short, long = (rr.onnx.compile(chain(count))._plan for count in (40, 4000))
    assert long.arena_floats == short.arena_floats


def test_it_needs_no_onnx_runtime(tmp_path):
    onnx.save(chain(4), path := tmp_path / "model.onnx")
    script = "import sys, raggedrnn; sys.modules['onnxruntime'] = None\n"
    script += "raggedrnn.onnx.compile(sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, path], check=True)
