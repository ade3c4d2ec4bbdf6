"""Programs that take samples, beside the same steps in NumPy and ONNX Runtime."""

import numpy as np
import pytest

import raggedrnn as rr
from framed_models import (
    DETECTOR,
    STATES,
    decibels,
    enhanced,
    enhancer,
    hann,
    one_node,
    small_detector,
    small_enhancer,
)
from random_graphs import Builder, detector
from stacks import assert_same_bits, normal
from streaming_models import StreamingModel
from web_models import noisy_recording

rng = np.random.default_rng(0)


def played(program, audio):
    hop = program.get_inputs()[0].shape[0]
    padded = np.pad(audio, (0, program.delay + -(len(audio) + program.delay) % hop))
    y = program.stream().process({"audio": padded.reshape(-1, hop)})["audio"]
    return y.ravel()[program.delay :][: len(audio)]


@pytest.mark.parametrize(
    ("size", "hop", "window"),
    [
        (512, 256, "sqrt_hann"),
        (512, 128, "hann"),
        (960, 480, "sqrt_hann"),
        (400, 160, "hann"),
        (2048, 700, "hann"),
        (254, 100, "sqrt_hann"),
        (45, 7, "hann"),
        (2, 1, "hann"),
        (16, 16, np.ones(16, int)),
        (320, 160, np.hamming(320).tolist()),
    ],
    ids=lambda value: value if isinstance(value, int | str) else "array",
)
def test_an_stft_matches_numpy(isa, size, hop, window):
    model, audio = enhancer(size), normal(rng, 6 * size + 3) / 8
    program = rr.onnx.compile(model, state=STATES, framing=rr.Stft(size, hop, window), isa=isa)
    values = hann(size) ** (0.5 if "sqrt" in window else 1) if type(window) is str else window
    assert program.delay == size - hop
    wanted = enhanced(model, audio, size, hop, np.array(values))
    assert decibels(played(program, audio), wanted) > 110


def test_a_model_that_changes_nothing_restores_the_sound():
    audio = normal(rng, 500)
    program = rr.onnx.compile(one_node("Identity", 33, 2), framing=rr.Stft(64, 24, "hann"))
    np.testing.assert_allclose(played(program, audio), audio, rtol=0, atol=2e-6)
    assert (
        rr.onnx.compile(one_node("Abs", 33, 2), framing=rr.Stft(64, 24, "hann"), delay=5).delay
        == 45
    )


def test_the_outer_bins_have_an_imaginary_part_of_plus_zero(isa):
    b = Builder()
    x = b.input(33, 2, name="x")
    b.input(33, 2, name="seen_in")
    program = rr.onnx.compile(
        b.model(y=x, seen_out=x), state=STATES, framing=rr.Stft(64, 32, "hann"), isa=isa
    )
    stream = program.stream()
    for frame in [*normal(rng, 5, 32), -np.ones(32), np.full(32, -0.0), np.full(32, np.inf)]:
        stream.step({"audio": frame})
        assert stream.state["seen_in"][0, [0, -1], 1].tobytes() == bytes(8)


def test_the_history_is_the_last_state_and_run_takes_it_too():
    program, audio = small_enhancer(), normal(rng, 3, 8)
    assert [(p.name, p.shape) for p in program.get_inputs()[::3]] == [
        ("audio", [8]),
        ("framing", [2, 24]),
    ]
    assert [p.name for p in program.get_outputs()] == ["audio", "last_out", "h_out", "framing_out"]
    stream = program.stream()
    stream.process({"audio": audio})
    assert list(stream.state) == ["last_in", "h_in", "framing"]
    assert_same_bits(stream.state["framing"][0, 0], audio.ravel())
    y = program.run(["audio"], {"audio": audio[0]} | {n: x[0] for n, x in stream.state.items()})
    np.testing.assert_allclose(y[0], stream.step({"audio": audio[0]})["audio"], rtol=0, atol=1e-6)


@pytest.mark.parametrize("count", [0, 2, 5])
def test_a_context_repeats_the_last_samples(count):
    audio = normal(rng, 9, 6 - count)
    rows = np.lib.stride_tricks.sliding_window_view(np.pad(audio.ravel(), (count, 0)), 6)
    plain = rr.onnx.compile(detector(), DETECTOR, state=STATES)
    wanted = plain.stream().process({"x": rows[:: 6 - count, None]})["y"]
    program = rr.onnx.compile(detector(), DETECTOR, state=STATES, framing=rr.Context(count))
    np.testing.assert_allclose(program.stream().process({"audio": audio})["y"], wanted, atol=1e-6)
    assert program.delay == 0


