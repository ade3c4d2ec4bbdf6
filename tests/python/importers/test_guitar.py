"""The JSON files of guitar amp models."""

import copy
import json

import numpy as np
import onnx
import pytest
from safetensors.numpy import save_file

import raggedrnn as rr
from commands import assert_fails, report
from onnx_models import gru_weights, one_gru
from stacks import assert_same_bits, normal
from torch_weights import torch_weights
from trained_models import GUITAR_FILES

rng = np.random.default_rng(0)
X = normal(rng, 20, 2)


def lists(*shapes):
    return [(normal(rng, *shape) / 2).tolist() for shape in shapes]


RTNEURAL = {
    "in_shape": [None, None, 2],
    "layers": [
        {
            "type": "lstm",
            "shape": [None, None, 3],
            "activation": "",
            "weights": lists((2, 12), (3, 12), (12,)),
        },
        {"type": "activation", "shape": [None, None, 3], "activation": "relu", "weights": []},
        {"type": "dense", "shape": [None, None, 1], "activation": "tanh", "weights": lists((3, 1))},
    ],
}
NAMES = ["rec.weight_ih_l0", "rec.weight_hh_l0", "rec.bias_ih_l0", "rec.bias_hh_l0", "lin.weight"]
GUITARML = {
    "model_data": {
        "model": "SimpleRNN",
        "unit_type": "GRU",
        "input_size": 2,
        "hidden_size": 3,
        "skip": 1,
        "bias_fl": False,
    },
    "state_dict": dict(zip(NAMES, lists((9, 2), (9, 3), (9,), (9,), (1, 3)), strict=True)),
}
NAM = {
    "architecture": "LSTM",
    "config": {"num_layers": 2, "input_size": 2, "hidden_size": 3},
    "weights": lists((172,))[0],
    "sample_rate": 44100,
}


def load(file):
    return rr.load(json.dumps(file).encode())


@pytest.mark.parametrize("name", GUITAR_FILES)
def test_real_models_in_uneven_blocks(test_data, isa, name):
    path = test_data / name
    x, wanted = (
        np.load(path.with_name("input.npz"))["x"],
        np.load(path.with_name("expected.npz"))["y"],
    )
    stream = rr.load(path, isa=isa).stream()
    for row, expected in zip(x, wanted, strict=True):
        y = np.vstack([stream.process(block) for block in np.split(row, [0, 1, 64, 64, 1000])])
        np.testing.assert_allclose(y, expected, rtol=0, atol=1e-5)
        stream.reset()


def test_aida_x_gains_skip_and_rate():
    w, u, b = map(np.float32, RTNEURAL["layers"][0]["weights"])
    scaled = X * np.float32([10 ** (6 / 20), 1])
    h = rr.Rnn([rr.Layer(rr.LstmCell(w, u, b))])(scaled)[0]
    wanted = 0.1 * (np.tanh(np.maximum(h, 0) @ RTNEURAL["layers"][2]["weights"][0]) + scaled[:, :1])
    model = load(
        RTNEURAL
        | {"in_skip": 1, "in_gain": 6, "out_gain": -20, "metadata": {"samplerate": "44100"}}
    )
    np.testing.assert_allclose(model(X)[0], wanted, rtol=0, atol=1e-6)
    assert model.sample_rate == 44100
    for key, value in [("in_gain", "6"), ("in_skip", True)]:
        with pytest.warns(UserWarning, match=f"{key}: .* counts as 0"):
            assert load(RTNEURAL | {key: value}).to_bytes() == load(RTNEURAL).to_bytes()
    assert not load(RTNEURAL | {"out_gain": -90})(X)[0].any()


def test_guitarml_adds_the_audio_and_not_the_knob():
    weights = {k: np.float32(v) for k, v in GUITARML["state_dict"].items()}
    wanted = rr.Gru.from_torch(weights)(X)[0] @ weights["lin.weight"].T + X[:, :1]
    np.testing.assert_allclose(load(GUITARML)(X)[0], wanted, rtol=0, atol=1e-6)


def test_guitarml_keeps_its_rate():
    file = GUITARML | {"model_data": GUITARML["model_data"] | {"sample_rate": 96000}}
    assert (load(file).sample_rate, load(GUITARML).sample_rate) == (96000, None)


@pytest.mark.parametrize("other", [True, False, None, "1", {}])
def test_only_numbers_are_weights_or_sizes(other):
    with pytest.raises(
        ValueError, match=f"weights: expected an array of numbers, got {json.dumps(other)}"
    ):
        load(NAM | {"weights": [*NAM["weights"][1:], other]})
    with pytest.raises(ValueError, match="num_layers: expected an integer"):
        load(NAM | {"config": NAM["config"] | {"num_layers": other}})


