"""Large models cost little more memory than in ONNX Runtime alone. Each runs under a cap."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

from onnx_models import gru_node, gru_weights, model_of
from raggedrnn.onnx import convert

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
rng = np.random.default_rng(0)
PROLOGUE = """
import pathlib, resource, sys, numpy as np, onnxruntime as ort
mapped = sum(f.stat().st_size for f in pathlib.Path(sys.argv[1]).parent.glob("table"))
resource.setrlimit(resource.RLIMIT_DATA, (mapped + (1 << 30),) * 2)
options, path = ort.SessionOptions(), sys.argv[1]
options.intra_op_num_threads = 1
def use(runner):
    width = runner.get_inputs()[0].shape[2]
    print(runner.run(None, {"X": np.ones((3, 1, width), np.float32)})[0].sum())
"""
EPILOGUE = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
PLAIN = "use(ort.InferenceSession(path, options))"
SESSION = "from raggedrnn.onnx import session; use(session(path, sess_options=options))"
CONVERT = "from raggedrnn.onnx import convert; convert(path, output=path + '2'); print(0)"


def result_and_peak(script, path):
    command = [sys.executable, "-c", PROLOGUE + script + EPILOGUE, path]
    result, kilobytes = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()
    return float(result), 1024 * int(kilobytes)


def assert_as_lean_as_plain(path, weights):
    wanted, plain = result_and_peak(PLAIN, path)
    allowed = 1.5 * plain + sum(each.nbytes for each in weights.values())
    assert result_and_peak(CONVERT, path)[1] <= allowed
    for file in (path, f"{path}2"):
        result, peak = result_and_peak(SESSION, file)
        print(f"{peak >> 20} MiB, against {plain >> 20}")
        assert result == pytest.approx(wanted, abs=1e-3)
        assert peak <= allowed


def input_of(width):
    return onnx.helper.make_tensor_value_info("X", onnx.TensorProto.FLOAT, [None, 1, width])


def test_fifty_nodes_that_share_their_weights(tmp_path):
    weights, nodes = gru_weights(rng, 512, 512), []
    for i in range(50):
        nodes.append(gru_node([f"x{i}" if i else "X", "W", "R", "B"], [f"y{i}"], 512))
        nodes.append(make_node("Squeeze", [f"y{i}", "one"], [f"x{i + 1}"]))
    model = model_of(nodes, [input_of(512)], ["x50"], weights | {"one": np.int64([1])})
    onnx.save(model, path := tmp_path / "model.onnx")
    assert_as_lean_as_plain(path, weights)
    assert path.with_suffix(".onnx2").stat().st_size < 1.01 * path.stat().st_size


def beside_a_table(folder, rows):
    weights = gru_weights(rng)
    nodes = [gru_node(outputs=["y"]), make_node("ArgMax", ["X"], ["i"], axis=2)]
    nodes += [make_node("Gather", ["table", "i"], ["e"]), make_node("Add", ["y", "e"], ["Y"])]
    model = model_of(nodes, [input_of(5)], ["Y"], weights)
    table = model.graph.initializer.add(name="table", data_type=1, dims=[rows, 7], data_location=1)
    table.external_data.add(key="location", value="table")
    with (folder / "table").open("wb") as file:
        file.write(np.ones(7, np.float32).tobytes())
        file.truncate(28 * rows)
    (path := folder / "model.onnx").write_bytes(model.SerializeToString())
    return path, weights


@pytest.mark.parametrize("size", [300_000_000, 2_200_000_000])
def test_other_nodes_external_data_is_not_read(tmp_path, size):
    assert_as_lean_as_plain(*beside_a_table(tmp_path, size // 28))
    (tmp_path / "model.onnx2.data").unlink()


def test_what_cannot_fit_one_model_is_refused_from_its_sizes(tmp_path):
    with pytest.raises(ValueError, match="give an output, or use session"):
        convert(beside_a_table(tmp_path, 80_000_000)[0])
