"""From an ONNX file to a program's, and sound files through it."""

import csv
import io
import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import soundfile

import raggedrnn as rr
from commands import assert_fails, read_to_end, report
from framed_models import decibels, enhanced, enhancer, hann, one_node, small_enhancer
from random_graphs import Builder, detector
from random_models import amp
from stacks import assert_same_bits
from web_models import noisy_recording

rng = np.random.default_rng(0)
SOUND = rng.uniform(-0.5, 0.5, (1003, 2)).astype(np.float32)
STFT = "--state *_in=*_out --stft 32,8,sqrt_hann"


@pytest.fixture(autouse=True)
def files(cli):
    onnx.save(enhancer(), "enhancer.onnx")
    onnx.save(detector(), "detector.onnx")
    small_enhancer(sample_rate=8000).save("enhancer.rrnn")
    soundfile.write("in.wav", SOUND, 8000, "FLOAT")


def sound_of(path):
    return soundfile.read(path, dtype="float32", always_2d=True)[0]


def save(model, name="model.rrnn", **options):
    rr.onnx.compile(model, **{"sample_rate": 8000} | options).save(name)


def test_two_commands_clean_each_channel(cli):
    assert report(cli, f"convert enhancer.onnx -o a.RRNN {STFT} --sample-rate 8000")["program"]
    assert report(cli, "run a.RRNN in.wav -o out.wav")["samples"] == len(SOUND)
    for ours, channel in zip(sound_of("out.wav").T, SOUND.T, strict=True):
        assert decibels(ours, enhanced(enhancer(), channel, 32, 8, hann(32) ** 0.5)) > 110


@pytest.mark.parametrize("length", [0, 1, 23, 65_536, 140_001])
def test_the_delay_is_removed_at_any_length(cli, length):
    b = Builder()
    x, last = b.input(1, 7, name="x"), b.input(1, 9, name="last_in")
    y, kept = b("Split", b("Concat", last, x, axis=1), [7, 9], axis=1, outputs=2)
    onnx.save(b.model(y=y, last_out=kept), "late.onnx")
    report(cli, "convert late.onnx -o late.rrnn --state *_in=*_out --delay 9 --sample-rate 8000")
    soundfile.write("in.wav", sound := np.resize(SOUND, (length, 2)), 8000, "FLOAT")
    status, _, errors = cli("run late.rrnn in.wav -o out.wav")
    assert (status, "has no samples" in errors) == (0, length == 0)
    assert_same_bits(sound_of("out.wav"), sound)


@pytest.mark.parametrize(
    ("name", "kind", "subtype"),
    [
        *(("IN.WAV", "WAV", each) for each in ("PCM_U8", "PCM_16", "PCM_24", "DOUBLE", "ULAW")),
        ("wide.wav", "WAVEX", "PCM_24"),
        ("long.wav", "RF64", "PCM_16"),
        ("a.flac", "FLAC", "PCM_16"),
    ],
)
def test_a_model_that_changes_nothing_gives_the_same_samples(cli, name, kind, subtype):
    save(one_node("Identity", 5))
    soundfile.write(name, SOUND * 1.9, 8000, subtype, format=kind)
    report(cli, f"run model.rrnn {name} -o out-{name}")
    written = soundfile.info(f"out-{name}")
    assert (written.format, written.subtype, written.samplerate) == (kind, subtype, 8000)
    assert_same_bits(sound_of(f"out-{name}"), sound_of(name))


def test_a_lossy_file_becomes_floats(cli):
    save(one_node("Identity", 5))
    soundfile.write("in.ogg", SOUND, 8000)
    assert report(cli, "run model.rrnn in.ogg -o out.wav")["type"] == "FLOAT"
    assert_same_bits(sound_of("out.wav"), sound_of("in.ogg"))


@pytest.mark.parametrize(
    ("name", "kind", "subtype"),
    [("a.wav", "WAV", "IMA_ADPCM"), ("a.wav", "MP3", None), ("a.oga", "OGG", None)],
)
def test_a_coded_file_under_any_name_becomes_a_plain_wav(cli, name, kind, subtype):
    save(one_node("Identity", 5))
    soundfile.write(name, SOUND, 8000, subtype, format=kind)
    report(cli, f"run model.rrnn {name} -o out.wav")
    assert soundfile.info("out.wav").format == "WAV"
    np.testing.assert_allclose(sound_of("out.wav"), sound_of(name), atol=1e-6)


def test_a_wav_file_can_become_a_lossy_one(cli):
    save(one_node("Identity", 5))
    assert report(cli, "run model.rrnn in.wav -o out.ogg")["type"] == "VORBIS"
    assert sound_of("out.ogg").shape == SOUND.shape


