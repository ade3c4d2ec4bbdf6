"""An amp's settling, its metadata and its rate."""

import json

import numpy as np
import pytest
import soundfile

import raggedrnn as rr
from repository import FIXTURES
from stacks import assert_same_bits
from trained_models import GUITAR_FILES

SILENCE = np.zeros((20_000, 1), np.float32)
# Its c goes from 0 to 1 in some thousands of samples.
SLOW = {
    "in_shape": [1],
    "layers": [
        {"type": "lstm", "shape": [1], "weights": [[[0, 0, 0, 1]], [[0] * 4], [-7, 7, 9, 0]]}
    ],
}


def load(file, **options):
    return rr.load(json.dumps(file).encode(), **options)


@pytest.fixture
def said(tmp_path, monkeypatch, cli):
    """Runs a command line beside the slow amp's file, and gives all that it printed."""

    def run(line, status=0):
        actual, output, errors = cli(line)
        assert actual == status
        return output + errors

    monkeypatch.chdir(tmp_path)
    (tmp_path / "amp.json").write_text(json.dumps(SLOW))
    return run


@pytest.mark.parametrize("name", GUITAR_FILES)
def test_real_amps_rest_once_settled(test_data, isa, name):
    saved = rr.load(test_data / name, settle=True).to_bytes()
    stream = rr.load(saved, isa=isa).stream()
    first = stream.process(SILENCE)
    stream.process(SILENCE + 0.5)
    stream.reset()
    assert_same_bits(stream.process(SILENCE), first)
    assert np.ptp(first) < 1e-5
    assert np.ptp(rr.load(test_data / name)(SILENCE)[0]) > 0.1 or name.endswith(".nam")


def test_settling_goes_on_until_a_slow_amp_rests():
    assert np.ptp(load(SLOW)(SILENCE)[0][2048:]) > 0.01
    assert load(SLOW).initial_state is None
    np.testing.assert_allclose(load(SLOW, settle=True)(SILENCE)[0], np.tanh(1) / 2, atol=1e-4)


def test_what_cannot_settle_says_so():
    def settle(u, side="forward", activation="tanh"):
        cell = rr.ElmanCell([[0.0]], [[u]], [0.5], activation=activation)
        return rr.load(rr.Rnn([rr.Layer(**{side: cell})]).to_bytes(), settle=True)

    with pytest.warns(UserWarning, match="does not come to rest"):
        settle(-3.0)
    with pytest.raises(ValueError, match="grows without bound"):
        settle(2.0, activation="relu")
    with pytest.raises(ValueError, match="forward layers only"):
        settle(0.5, "backward")
    with pytest.raises(ValueError, match="not a program"):
        rr.load(FIXTURES / "program-v2.rrnn", settle=True)
    with pytest.raises(TypeError, match="settle"):
        load(SLOW, settle="no")


def test_metadata_is_kept_as_text():
    given = {"name": "Plexi ü", "loudness": -18.5, "gain": None, "date": {"year": 2024}, "x": "\0"}
    model = load(SLOW | {"license": "CC0", "metadata": given}, settle=True)
    assert rr.load(model.to_bytes()).metadata == {
        "name": "Plexi ü",
        "license": "CC0",
        "loudness": "-18.5",
        "date": '{"year": 2024}',
        "x": '"\\u0000"',
    }
    assert load(SLOW | {"metadata": "none"}).metadata == {}


def test_the_commands_say_what_an_amp_needs(said):
    for line in ("inspect amp.json", "convert amp.json -o a.rrnn"):
        assert "--settle" in said(line)
        assert "AIDA-X assumes 48000 Hz" in said(line)
        assert {"needs_settling", "usual_rate"} <= json.loads(said(f"{line} --json")).keys()
    assert "--settle" in said("inspect a.rrnn")
    output = said("convert amp.json -o b.rrnn --settle --sample-rate 44100")
    output += said("inspect b.rrnn")
    assert "--settle" not in output
    assert "assumes" not in output
    assert "for --settle" in said("convert amp.json -o b.onnx --settle", 1)


def test_run_settles_at_its_knobs(said):
    cell = rr.ElmanCell([[1.0], [1.0]], [[0.9]])
    rr.Rnn([rr.Layer(cell)]).save("knob.rrnn")
    soundfile.write("in.wav", SILENCE, 48000, "FLOAT")
    for flag, is_still in [("", False), ("--settle", True)]:
        said(f"run knob.rrnn in.wav -o out.wav --knob 0.1 {flag}")
        assert (np.ptp(soundfile.read("out.wav")[0]) < 1e-5) == is_still
    said("convert knob.rrnn -o set.rrnn --settle --knob 0.1")
    assert np.ptp(rr.load("set.rrnn")(np.tile([0, 0.1], (99, 1)))[0]) < 1e-5
    assert "at most 1" in said("convert knob.rrnn -o set.rrnn --settle --knob 0 --knob 0", 1)