def test_a_fixed_input_may_still_be_fed():
    assert small_detector().stream().step({"audio": np.ones(4), "rate": 16000})["y"].shape == (1, 4)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: rr.Stft(512, 512, "hann"), ValueError, "vanishes at sample 0"),
        (lambda: rr.Stft(4, 2, [1, 0, 1, 0]), ValueError, "vanishes at sample 1"),
        (lambda: rr.Stft(4, 2, np.zeros(4)), ValueError, "vanishes"),
        (lambda: rr.Stft(512, 513, "hann"), ValueError, "hop: expected 1 to 512"),
        (lambda: rr.Stft(1 << 30, 1, "hann"), ValueError, "size: expected 2 to 65536"),
        (lambda: rr.Stft(2062, 1, "hann"), ValueError, "the prime factor 1031"),
        (lambda: rr.Stft(512.0, 256, "hann"), TypeError, "size: expected an integer"),
        (lambda: rr.Stft(512, 256, "hamming"), ValueError, "'hann' or 'sqrt_hann'"),
        (lambda: rr.Stft(4, 2, np.ones(3)), ValueError, r"expected shape \[4\]"),
        (lambda: rr.Stft(2, 1, [1, np.nan]), ValueError, "finite"),
        (lambda: rr.Stft(2, 1, None), TypeError, "window"),
        (lambda: rr.Context(-1), ValueError, "n: expected 0"),
        (lambda: rr.onnx.compile(enhancer(), framing="hann"), TypeError, "framing: expected an"),
    ],
)
def test_bad_framings(make, error, message):
    with pytest.raises(error, match=message):
        make()


def clashing():
    b = Builder()
    return b.model(y=b.input(17, 2, name="x"), framing_out=b.input(3, name="s"))


STFT = rr.Stft(32, 16, "hann")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (one_node("Sigmoid", 1, 1, 17), {}, r"input x has \[1, 1, 17\]\. Frame such a model"),
        (one_node("Abs", 2, 17), {}, r"input x has \[2, 17\]"),
        (one_node("Abs", 33, 2), {}, r"\[\.\.\., 17, \.\.\., 2\]"),
        (one_node("ReduceL2", 17, 2, operands=[[1]]), {}, r"output y has \[17, 1\]"),
        (enhancer(), {}, "spectrum, last_in, h_in. Name its states, which seem to be last_in=la"),
        (one_node("Abs", "n", 2), {}, "leaves open the shape of x"),
        (clashing(), {"state": {"s": "framing_out"}}, "the name 'framing_out'"),
        (one_node("Abs", 2, 9), {"framing": rr.Context(3)}, r"one row .* \[2, 9\]"),
        (one_node("Abs", 1, 9), {"framing": rr.Context(9)}, "more samples than that"),
    ],
)
def test_models_of_another_form_are_refused(model, options, message):
    with pytest.raises(ValueError, match=message):
        rr.onnx.compile(model, **{"framing": STFT} | options)


@pytest.mark.parametrize(("name", "power"), [("GTCRN, simplified", 0.5), ("LiSenNet", 1)])
def test_real_enhancers(test_data, isa, name, power):
    model = StreamingModel(test_data, name)
    audio = noisy_recording(test_data)[: 60 * 512]
    program = model.compile(framing=rr.Stft(512, 256, hann(512) ** power), isa=isa)
    wanted = enhanced(model.path, audio, 512, 256, hann(512) ** power)
    assert decibels(played(program, audio), wanted) > 80


def test_silero_from_new_samples(test_data, isa):
    model = StreamingModel(test_data, "Silero VAD")
    stream = model.compile(framing=rr.Context(64), isa=isa).stream()
    y = [stream.step({"audio": frame[0, 64:]})["output"] for frame in model.frames]
    wanted = np.load(model.path.with_name("expected.npz"))["output"]
    np.testing.assert_allclose(y, wanted, rtol=0, atol=1e-5)


def test_dtln_is_refused_by_name(test_data):
    with pytest.raises(ValueError, match=r"input input_2 has \[1, 1, 257\]"):
        StreamingModel(test_data, "DTLN, first").compile(framing=rr.Stft(512, 128, np.ones(512)))