def test_a_long_mp3_file_has_no_clicks_between_blocks(cli):
    save(one_node("Identity", 5), sample_rate=16000)
    t = np.arange(400_000)
    sound = np.sin(t / 9) * np.sin(t / 3000) ** 8 / 2 + rng.normal(0, 0.003, len(t))
    soundfile.write("long.mp3", sound, 16000)
    report(cli, "run model.rrnn long.mp3 -o out.wav")
    np.testing.assert_allclose(sound_of("out.wav"), sound_of("long.mp3"), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "change", "fault"),
    [
        *((f"a.{each}", "cut", "is truncated") for each in ("wav", "rf64", "w64", "mp3", "ogg")),
        *((f"a.{each}", "joined", "goes on past the end") for each in ("mp3", "ogg")),
        ("a.wav", "unfinished", "goes on past the end"),
    ],
)
def test_a_file_that_is_not_read_whole_warns(cli, name, change, fault):
    save(one_node("Identity", 5))
    soundfile.write(name, rng.uniform(-0.5, 0.5, 80_000), 8000)
    data = Path(name).read_bytes()
    changed = {
        "cut": data[: len(data) * 3 // 4],
        "joined": data + data,
        "unfinished": data[:40] + (8000).to_bytes(4, "little") + data[44:],
    }
    assert cli(f"run model.rrnn {name} -o out.wav")[2] == ""
    Path(name).write_bytes(changed[change])
    status, _, errors = cli(f"run model.rrnn {name} -o out.wav")
    assert status == 0
    assert f"{name} {fault}" in errors


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_32", "ALAW"])
def test_integers_are_clipped_with_a_warning(cli, subtype):
    save(one_node("Mul", 5, operands=[100.0]))
    soundfile.write("in.wav", np.repeat([0.5, -0.5], 10), 8000, subtype)
    assert "20 sample(s) were past full scale" in cli("run model.rrnn in.wav -o out.wav")[2]
    np.testing.assert_allclose(sound_of("out.wav")[:, 0], np.repeat([1, -1], 10), atol=0.02)


def test_an_amp_without_a_rate_takes_the_files_and_its_knobs(cli):
    (net := amp(inputs=2)).save("amp.rrnn")
    assert_fails(cli("run amp.rrnn in.wav -o out.wav"), "1 input(s) besides the sound")
    assert_fails(cli("run amp.rrnn in.wav -o out.wav --knob 1e40"), "finite values in float32")
    assert report(cli, "run amp.rrnn in.wav -o out.wav --knob 0.25")["sample_rate"] == 8000
    x = np.stack([SOUND.T, np.full_like(SOUND.T, 0.25)], 2)
    assert_same_bits(sound_of("out.wav"), np.ascontiguousarray(net(x)[0][..., 0].T))


@pytest.mark.parametrize("faults", [[100], [0, 1, 2, 500, 1002], range(1003)])
def test_what_is_not_finite_becomes_silence_and_resets_its_slot(cli, faults):
    (net := amp(inputs=1)).save("amp.rrnn")
    sound = SOUND.copy()
    sound[faults, 1] = np.nan
    soundfile.write("in.wav", sound, 8000, "FLOAT")
    status, _, errors = cli("run amp.rrnn in.wav -o out.wav")
    assert (status, errors.count("\n")) == (0, 1)
    assert f"not finite, first at {faults[0] / 8000:.3f} s" in errors
    y = sound_of("out.wav")
    assert_same_bits(y[:, :1].copy(), net(SOUND[:, :1])[0])
    assert not y[faults, 1].any()
    for before, after in zip([-1, *faults], [*faults, len(y)], strict=True):
        assert_same_bits(y[before + 1 : after, 1:].copy(), net(SOUND[before + 1 : after, 1:])[0])


def test_a_detector_gives_a_table(cli):
    flags = "--state *_in=*_out --shape x=1,6 --set rate=16000 --context 1"
    report(cli, f"convert detector.onnx -o vad.rrnn {flags}")
    frames = np.pad(SOUND.T, [(0, 0), (0, 2)]).reshape(2, -1, 5)
    wanted = np.hstack(rr.load("vad.rrnn").stream(2).process({"audio": frames})["y"][:, :, 0])
    assert report(cli, "run vad.rrnn in.wav -o out.csv")["rows"] == 201
    table = Path("out.csv").read_text()
    assert cli("run vad.rrnn in.wav")[1] == table
    header, *rows = csv.reader(io.StringIO(table))
    assert header[:2] + header[-1:] == ["time", "y[0] (channel 1)", "y[3] (channel 2)"]
    assert_same_bits(np.float32(np.array(rows, float)[:, 1:]), wanted)
    assert [float(row[0]) for row in rows] == [5 * i / 8000 for i in range(201)]
    assert report(cli, "run vad.rrnn in.wav")["table"] == np.array(rows, float).tolist()
    assert_fails(cli("run vad.rrnn in.wav -o out.wav"), "no sound; name a .csv file")


def test_a_name_in_a_table_stays_text(cli):
    b = Builder()
    save(b.model(**{'=1+2,"\n': b("ReduceMax", b.input(5))}), delay=5)
    soundfile.write("in.wav", np.ones(5) / 2, 8000)
    rows = list(csv.reader(io.StringIO(cli("run model.rrnn in.wav")[1])))
    assert rows == [["time", "'=1+2,\"\\n"], ["-0.000625", "0.5"]]


def test_doubtful_input_warns(cli):
    save(one_node("Abs", 1, 5), sample_rate=None)
    assert "x is taken for 5 new samples" in cli("run model.rrnn in.wav -o out.wav")[2]
    save(one_node("Abs", 1, 257))
    assert "as many as a spectrum has" in cli("run model.rrnn in.wav -o out.wav")[2]
    Path("cut.wav").write_bytes(Path("in.wav").read_bytes()[:-800])
    assert "cut.wav is truncated" in cli("run enhancer.rrnn cut.wav -o out.wav")[2]
    assert len(sound_of("out.wav")) == len(SOUND) - 100


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("enhancer.rrnn fast.wav -o out.wav", "rate is 44100 Hz, and the model is for 8000 Hz"),
        ("enhancer.rrnn text.wav -o out.wav", "text.wav: it cannot be read as sound"),
        ("enhancer.rrnn text.m4a -o out.wav", "text.m4a: it cannot be read as sound"),
        ("enhancer.rrnn unsized.wav -o out.wav", "no sound could be read"),
        ("enhancer.rrnn one.npy -o out.npz", "save it with np.savez"),
        ("enhancer.rrnn absent.wav -o out.wav", "absent.wav: No such file"),
        ("enhancer.rrnn in.wav -o in.wav", "would overwrite an input"),
        ("enhancer.rrnn in.wav -o out.flac", "FLAC cannot hold the input's FLOAT samples"),
        ("enhancer.rrnn in.wav -o out.m4a", "a name that ends in .csv or .wav"),
        ("enhancer.rrnn in.wav", "name its file with -o"),
        ("enhancer.rrnn in.wav -o out.wav --knob 1", "--knob: it is for an amp"),
        ("enhancer.rrnn in.wav -o out.wav --name a", "--name: it is for one recurrent layer"),
        ("enhancer.onnx in.wav -o out.wav", "convert --whole"),
        ("model.rrnn in.wav -o out.wav", "takes x [17, 2], and not one row of samples"),
    ],
)
def test_a_refused_run_leaves_the_output(cli, line, message):
    save(one_node("Abs", 17, 2))
    soundfile.write("fast.wav", SOUND, 44100)
    soundfile.write("unsized.wav", SOUND, 8000)
    data = Path("unsized.wav").read_bytes()
    Path("unsized.wav").write_bytes(data[:40] + bytes(4) + data[44:])
    np.save("one.npy", SOUND)
    for name in ("text.wav", "text.m4a", "out.wav"):
        Path(name).write_text("old")
    before = set(Path().iterdir())
    assert_fails(cli(f"run {line}"), message)
    assert (Path("out.wav").read_text(), set(Path().iterdir())) == ("old", before)