@pytest.mark.parametrize("version", ["9.0.0", "0.8.0", "0.4.1", "new"])
def test_a_nam_of_an_unknown_version_gets_a_warning(version):
    with pytest.warns(UserWarning, match=f"version: '{version}'") as warned:
        assert (
            load(NAM | {"version": version}).to_bytes()
            == load(NAM | {"version": "0.7.3"}).to_bytes()
        )
    assert [warning.filename for warning in warned] == [__file__]


def test_nam_keeps_each_layers_state():
    weights = np.float32(NAM["weights"])
    assert_same_bits(load(NAM).stream().state[0], np.r_[weights[72:78], weights[162:168]])


@pytest.mark.parametrize("file", [RTNEURAL, GUITARML, NAM])
@pytest.mark.parametrize(
    ("name", "encoding"), [("A.JSON", "utf-8-sig"), ("a.NAM", "utf-16"), ("a", "utf-8")]
)
def test_a_file_as_users_save_it(tmp_path, file, name, encoding):
    (path := tmp_path / name).write_text(
        f"\n{json.dumps(file, indent=1)}\n\n", encoding, newline="\r\n"
    )
    assert rr.load(path).to_bytes() == load(file).to_bytes()


def changed(file, *path, to=None):
    place = file = copy.deepcopy(file)
    for key in path[:-1]:
        place = place[key]
    place.pop(path[-1]) if to is None else place.__setitem__(path[-1], to)
    return file


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (
            changed(RTNEURAL, "layers", 1, "type", to="conv1d"),
            r"layers\[1\].type: 'conv1d' is not supported",
        ),
        (changed(RTNEURAL, "layers", 2, "activation", to="softmax"), "'softmax' is not supported"),
        (
            changed(RTNEURAL, "layers", 0, "shape", to=[None, 4]),
            r"weights\[0\]: expected shape \[2, 16\]",
        ),
        (changed(RTNEURAL, "layers", 2, "weights", to=lists((3, 1), (1,), (1,))), "left over"),
        (changed(RTNEURAL, "layers", 2, "weights", to=[[[1], [2], []]]), "different lengths"),
        (changed(RTNEURAL, "in_shape"), "in_shape: this key is missing"),
        (RTNEURAL | {"in_skip": 2}, "in_skip"),
        (changed(GUITARML, "model_data", "model", to="RecNet"), "'RecNet' is not supported"),
        (changed(GUITARML, "model_data", "unit_type", to="RNN"), "'RNN' is not supported"),
        (changed(GUITARML, "state_dict", "rec.bias_hh_l0"), "bias_hh_l0: this key is missing"),
        (changed(GUITARML, "state_dict", "rec.bias_hh_l1", to=[1]), "left over: rec.bias_hh_l1"),
        (GUITARML["state_dict"], "bare state dict"),
        (NAM | {"sample_rate": True}, "sample_rate: expected a number of Hz"),
        (NAM | {"architecture": "WaveNet"}, "'WaveNet' is not supported"),
        (NAM | {"weights": [0] * 174}, "2 are left over"),
        (NAM | {"weights": [float("nan")] * 172}, "weights: expected finite"),
        (NAM | {"weights": [None] * 172}, "weights: expected an array of numbers"),
        ([], "expected a JSON object"),
    ],
)
def test_faults_are_named(file, message):
    with pytest.raises(ValueError, match=message):
        load(file)


def test_every_format_converts_and_the_commands_take_the_result(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.nam").write_text(json.dumps(NAM))
    onnx.save(one_gru(gru_weights(rng, 2)), "m.onnx")
    save_file(torch_weights() | {"weight_ih_l0": normal(rng, 12, 2)}, "m.safetensors")
    np.savez("in.npz", x=X)
    readers = {"m.onnx": rr.Rnn.from_onnx, "m.safetensors": rr.Rnn.from_torch, "m.nam": rr.load}
    for name, read in readers.items():
        report(cli, f"convert {name} -o m.rrnn --precision bf16")
        report(cli, "run m.rrnn in.npz -o out.npz")
        assert_same_bits(np.load("out.npz")["y"], read(name, "bf16")(X)[0])
    (inspected,) = report(cli, "inspect m.rrnn")["lstms"]
    assert (inspected["sample_rate"], inspected["precision"], inspected["layers"]) == (
        44100,
        "bf16",
        3,
    )
    assert len(report(cli, "bench m.rrnn --steps 3")["lstms"][0]["timings"]) == 4
    assert cli("inspect m.nam")[0] == 0
    assert_fails(cli("convert m.nam -o m2.onnx"), "ends in .rrnn")
