"""The commands that take a model file: info, inspect, run and bench."""

import contextlib
import pickle
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
import pytest
from safetensors.numpy import save_file

import raggedrnn as rr
from commands import WEIGHTS, X, assert_fails, report
from onnx_models import gru_node, gru_weights, in_float16, model_of, one_gru
from raggedrnn._cli._models import read_batch
from stacks import assert_same_bits, normal, stays_f32
from torch_weights import torch_weights

rng = np.random.default_rng(0)


def test_info(cli, monkeypatch):
    monkeypatch.setenv("RAGGEDRNN_ISA", "portable")
    facts = report(cli, "info")
    assert (facts["isa"], facts["isas"]) == ("portable", rr.isas())
    assert facts["kernels"]["cast"] == {"f32": "portable", "bf16": "portable"}
    assert all(name in cli("info")[1] for name in ("fusion_gru", "lstm", "rnn", "dense"))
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


@pytest.mark.parametrize("suffix", ["onnx", "safetensors"])
def test_run(cli, suffix, precision):
    weights = gru_weights(rng, 5, 40)  # A smaller cell would stay f32.
    onnx.save(one_gru(weights, hidden_size=40), "wide.onnx")
    save_file({"weight_ih": weights["W"][0], "weight_hh": weights["R"][0]}, "wide.safetensors")
    load = rr.Gru.from_onnx if suffix == "onnx" else rr.Gru.from_torch
    assert cli(f"run wide.{suffix} in.npz -o out --precision {precision}")[0] == 0
    y, state = load(f"wide.{suffix}", precision)(X, [2, 4, 3])
    assert np.array_equal(y, load(f"wide.{suffix}")(X, [2, 4, 3])[0]) == stays_f32(precision)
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
        ("model.safetensors --batch 2 --steps 3", [2, 3, 99]),
        ("model.onnx --input in.npz", [3, 4, 99]),
    ],
)
def test_bench_runs_the_same_model_in_every_contender(cli, line, shape):
    onnx.save(one_gru(gru_weights(rng, 99)), "model.onnx")  # Wide enough not to stay f32.
    save_file(torch_weights() | {"weight_ih_l0": normal(rng, 12, 99) / 9}, "model.safetensors")
    np.savez("in.npz", x=normal(rng, 9, 99), lengths=[2, 4, 3])
    (gru,) = report(cli, f"bench {line}")["grus"]
    errors = {timing["contender"]: timing["error"] for timing in gru["timings"]}
    assert gru["input"] == {"x": shape}
    assert errors["onnxruntime f32"] < 1e-5 < errors["raggedrnn int8"] < 0.1
    assert "raggedrnn bf16" in cli(f"bench {line}")[1]


@pytest.mark.parametrize(
    "model",
    [
        one_gru(WEIGHTS),
        one_gru(WEIGHTS, clip=1.0),
        model_of([gru_node()], ["X", "R"], ["Y"], WEIGHTS),
        in_float16(WEIGHTS),
    ],
)
@pytest.mark.parametrize("name", ["other.onnx", "blob"])
def test_the_commands_give_one_verdict(cli, model, name):
    Path(name).write_bytes(model.SerializeToString())
    (inspected,) = report(cli, f"inspect {name}")["grus"]
    (converted,) = report(cli, f"convert {name} -o out.onnx")["nodes"]
    (timed,) = report(cli, f"bench {name} --steps 2")["grus"]
    assert inspected["supported"] == converted["taken"]
    assert inspected.get("reason", "") == timed.get("reason", "") == converted["reason"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("m.PT", "a PyTorch checkpoint"),
        ("m.h5", "from_keras"),
        ("m.ort", "use the .onnx"),
        ("renamed.onnx", "use the .onnx"),
    ],
)
def test_a_file_of_another_format_is_named(cli, name, message):
    Path(name).write_bytes(b"\x14\0\0\0ORTM")
    for line in ("inspect {}", "bench {}", "convert {} -o out.onnx", "run {} in.npz -o out.npz"):
        assert_fails(cli(line.format(name)), message)
    with pytest.raises(ValueError, match=message):
        rr.onnx.session(name)