@pytest.mark.parametrize("name", ["enhancer.rrnn", "in.wav", "in.npz"])
@pytest.mark.parametrize(
    ("start", "what"),
    [(b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"), (b"<html>", "web page")],
)
def test_what_a_download_left_in_a_files_place_is_named(cli, name, start, what):
    Path(name).write_bytes(start + bytes(100))
    source = "in.wav" if name.endswith(".rrnn") else name
    assert_fails(cli(f"run enhancer.rrnn {source} -o out.npz"), f"{name}: this is a {what}")


def test_the_progress_bar_shows_on_a_terminal():
    screen, errors = pty.openpty()
    script = (
        "from raggedrnn._cli import _progress, main; _progress._DELAY_SECONDS = 0; exit(main())"
    )
    command = [sys.executable, "-c", script, "run", "enhancer.rrnn", "in.wav", "-o", "out.wav"]
    subprocess.run(command, stderr=errors, check=True, env=os.environ | {"TERM": "xterm"})
    os.close(errors)
    assert b"Playing" in read_to_end(screen)


def test_a_program_runs_on_arrays_by_name(cli):
    np.savez("in.npz", audio=(audio := SOUND[:40, 0].reshape(5, 8)))
    assert report(cli, "run enhancer.rrnn in.npz -o out.npz")["shapes"] == {"audio": [5, 8]}
    wanted = small_enhancer().stream().process({"audio": audio})["audio"]
    assert_same_bits(np.load("out.npz")["audio"], wanted)


def test_inspect_bench_and_convert_take_the_result(cli):
    found = report(cli, "inspect enhancer.rrnn")["program"]
    assert found["states"][-1] == {"name": "framing", "shape": [2, 24], "offset": 42, "size": 48}
    assert (found["delay"], found["sample_rate"]) == (24, 8000)
    assert "delay: 24" in cli("inspect enhancer.rrnn")[1]
    found = report(cli, "bench enhancer.rrnn --batch 3 --profile")["program"]
    assert (found["input"], len(found["timings"])) == ({"audio": [3, 8]}, 4)
    assert "framing the input" in [each["node"] for each in found["profile"]]
    assert "program step int8" in cli("bench enhancer.rrnn")[1]
    report(cli, "convert enhancer.rrnn -o b.rrnn --precision int8 --sample-rate 16000")
    assert (rr.load("b.rrnn").precision, rr.load("b.rrnn").sample_rate) == ("int8", 16000)


def test_convert_keeps_a_stacks_metadata_and_sets_its_rate(cli):
    rr.Rnn(amp().layers, metadata={"name": "a\x1b"}).save("amp.rrnn")
    report(cli, "convert amp.rrnn -o b.rrnn --sample-rate 48000 --whole")
    output = cli("inspect b.rrnn")[1]
    assert "sample_rate: 48000.0\nmetadata name: a\\x1b\n" in output


@pytest.mark.filterwarnings("default")
def test_without_whole_one_layer_is_written_and_says_so(cli):
    assert "for the whole model, give --whole" in cli("convert enhancer.onnx -o a.rrnn")[1]
    assert type(rr.load("a.rrnn")) is rr.Rnn
    status, _, errors = cli("convert enhancer.onnx -o a.rrnn --whole")
    assert (status, type(rr.load("a.rrnn"))) == (0, rr.Program)
    assert "forgets each frame: give --state last_in=last_out --state h_in=h_out" in errors


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("detector.onnx -o a.rrnn --whole", "give its --shape x=batch,6 --set rate=VALUE"),
        ("detector.onnx -o a.rrnn --delay 0", "--delay: it is for a program, so add --whole"),
        ("enhancer.onnx -o a.onnx --whole", "ends in .rrnn, for a program"),
        ("enhancer.onnx -o a.onnx --sample-rate 8000", "ends in .rrnn, for --sample-rate"),
        ("enhancer.onnx -o a.rrnn --stft 32,8,hann", "seem to be last_in=last_out, h_in=h_out"),
        (f"enhancer.onnx -o a.rrnn {STFT} --name a", "--name: it is for one recurrent layer"),
        (f"enhancer.onnx -o a.rrnn {STFT} --sample-rate 0", "--sample-rate: expected a finite"),
        (f"enhancer.onnx -o a.rrnn {STFT} --delay -1", "delay: expected 0"),
        ("enhancer.onnx -o a.rrnn --stft 32,32,hann", "vanishes"),
        ("enhancer.rrnn -o a.rrnn --context 3", "--context: it is for an ONNX model"),
        ("model.safetensors -o a.rrnn --whole", "weights but no graph"),
        ("plain.onnx -o a.rrnn", "no LSTM or RNN; for the whole model, give --whole"),
    ],
)
def test_a_refused_conversion_writes_nothing(cli, line, message):
    onnx.save(one_node("Abs", 3), "plain.onnx")
    assert_fails(cli(f"convert {line}"), message)
    assert not list(Path().glob("a.*"))


@pytest.mark.parametrize(
    "line",
    [
        "convert enhancer.onnx -o a.rrnn --stft 32,8",
        "convert enhancer.onnx -o a.rrnn --stft 32,8,hann --context 3",
        "run enhancer.rrnn in.npz",
    ],
)
def test_malformed_command_lines(cli, line):
    with pytest.raises(SystemExit) as caught:
        cli(line)
    assert caught.value.code == 2


def test_gtcrn_cleans_a_recording(cli, test_data):
    noisy = noisy_recording(test_data)
    soundfile.write("noisy.wav", noisy, 16000, "FLOAT")
    Path("gtcrn.onnx").symlink_to(test_data / "models/gtcrn-stream/gtcrn_simple.onnx")
    flags = "--state *_cache=*_cache_out --stft 512,256,sqrt_hann --sample-rate 16000"
    report(cli, f"convert gtcrn.onnx -o gtcrn.rrnn {flags}")
    report(cli, "run gtcrn.rrnn noisy.wav -o clean.wav")
    wanted = enhanced("gtcrn.onnx", noisy, 512, 256, hann(512) ** 0.5)
    assert decibels(sound_of("clean.wav")[:, 0], wanted) > 80
