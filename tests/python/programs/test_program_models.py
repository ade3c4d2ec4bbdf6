"""Other people's models as programs, over their whole recordings."""

import numpy as np
import onnxruntime
import pytest

import raggedrnn as rr
from streaming_models import SOURCES, StreamingModel, silero_package, worst_error
from whole_models import MODELS, Model, one_thread, outputs_of

# The largest errors in each precision on any ISA. The other models have no product that large.
BOUNDS = {
    "Silero": {"bf16": 0.02, "int8": 0.06, "int16": 0.0015},
    "DTLN": {"bf16": 0.015, "int8": 0.08, "int16": 0.0015},
    "NSNet2": {"bf16": 0.03, "int8": 0.08, "int16": 0.006},
}


@pytest.fixture(scope="module", params=[*SOURCES, "Silero's package"])
def model(request, test_data):
    if request.param in SOURCES:
        model = StreamingModel(test_data, request.param)
    elif package := silero_package():
        model = StreamingModel(test_data, "Silero VAD", package / "data/silero_vad.onnx")
    else:
        pytest.skip("needs the files of silero-vad, which `make test` installs")
    model.name = request.param
    model.wanted = model.run(onnxruntime.InferenceSession(model.path, one_thread()))
    return model


def test_a_stream_matches_onnx_runtime(model, isa):
    program = model.compile(isa=isa)
    results = model.stream(program)
    assert worst_error(results, model.wanted) <= 1e-4
    assert worst_error(model.run(program), model.wanted) <= 1e-4


def test_each_precision(model, isa, precision):
    program = model.compile(isa=isa, precision=precision)
    y, wanted = model.stream(program)[model.output], model.wanted[model.output]
    stream = program.stream()
    steps = [stream.step({model.signal: frame})[model.output] for frame in model.frames]
    assert np.stack(steps).tobytes() == y.tobytes()

    bounds = next((b for name, b in BOUNDS.items() if model.name.startswith(name)), None)
    error = worst_error({"y": y}, {"y": wanted})
    if bounds and precision != "f32" and isa != "portable":
        assert 1e-4 < error <= bounds[precision]
    elif bounds and precision in ("int8", "int16"):  # There only int16 gains, also in int8's place.
        assert error <= bounds["int16"]
    else:
        assert error <= 1e-4
    if model.name.startswith("Silero"):
        # Two frames of the package's newer weights lie within 0.007 of the threshold.
        margin = 0.01 if precision == "int8" and "package" in model.name else 0
        is_clear = np.abs(wanted - 0.5) > margin
        np.testing.assert_array_equal((y > 0.5)[is_clear], (wanted > 0.5)[is_clear])


@pytest.mark.parametrize("name", [name for name, streams in MODELS.items() if not streams])
def test_models_at_a_fixed_length(test_data, name, isa):
    model = Model(test_data, name)
    session = onnxruntime.InferenceSession(model.path, one_thread())
    feed = {each.name: model.inputs[each.name] for each in session.get_inputs()}
    if "ocr" in name:
        feed["x"] = feed["x"][:1, ..., :100]
    program = rr.onnx.compile(model.path, feed, isa=isa)
    assert worst_error(outputs_of(program, feed), outputs_of(session, feed)) <= 1e-4


def test_keras_loops(test_data):
    paths = [p for p in (test_data / "keras-loops").glob("*.onnx") if "masked" not in p.name]
    assert len(paths) == 7
    for path in paths:
        session, rng = onnxruntime.InferenceSession(path), np.random.default_rng(0)
        feed = {
            each.name: rng.random([n if isinstance(n, int) else 3 for n in each.shape], np.float32)
            for each in session.get_inputs()
        }
        program = rr.onnx.compile(path, feed)
        assert worst_error(outputs_of(program, feed), outputs_of(session, feed)) <= 1e-5


def test_a_nan_stays_in_its_slot_until_reset(test_data):
    model = StreamingModel(test_data, "LiSenNet")
    program, frames = model.compile(), model.frames[:20]
    wanted = model.stream(program)[model.output][:20]
    muted = frames.copy()
    muted[3] = 0
    stream = program.stream(2)
    y = stream.process({model.signal: np.stack([muted, frames])})[model.output]
    assert np.isnan(y[0, -1]).any()
    np.testing.assert_array_equal(y[1], wanted)
    stream.reset(0)
    y = stream.process({model.signal: np.stack([frames, frames])})[model.output]
    np.testing.assert_array_equal(y[0], wanted)