def test_run_warns_of_a_learned_state_unless_it_is_given(cli):
    weights = WEIGHTS | {"h0": normal(rng, 1, 1, 7)}
    onnx.save(one_gru(weights, inputs=["X", "W", "R", "B", "", "h0"]), "model.onnx")
    with warnings.catch_warnings():
        warnings.simplefilter("always")
        assert "warning: #0 has a constant initial_h" in cli("run model.onnx in.npz -o out")[2]
        np.savez("in.npz", x=X, state=weights["h0"][0])
        assert report(cli, "run model.onnx in.npz -o out")


def test_no_damage_to_an_npz_file_changes_the_batch_in_silence(cli):
    whole = Path("in.npz").read_bytes()
    for at in range(len(whole)):
        Path("in.npz").write_bytes(whole[:at] + bytes([whole[at] ^ 0x40]) + whole[at + 1 :])
        with contextlib.suppress(ValueError):
            batch = read_batch(Path("in.npz"))
            assert_same_bits(batch["x"], X)
            assert batch["lengths"].tolist() == [2, 4, 3]
    np.savez("in.npz", x=X, lenghts=[2, 4, 3])
    assert_fails(cli("run model.onnx in.npz -o out.npz"), "lenghts")


@pytest.mark.parametrize("command", ["convert model.onnx", "run model.onnx in.npz"])
def test_a_read_only_output_and_a_loop_of_links_are_refused(cli, command):
    Path("out").write_text("earlier")
    Path("out").chmod(0o444)
    assert_fails(cli(f"{command} -o out"), "out: the file is read-only")
    assert Path("out").read_text() == "earlier"
    Path("loop").symlink_to("loop")
    assert_fails(cli(f"{command} -o loop"), "loop: Too many levels of symbolic links")
    assert_fails(cli(f"{command} -o loop/out"), "Too many levels of symbolic links")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_during_convert_leaves_nothing(cli, tmp_path, name):
    program = f"""if True:
        import pathlib, signal, raggedrnn._cli
        signal.signal(signal.{name}, signal.SIG_DFL)
        pathlib.Path.write_bytes = lambda *_: signal.raise_signal(signal.{name})
        raggedrnn._cli.main(["convert", "model.onnx", "-o", "out.onnx"])
    """
    before = set(tmp_path.iterdir())
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.Signals[name]
    assert set(tmp_path.iterdir()) == before


def test_the_activation_of_a_plain_rnn_comes_from_its_flag(cli):
    weights = {"weight_ih_l0": normal(rng, 4, 5), "weight_hh_l0": normal(rng, 4, 4) / 3}
    save_file(weights, "rnn.safetensors")
    assert report(cli, "inspect rnn.safetensors")["rnns"][0]["activation"] is None
    report(cli, "run rnn.safetensors in.npz -o out.npz --activation relu")
    wanted = rr.Rnn.from_torch(weights, activation="relu")(X, [2, 4, 3])[0]
    assert_same_bits(np.load("out.npz")["y"], wanted)
    assert_fails(cli("bench model.onnx --activation relu"), "only with a .safetensors file")


def test_a_layers_own_precision_is_shown_and_timed_apart(cli):
    cell = rr.ElmanCell(normal(rng, 64, 64) / 8, normal(rng, 64, 64) / 16)
    rr.Rnn([rr.Layer(cell, input_precision="int8")]).save("own.rrnn")
    assert "input_precision='int8'" in cli("inspect own.rrnn")[1]
    timings = report(cli, "bench own.rrnn --steps 3")["rnns"][0]["timings"]
    errors = {each["contender"]: each["error"] for each in timings}
    assert errors["raggedrnn as saved"] > 1e-3 > errors["raggedrnn int16"]
