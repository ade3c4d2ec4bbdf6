"""What the commands say is true, and reaches the user whole."""

import io
import json
import os
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

import raggedrnn as rr
from commands import WEIGHTS, assert_fails, report
from onnx_models import graph_of, gru_node, gru_weights, model_of, one_gru
from stacks import normal
from torch_weights import torch_weights

rng = np.random.default_rng(0)


def archive_of(member):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(member, b"")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("vad.jit", archive_of("vad/data.pkl"), "TorchScript"),
        ("vad.onnx", archive_of("vad/data.pkl"), "TorchScript"),
        ("vad.safetensors", archive_of("vad/data.pkl"), "TorchScript"),
        ("blob", archive_of("config.json"), "a zip archive"),
        ("blob", pickle.dumps([1]), "a pickle"),
        ("blob", b"\x89HDF\r\n\x1a\n", "HDF5"),
        ("blob", b'{"layers": []}', "a JSON file"),
        ("blob", rr.Rnn([rr.Dense([[1.0]])]).to_bytes(), "raggedrnn's own format"),
        ("vad.onnx", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("amp.json", b"\n<!DOCTYPE html>", "a web page"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_called_what_it_is(cli, name, contents, cause):
    Path(name).write_bytes(contents)
    assert_fails(cli(f"inspect {name}"), cause)


def test_a_file_of_dense_layers_is_not_called_an_rnn(cli):
    rr.Rnn([rr.Dense(normal(rng, 5, 2))]).save("dense.rrnn")
    for line in ("inspect dense.rrnn", "bench dense.rrnn --steps 1"):
        status, output, _ = cli(line)
        assert status == 0
        assert "RNN" not in output
    facts = report(cli, "inspect dense.rrnn")
    assert (facts["rnns"], facts["dense"][0]["outputs"]) == ([], 2)
    assert cli("run dense.rrnn in.npz -o out.npz")[0] == 0
    assert_fails(cli("run dense.rrnn in.npz -o out.npz --name x"), "expected one of 'dense'")


def test_the_advice_for_a_bare_state_dict_can_be_followed(tmp_path):
    weights = torch_weights("rec.")
    (path := tmp_path / "torch.json").write_text(
        json.dumps({k: v.tolist() for k, v in weights.items()})
    )
    for call in (rr.load, rr.Rnn.from_torch):
        with pytest.raises(ValueError, match=r"Rnn\.from_torch\(json\.load\(file\)\)"):
            call(path)
    with path.open() as file:
        assert (
            rr.Rnn.from_torch(json.load(file)).to_bytes() == rr.Rnn.from_torch(weights).to_bytes()
        )


@pytest.mark.parametrize("twice", ["--name a --name rnn", "--precision int8 --precision f32"])
def test_an_option_given_twice_gets_a_warning(cli, twice):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("warnings.filters", [])
        status, _, errors = cli(f"run model.safetensors in.npz -o out.npz {twice}")
        assert status == 0
        assert f"{twice.split()[0]} is given more than once: only {twice.split()[-1]}" in errors
        assert cli("run model.safetensors in.npz -o out.npz --name rnn --name rnn")[2] == ""


@pytest.mark.parametrize("command", ["inspect", "bench --steps 1", "convert -o 输出.rrnn"])
def test_names_print_in_an_encoding_that_lacks_them(cli, command):
    onnx.save(one_gru(WEIGHTS, name="层"), "模型.onnx")
    printed = subprocess.check_output(
        [sys.executable, "-m", "raggedrnn", *command.split(), "模型.onnx"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert "层" in printed.decode("unicode_escape")


@pytest.mark.parametrize("in_a_branch", [False, True])
def test_bench_gives_each_layer_the_values_that_the_feed_leads_to(cli, in_a_branch):
    """On noise this cell is chaotic. On zeros it stays at zero, and all contenders agree."""
    weights = {name: 30 * w for name, w in gru_weights(rng, 5, 40).items() if name != "B"}
    nodes = [make_node("Relu", ["X"], ["x"]), gru_node(["x", "W", "R"], ["y"], 40)]
    if in_a_branch:
        other = graph_of([make_node("Identity", ["X"], ["z"])], [], ["z"])
        branches = {"then_branch": graph_of(nodes, [], ["y"]), "else_branch": other}
        nodes = [make_node("Size", ["X"], ["n"]), make_node("Cast", ["n"], ["go"], to=9)]
        nodes.append(make_node("If", ["go"], ["out"], **branches))
    onnx.save(model_of(nodes, ["X"], nodes[-1].output, weights), "chaos.onnx")
    np.savez("feed.npz", X=-np.ones((300, 2, 5), np.float32))

    (fed,) = report(cli, "bench chaos.onnx --feed feed.npz")["grus"]
    assert (fed["input"], fed["source"]) == ({"x": [2, 300, 5]}, "--feed")
    assert max(timing["error"] for timing in fed["timings"]) < 1e-6
    table = cli("bench chaos.onnx --name #0")[1]
    assert "with random values" in table
    assert "largest difference from raggedrnn f32" in table
