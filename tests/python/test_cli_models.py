"""The commands that take a model file: info, inspect, run and bench."""

import json
import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest
from safetensors.numpy import save_file

import raggedrnn as rr
from onnx_models import gru_node, gru_weights, model_of, one_gru
from raggedrnn._cli import main
from stacks import assert_same_bits, normal
from test_import_weights import torch_weights

rng = np.random.default_rng(0)
X = normal(rng, 9, 5)


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs a command line in a folder with two models and a batch."""
    monkeypatch.chdir(tmp_path)
    onnx.save(one_gru(gru_weights(rng), linear_before_reset=1), "model.onnx")
    save_file(torch_weights("rnn."), "model.safetensors")
    np.savez("in.npz", x=X, lengths=[2, 4, 3])

    def run(line):
        return main(line.split()), *capfd.readouterr()

    return run


def report(cli, line):
    status, output, errors = cli(f"{line} --json")
    assert (status, errors) == (0, "")
    return json.loads(output)


def assert_fails(result, message):
    status, output, errors = result
    assert (status, output, errors.count("\n")) == (1, "", 1)
    assert message in errors


def test_info(cli, monkeypatch):
    monkeypatch.setenv("RAGGEDRNN_ISA", "portable")
    facts = report(cli, "info")
    assert (facts["isa"], facts["isas"]) == ("portable", rr.isas())
    assert facts["kernels"]["cast"] == {"f32": "portable", "bf16": "portable"}
    assert "fusion_gru" in cli("info")[1]
    monkeypatch.setenv("RAGGEDRNN_ISA", "mmx")
    assert_fails(cli("info"), "RAGGEDRNN_ISA")


def test_inspect_gives_shapes_and_reasons_and_keeps_names_as_text(cli):
    nodes = [gru_node(name="[red]a\x1b"), gru_node(outputs=["Z"], name="b", clip=1.0)]
    onnx.save(model_of(nodes, ["X"], ["Y", "Z"], gru_weights(rng)), "TWO.ONNX")
    first, second = report(cli, "inspect TWO.ONNX")["grus"]
    assert (first["inputs"], first["hidden"], first["reset"]) == (5, 7, "before")
    assert second == {"name": "b", "supported": False, "reason": "clip is not supported"}
    table = cli("inspect TWO.ONNX")[1]
    assert "[red]a\\x1b" in table
    assert "no: clip is not supported" in table
    assert_fails(cli("run TWO.ONNX in.npz -o out.npz"), "give --name one of")


@pytest.mark.parametrize(
    ("model", "load"), [("model.onnx", rr.Gru.from_onnx), ("model.safetensors", rr.Gru.from_torch)]
)
def test_run(cli, model, load, precision):
    assert cli(f"run {model} in.npz -o out --precision {precision}")[0] == 0
    y, state = load(model, precision)(X, [2, 4, 3])
    with np.load("out") as saved:
        assert_same_bits(saved["y"], y)
        assert_same_bits(saved["state"], state)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": X, "lengths": [2]}, "lengths: expected a sum of 9"),
        ({"x": X, "length": [9]}, "got x, length"),
        ({"x": np.int64(X)}, "x: expected float32"),
        ({"x": np.array([None])}, "not a valid .npz file"),
    ],
)
def test_a_failed_run_leaves_the_output_as_it_was(cli, tmp_path, arrays, message):
    np.savez("in.npz", **arrays)
    Path("out.npz").write_text("earlier")
    before = set(tmp_path.iterdir())
    assert_fails(cli("run model.onnx in.npz -o out.npz"), message)
    assert Path("out.npz").read_text() == "earlier"
    assert set(tmp_path.iterdir()) == before


def test_run_refuses_bad_outputs(cli):
    assert_fails(cli("run model.onnx in.npz -o model.onnx"), "would overwrite an input")
    assert_fails(cli("run model.onnx in.npz -o no/out.npz"), "a folder that exists")


@pytest.mark.parametrize("name", ["model.onnx", "model.safetensors", "in.npz"])
def test_damaged_files_get_one_line_that_names_them(cli, name):
    whole = Path(name).read_bytes()
    model = "model.onnx" if name == "in.npz" else name
    for data in (b"", whole[:9], whole[: len(whole) // 2], whole[:-1], b"a,b\n", pickle.dumps([1])):
        Path(name).write_bytes(data)
        assert_fails(cli(f"run {model} in.npz -o out.npz"), name)
        if name == model:
            assert_fails(cli(f"inspect {model}"), name)
            assert_fails(cli(f"bench {model}"), name)
    Path(name).unlink()
    assert_fails(cli(f"run {model} in.npz -o out.npz"), f"{name}: No such file")
    assert_fails(cli("inspect model.pt"), "never opened")


@pytest.mark.parametrize(
    ("line", "shape"),
    [
        ("model.safetensors --batch 2 --steps 3", [2, 3, 5]),
        ("model.onnx --input in.npz", [3, 4, 5]),
    ],
)
def test_bench_runs_the_same_model_in_every_contender(cli, line, shape):
    (gru,) = report(cli, f"bench {line}")["grus"]
    errors = {timing["contender"]: timing["error"] for timing in gru["timings"]}
    assert gru["input"] == {"x": shape}
    assert errors["onnxruntime f32"] < 1e-5 < errors["raggedrnn int8"] < 0.1
    assert "raggedrnn bf16" in cli(f"bench {line}")[1]
