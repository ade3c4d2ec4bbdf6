"""A small input never takes much memory: it is refused, by the limit that it passes."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper

from onnx_models import gru_node, gru_weights, model_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
PROGRAM = """
import resource, sys, numpy as np, raggedrnn as rr
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30,) * 2)
huge = lambda *shape: np.broadcast_to(np.float32(0), shape)
path = sys.argv[2]
try:
    eval(sys.argv[1])
except ValueError as error:
    print(error)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
TANH = {"type": "activation", "activation": "tanh"}


def assert_refused(call, path, cause):
    *message, kilobytes = subprocess.check_output(
        [sys.executable, "-c", PROGRAM, call, path], text=True
    ).split()
    assert cause in " ".join(message)
    assert 1024 * int(kilobytes) < 200e6


def dense(inputs, outputs):
    return {
        "type": "dense",
        "shape": [outputs],
        "weights": [np.zeros((inputs, outputs), int).tolist()],
    }


WIDE_SKIP = {"in_shape": [20000], "in_skip": 1, "layers": [dense(20000, 1), dense(1, 20000)]}
NAM = {"architecture": "LSTM", "config": {"num_layers": 1, "input_size": 1, "hidden_size": 1}}
FILES = {
    "wide": ({"in_shape": [10000], "layers": [TANH]}, "the limit is 4,194,304"),
    "deep": ({"in_shape": [200], "layers": [TANH] * 100_000}, "at most 1024"),
    "wide and deep": ({"in_shape": [1000], "layers": [TANH] * 1000}, "the limit is 4,194,304"),
    "gain": ({"in_shape": [1], "out_gain": 3, "layers": [dense(1, 20000)]}, "the limit is"),
    "skip": (WIDE_SKIP, "the limit is"),
    "string": (NAM | {"weights": [0] * 20000 + ["x" * 20000]}, "expected an array of numbers"),
}


@pytest.mark.parametrize(("file", "cause"), FILES.values(), ids=FILES)
def test_guitar_models(tmp_path, file, cause):
    (path := tmp_path / "amp.json").write_text(json.dumps(file))
    assert_refused("rr.load(path)", path, cause)


@pytest.mark.parametrize(
    "call",
    [
        "rr.Rnn([rr.Layer(rr.GruCell(huge(1000, 210000), huge(70000, 210000), reset='after'))])",
        "rr.Rnn([rr.Layer(rr.ElmanCell(huge(70000, 5000), huge(5000, 5000)))])",
        "rr.Rnn([rr.Dense(huge(5000, 70000))])",
        "rr.Rnn.from_torch({'weight_ih': huge(280000, 999), 'weight_hh': huge(280000, 70000)})",
        "rr.Rnn.from_keras([huge(999, 280000), huge(70000, 280000)])",
        "rr.Rnn.from_paddle([huge(999, 280000), huge(70000, 280000)])",
    ],
)
def test_a_cell_past_the_widest(call):
    assert_refused(call, "", "from 1 to 65536")


@pytest.mark.parametrize("call", ["rr.onnx.session(path)", "rr.Rnn.from_onnx(path)"])
def test_an_onnx_file_over_2_gb(tmp_path, call):
    with (path := tmp_path / "model.onnx").open("wb") as file:
        file.truncate(2_200_000_000)
    assert_refused(call, path, "the limit of an ONNX file is 2 GB")


def test_weights_that_an_onnx_file_only_describes(tmp_path):
    shapes = {"w": np.int64([1, 24000, 8000]), "r": np.int64([1, 24000, 8000])}
    nodes = [helper.make_node("ConstantOfShape", [name], [name.upper()]) for name in shapes]
    nodes.append(gru_node(["X", "W", "R"], hidden_size=8000))
    onnx.save(model_of(nodes, ["X"], ["Y"], shapes), path := tmp_path / "model.onnx")
    assert_refused("rr.Rnn.from_onnx(path)", path, "the limit is 8,388,608")


def test_onnx_functions_that_double_with_each_level(tmp_path):
    def call(level, x, y):
        return helper.make_node(f"f{level}", [x, "W", "R"], [y], domain="local")

    def function(level, nodes):
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
        return helper.make_function("local", f"f{level}", ["x", "W", "R"], ["y"], nodes, opsets)

    functions = [function(k, [call(k + 1, "x", "t"), call(k + 1, "t", "y")]) for k in range(30)]
    functions.append(function(30, [gru_node(["x", "W", "R"], ["", "y"])]))
    weights = gru_weights(np.random.default_rng(0), 7, 7)
    model = model_of([call(0, "X", "Y")], ["X"], ["Y"], weights, functions=functions)
    onnx.save(model, path := tmp_path / "model.onnx")
    assert_refused("rr.Rnn.from_onnx(path)", path, "the limit of 100,000 nodes")
