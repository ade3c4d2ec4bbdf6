"""Converted models in ONNX Runtime, against its own GRU."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx.helper import make_node

import onnx_models
import raggedrnn as rr
import whole_models
from onnx_models import gru_node, gru_weights, model_of, one_gru, run
from onnx_sessions import WEIGHTS, X
from raggedrnn._cli import main
from raggedrnn._onnx.nodes import DOMAIN_VERSION
from raggedrnn.onnx import Conversion, Node, convert, library_path, session
from repository import FIXTURES
from stacks import assert_all_close, assert_same_bits, normal, stays_f32, widths

rng = np.random.default_rng(1)
ALL_INPUTS = ["X", "W", "R", "B", "lengths", "h0"]


@settings(max_examples=60)
@given(st.integers(0, 2**32), widths, widths)
def test_random_nodes(isa, monkeypatch, seed, inputs, hidden):
    monkeypatch.setenv("RAGGEDRNN_ISA", isa)
    rng = np.random.default_rng(seed)
    direction = str(rng.choice(["forward", "reverse", "bidirectional"]))
    d, n, s = 1 + (direction == "bidirectional"), *rng.integers(1, 9, 2)
    names = [name if i < 3 or rng.random() < 0.6 else "" for i, name in enumerate(ALL_INPUTS)]
    outputs = [["Y"], ["", "Y_h"], ["Y", "Y_h"]][rng.integers(3)]
    weights = {k: v for k, v in gru_weights(rng, inputs, hidden, d).items() if k in names}
    feed = {"X": normal(rng, s, n, inputs), "h0": normal(rng, d, n, hidden)}
    feed["lengths"] = rng.integers(0, s + 1, n, np.int32)
    feed = {name: value for name, value in feed.items() if name in names}
    attributes = {"direction": direction, "linear_before_reset": int(rng.integers(2))}
    attributes["activations"] = [a for g in rng.choice(["Tanh", "Relu"], d) for a in ("Sigmoid", g)]

    def model(layout):
        node = gru_node(names, outputs, hidden, layout=layout, **attributes)
        return model_of([node], feed, filter(None, outputs), weights)

    wanted = run(model(0), **feed)
    assert all(node.taken for node in convert(model(0)).nodes)
    assert_all_close(session(model(0)).run(None, feed), wanted)

    # ONNX Runtime has no batch-major GRU of its own.
    def batch_first(array):
        return np.moveaxis(array, -2, 0).copy() if array.ndim > 1 else array

    ours = session(model(1)).run(None, {name: batch_first(value) for name, value in feed.items()})
    assert_all_close(ours, map(batch_first, wanted))


@pytest.mark.parametrize("place", onnx_models.PLACEMENTS)
def test_nodes_are_taken_wherever_they_are(place, precision):
    model = place(gru_weights(rng, 5, 40), 40)  # A smaller cell would stay f32.
    before = model.SerializeToString()
    conversion = convert(model, precision)
    converted = conversion.model
    assert [node.taken for node in conversion.nodes] == [True]
    assert model.SerializeToString() == before
    assert converted.ByteSize() < len(before) + 600, "the old weights are gone"

    wanted = rr.Gru.from_onnx(model, precision)(X.swapaxes(0, 1))[0].swapaxes(0, 1)[:, None]
    assert np.allclose(wanted, run(model, X=X)[0], rtol=0, atol=1e-5) == stays_f32(precision)
    assert_same_bits(session(converted).run(None, {"X": X})[0], wanted)
    assert_same_bits(session(before, precision).run(None, {"X": X})[0], wanted)
    assert_same_bits(rr.Gru.from_onnx(converted, precision)(X[:, 0])[0], wanted[:, 0, 0])


def test_shared_weights_stay_for_the_node_that_is_left():
    nodes = [gru_node(), gru_node(outputs=["clipped"], clip=0.5), gru_node(outputs=["again"])]
    model = model_of(nodes, ["X"], ["Y", "clipped", "again"], WEIGHTS)
    assert [node.taken for node in convert(model).nodes] == [True, False, True]
    with pytest.warns(UserWarning, match=r"'#1' \(clip is not supported\)"):
        assert_all_close(session(model).run(None, {"X": X}), run(model, X=X))


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (one_gru(WEIGHTS, clip=0.5), "clip"),
        (one_gru(WEIGHTS, activations=["Sigmoid", "Softsign"]), "Softsign"),
        (model_of([gru_node()], ["X", "R"], ["Y"], WEIGHTS), "keep_initializers_as_inputs=False"),
        (onnx_models.in_float16(WEIGHTS), "float16"),
    ],
)
def test_other_nodes_are_left_and_still_run(model, reason):
    (node,) = convert(model).nodes
    assert (convert(model).model, node.taken) == (model, False)
    assert reason in node.reason
    with pytest.warns(UserWarning, match=f"'#0' .*{reason}") as warned:
        ours = session(model, "int8")
    assert [warning.filename for warning in warned] == [__file__]
    assert_same_bits(ours.run(None, {"X": X})[0], run(model, X=X)[0])


def test_a_session_that_changes_nothing_says_so():
    with pytest.warns(UserWarning, match="no GRU node"):
        session(model_of([make_node("Relu", ["X"], ["Y"])], ["X"], ["Y"]))
    with pytest.warns(UserWarning, match="already converted, to bf16"):
        session(convert(one_gru(WEIGHTS), "bf16").model, "int8")


def test_a_shape_that_a_caller_can_replace_is_not_assumed():
    nodes = [
        gru_node(),
        make_node("Reshape", ["Y", "s"], ["r"]),
        make_node("Shape", ["r"], ["shape"]),
    ]
    nodes.append(make_node("Cast", ["shape"], ["Z"], to=onnx.TensorProto.FLOAT))
    inputs = [
        onnx_models.value("X", shape=X.shape),
        onnx_models.value("s", onnx.TensorProto.INT64, [2]),
    ]
    model = model_of(nodes, inputs, ["Z"], WEIGHTS | {"s": np.int64([27, 7])})
    assert session(model).run(None, {"X": X, "s": np.int64([9, 21])})[0].tolist() == [9, 21]


@pytest.mark.parametrize("place", onnx_models.PLACEMENTS[:1] + onnx_models.PLACEMENTS[2:])
def test_weights_given_by_add_initializer(place):
    model = place(WEIGHTS)
    bias = onnxruntime.OrtValue.ortvalue_from_numpy(WEIGHTS["B"] + 1)
    options = onnxruntime.SessionOptions()
    options.add_initializer("B", bias)
    wanted = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"X": X})
    assert not np.allclose(wanted[0], run(model, X=X)[0], atol=0.01)
    ours = session(model, sess_options=options, providers=["CPUExecutionProvider"])
    assert_all_close(ours.run(None, {"X": X}), wanted)


def test_an_old_file_lists_its_constants_as_inputs():
    inputs = [onnx_models.value(name, shape=array.shape) for name, array in WEIGHTS.items()]
    model = model_of([gru_node()], ["X", *inputs], ["Y"], WEIGHTS)
    model.ir_version, model.opset_import[0].version = 3, 7
    for source in (model, convert(model).model):
        assert_all_close(session(source).run(None, {"X": X}), run(model, X=X))


@pytest.mark.parametrize("shape", [None, ["scans", *X.shape]])
@pytest.mark.parametrize("last", ["Identity", "Relu", None])
def test_a_node_in_a_scan(shape, last):
    nodes = [gru_node(["x", "W", "R", "B"], ["y" if last else "z"])]
    nodes += [make_node(last, ["y"], ["z"])] if last else []
    body = onnx_models.graph_of(nodes, [onnx_models.value("x", shape=X.shape)], ["z"])
    scan = make_node("Scan", ["X"], ["Y"], body=body, num_scan_inputs=1)
    model = model_of([scan], [onnx_models.value("X", shape=shape)], ["Y"], WEIGHTS)
    x = np.stack([X, -X])
    for source in (model, convert(model).model):
        assert_all_close(session(source).run(None, {"X": x}), run(model, X=x))


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_external_data_in_a_model_hubs_cache(tmp_path, link):
    (blobs := tmp_path / "blobs").mkdir()
    (snapshot := tmp_path / "snapshot").mkdir()
    external = {"save_as_external_data": True, "location": "data", "size_threshold": 0}
    onnx.save(one_gru(WEIGHTS), blobs / "model.onnx", **external)
    for name, digest in [("model.onnx", "1a"), ("data", "2b")]:
        link(snapshot / name, (blobs / name).rename(blobs / digest))
    ours = session(snapshot / "model.onnx")
    assert_all_close(ours.run(None, {"X": X}), run(one_gru(WEIGHTS), X=X))


def test_the_verdict_is_for_the_precision_that_was_asked_for():
    model = one_gru(WEIGHTS | {"W": np.full((1, 21, 64), 3.4e38, np.float32)})
    assert [convert(model, precision).nodes[0].taken for precision in ("f32", "bf16")] == [1, 0]


def test_float64_is_left():
    weights = {name: np.float64(value) for name, value in WEIGHTS.items()}
    model = model_of([gru_node()], ["X"], ["Y"], weights, kind=onnx.TensorProto.DOUBLE)
    assert convert(model) == Conversion(
        model, [Node("#0", False, "its type is float64, not float32")]
    )


def test_session_takes_options_that_have_the_plugin_already():
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(str(library_path()))
    model = one_gru(WEIGHTS)
    assert_all_close(session(model, sess_options=options).run(None, {"X": X}), run(model, X=X))


def test_concurrent_runs_on_the_sessions_threads():
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    model = one_gru(gru_weights(rng, 64, 64, 2), hidden_size=64, direction="bidirectional")
    session(model, sess_options=options)  # Options may serve more than one session.
    shared = session(model, sess_options=options)
    feeds = [{"X": normal(rng, *shape, 64)} for shape in rng.integers(1, 30, (40, 2))]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda feed: shared.run(None, feed), feeds))
    for feed, result in zip(feeds, results, strict=True):
        assert_all_close(result, run(model, **feed))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": X[..., :4].copy()}, r"X: expected shape \[S, N, 5\], got \[9, 3, 4\]"),
        ({"X": X[0]}, "X: expected shape"),
        ({"X": X[None]}, "X: expected at most 3 dimensions"),
        ({"h0": normal(rng, 1, 2, 7)}, r"initial_h: expected shape \[1, 3, 7\]"),
        ({"lengths": np.int32([1, 2])}, r"sequence_lens: expected shape \[3\]"),
        ({"lengths": np.int32([1, 10, 2])}, "sequence_lens: expected 0 to 9.*got 10"),
        ({"lengths": np.int32([1, -1, 2])}, "sequence_lens: expected 0 to 9.*got -1"),
    ],
)
def test_a_wrong_shape_is_an_error_that_names_the_input(changes, message):
    feed = {"X": X, "lengths": np.int32([9, 0, 4]), "h0": normal(rng, 1, 3, 7)}
    model = model_of([gru_node(ALL_INPUTS)], feed, ["Y"], WEIGHTS)
    ours = session(model)
    with pytest.raises(Exception, match=f"ONNXRuntimeError.*{message}"):
        ours.run(None, feed | changes)
    assert_all_close(ours.run(None, feed), run(model, **feed))


@pytest.mark.parametrize("version", range(1, DOMAIN_VERSION + 1))
def test_released_formats_still_run(version):
    """Every second output of a fixture is the one before it, from a standard node."""
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(str(library_path()))
    path = FIXTURES / f"converted-v{version}.onnx"
    assert "ai.raggedrnn" in {node.domain for node in onnx.load(path).graph.node}
    outputs = onnxruntime.InferenceSession(path, options).run(None, {"X": X})
    assert_all_close(outputs[::2], outputs[1::2])


def test_the_convert_command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    onnx.save(
        one_gru(WEIGHTS), "in.onnx", save_as_external_data=True, location="data", size_threshold=0
    )
    before = Path("in.onnx").read_bytes(), Path("data").read_bytes()
    assert main(["convert", "in.onnx", "-o", "out.onnx", "--precision", "int8", "--json"]) == 0
    assert json.loads(capfd.readouterr()[0])["nodes"] == [
        {"name": "#0", "taken": True, "reason": ""}
    ]
    assert main(["convert", "out.onnx", "-o", "twice.onnx"]) == 0
    assert "left: it is already converted, to int8" in capfd.readouterr()[0]
    np.savez("batch.npz", x=X)
    for own_file in ("./in.onnx", "data"):
        for command in (["convert", "in.onnx"], ["run", "in.onnx", "batch.npz"]):
            assert main([*command, "-o", own_file]) == 1
            assert "would overwrite an input" in capfd.readouterr()[1]
    assert (Path("in.onnx").read_bytes(), Path("data").read_bytes()) == before


def test_the_bench_command_times_the_whole_model(tmp_path, capfd):
    x = onnx_models.value("X", shape=["time", "batch_size", 64])
    onnx.save(
        model_of([gru_node()], [x], ["Y"], gru_weights(rng, 64)), path := tmp_path / "model.onnx"
    )
    assert main(["bench", str(path), "--batch", "2", "--steps", "4", "--json"]) == 0
    report = json.loads(capfd.readouterr()[0])
    whole = report["model"]
    assert 0 < report["recurrent_time"]["share"] <= 1
    errors = {timing["contender"]: timing["error"] for timing in whole["timings"]}
    assert whole["input"] == {"X": [4, 2, 64]}
    assert errors["with raggedrnn f32"] < 1e-5 < errors["with raggedrnn int8"]


@pytest.mark.parametrize("name", whole_models.GRU_MODELS)
def test_real_models_give_their_expected_output(test_data, name):
    model = whole_models.Model(test_data, name)
    assert all(node.taken for node in convert(model.path).nodes)
    with pytest.warns(match="no GRU node") if "dynamo" in name else nullcontext():
        assert model.error(session(path=model.path)) <= 2e-4
