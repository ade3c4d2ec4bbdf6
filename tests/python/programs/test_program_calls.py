"""Programs and their streams, as a user calls them."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import raggedrnn as rr
from framed_models import DETECTOR
from onnx_loops import loop_model
from onnx_models import gru_weights, one_gru
from random_graphs import Builder, detector, plain_session

X = np.random.default_rng(1).random((3, 5, 1, 6), np.float32)


@pytest.fixture(scope="module")
def program():
    return rr.onnx.compile(
        detector(), DETECTOR, state={"*_in": "*_out"}, sample_rate=16000, delay=3
    )


def test_it_describes_itself_as_a_session_does(program):
    inputs = [(each.name, each.shape, each.type) for each in program.get_inputs()]
    assert inputs == [
        ("x", [1, 6], "tensor(float)"),
        ("h_in", [1, 1, 4], "tensor(float)"),
        ("last_in", [1, 6], "tensor(float)"),
        ("rate", [], "tensor(int64)"),
    ]
    assert [each.name for each in program.get_outputs()] == ["y", "h_out", "last_out"]
    assert (program.sample_rate, program.delay, program.precision) == (16000, 3, "f32")
    assert isinstance(program, rr.Program)
    assert repr(program) == f"<Program x -> y, 2 state(s), f32 on {program.isa}>"


def test_run_keeps_nothing(program):
    feed = {"x": X[0, 0], "h_in": X[0, 1, None, :, :4], "last_in": X[0, 2], "rate": np.array(16000)}
    wanted = plain_session(detector()).run(None, feed)
    for _ in range(2):
        for output, value in zip(program.run(None, feed), wanted, strict=True):
            np.testing.assert_allclose(output, value, atol=1e-6)
    del feed["rate"]
    h, y = program.run(["h_out", "y"], input_feed=feed)
    np.testing.assert_allclose(h, wanted[1], atol=1e-6)
    np.testing.assert_allclose(y, wanted[0], atol=1e-6)


def test_a_stream_is_run_with_the_states_fed_back(program):
    stream = program.stream()
    feed = {name: value[0] for name, value in stream.state.items()}
    assert not any(value.any() for value in feed.values())
    for x in X[0]:
        y, feed["h_in"], feed["last_in"] = program.run(None, feed | {"x": x})
        outputs = stream.step({"x": x})
        assert outputs.keys() == {"y"}
        np.testing.assert_allclose(outputs["y"], y, atol=1e-6, strict=True)
    np.testing.assert_allclose(stream.state["h_in"], feed["h_in"][None], atol=1e-6, strict=True)


def test_slots_and_frames(program):
    wanted = np.stack([program.stream().process({"x": x})["y"] for x in X])
    assert wanted.shape == (3, 5, 1, 4)
    stream = program.stream(3)
    first = stream.step({"x": X[:, 0]})["y"]
    none, rest = (stream.process({"x": x})["y"] for x in (X[:, :0], X[:, 1:]))
    np.testing.assert_array_equal(np.concatenate([first[:, None], none, rest], 1), wanted)

    one = program.stream()
    for t, x in enumerate([X[0, 0], X[:1, 1], X[:1, 2], X[0, 3]]):
        np.testing.assert_array_equal(
            one.step({"x": x})["y"], wanted[0, t].reshape(*x.shape[:-1], 4), strict=True
        )


def test_states_are_saved_restored_and_reset(program):
    stream = program.stream(3)
    fresh = stream.step({"x": X[:, 0]})["y"]
    saved, twin = stream.state, copy.deepcopy(stream)
    second = stream.step({"x": X[:, 1]})["y"]
    np.testing.assert_array_equal(twin.step({"x": X[:, 1]})["y"], second)
    stream.set_state(saved)
    stream.reset(1)
    stream.set_state({name: value[0] for name, value in saved.items()}, slot=2)
    y = stream.step({"x": np.stack([X[0, 1], X[1, 0], X[0, 1]])})["y"]
    np.testing.assert_array_equal(y, [second[0], fresh[1], second[0]])
    stream.reset()
    np.testing.assert_array_equal(stream.step({"x": X[:, 0]})["y"], fresh)


def test_other_forms_of_a_feed(program):
    x = X[0, 0]
    wanted = program.stream().step({"x": x})["y"]
    for form in (x.astype(float), x.tolist(), np.repeat(x, 2, 1)[:, ::2], x.astype(">f4")):
        for feed in (
            {"x": form},
            {"rate": 16000, "x": form},
            {"x": form, "rate": np.array([16000])},
        ):
            np.testing.assert_array_equal(program.stream().step(feed)["y"], wanted)


@pytest.mark.parametrize(
    ("feed", "error", "message"),
    [
        ({}, ValueError, "it lacks x"),
        ({"X": X[0, 0]}, ValueError, "no input 'X', only x, h_in"),
        ({"x": X[0, 0], "h_in": 0}, ValueError, "h_in is a state"),
        ({"x": X[0, 0], "rate": 8000}, ValueError, "compiled for 16000, got 8000"),
        ({"x": X[0, 0, 0]}, ValueError, r"x: expected shape \[1, 6\] or \[1, 1, 6\], got \[6\]"),
        ({"x": X[:2, 0]}, ValueError, r"got \[2, 1, 6\]"),
        ({"x": np.ones((1, 6), int)}, TypeError, "x: expected float32"),
        ({"x": None}, ValueError, "x: expected"),
        (X[0, 0], TypeError, "expected a dict"),
        (None, TypeError, "expected a dict"),
    ],
)
def test_a_wrong_feed_changes_nothing(program, feed, error, message):
    stream = program.stream()
    with pytest.raises(error, match=message):
        stream.step(feed)
    assert not stream.state["last_in"].any()


def test_other_wrong_calls(program):
    stream = program.stream(2)
    state = stream.state
    for call, message in [
        (lambda: program.run(None, {"x": X[0, 0]}), "it lacks h_in, last_in"),
        (lambda: program.run(["z"], {}), "no output 'z', only y"),
        (lambda: program.run(None, {"x": X[0, 0], **state}), r"h_in: expected shape \[1, 1, 4\]"),
        (lambda: program.stream(0), "batch: expected 1 to"),
        (lambda: stream.process({"x": X[:2, 0]}), r"expected shape \[2, frames, 1, 6\]"),
        (lambda: stream.set_state({"h_in": state["h_in"]}), "expected the names"),
        (lambda: stream.set_state({"h_in": state["h_in"] + 1, "last_in": X[0, 0]}), "last_in: exp"),
        (lambda: stream.set_state(state, 0), "h_in: expected shape"),
        (lambda: stream.reset(2), "slot: expected 0 to 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert not stream.state["h_in"].any()


def test_threads_share_a_program():
    b = Builder()
    x = b.input(64, 200)
    program = rr.onnx.compile(b.model(y=b("Tanh", b("MatMul", x, b.random(200, 200)))))
    feeds = [b.feed() for _ in range(40)]
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda feed: program.run(None, feed), feeds))
    np.testing.assert_array_equal(outputs, [program.run(None, feed) for feed in feeds])


def test_forgetting_each_frame_warns():
    with pytest.warns(
        UserWarning, match="state={'h_in': 'h_out', 'last_in': 'last_out'}"
    ) as caught:
        rr.onnx.compile(detector(), DETECTOR).stream()
    assert caught[0].filename == __file__
    model = one_gru(gru_weights(np.random.default_rng(0)))
    with pytest.warns(UserWarning, match="forgets each frame: export the model with its recurrent"):
        rr.onnx.compile(model, {"X": np.zeros((1, 1, 5))}).stream()
    b = Builder()  # This one has nothing to forget, and a warning would be an error.
    rr.onnx.compile(b.model(y=b("Relu", b.input(3)))).stream()


def test_every_source_that_session_takes(tmp_path):
    rng = np.random.default_rng(0)
    weights = gru_weights(rng, 70, 64)
    model, feed = one_gru(weights, 64), {"X": rng.random((4, 2, 70), np.float32)}
    (wanted,) = plain_session(model).run(None, feed)
    path, untouched = tmp_path / "model.onnx", model.SerializeToString()
    onnx.save(copy.deepcopy(model), path, save_as_external_data=True, location="data")
    converted = rr.onnx.convert(model).model
    for source in (model, untouched, path, str(path), converted):
        np.testing.assert_allclose(
            rr.onnx.compile(source, feed).run(None, feed)[0], wanted, atol=1e-5
        )
    assert model.SerializeToString() == untouched
    (y,) = rr.onnx.compile(rr.onnx.convert(model, "int8").model, feed).run(None, feed)
    assert 1e-4 < np.abs(y - wanted).max() < 0.03


@pytest.mark.parametrize("kind", ["gru", "gru-before", "lstm", "rnn"])
def test_loops(kind):
    session = plain_session(model := loop_model(kind, 5, 7))
    rng = np.random.default_rng(0)
    feed = {
        each.name: rng.random((2, 3, 5) if each.name == "x" else (2, 7), np.float32)
        for each in session.get_inputs()
    }
    outputs = rr.onnx.compile(model, feed).run(None, feed)
    for output, wanted in zip(outputs, session.run(None, feed), strict=True):
        np.testing.assert_allclose(output, wanted, atol=1e-5)
