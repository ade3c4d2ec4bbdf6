"""Models that take sound."""

import numpy as np

import raggedrnn as rr
from random_graphs import Builder
from random_models import CELLS, dense


def guitar_amp(knobs=0, kind="lstm", hidden=16, rate=48000):
    layers = [rr.Layer(CELLS[kind](1 + knobs, hidden)), dense(hidden, 1)]
    return rr.Rnn(layers, skip=np.eye(1 + knobs, 1), sample_rate=rate)


def of_samples(hop, make_outputs, **options):
    """make_outputs(builder, x, the frame before) gives the outputs by name."""
    b = Builder()
    x, last = b.input(hop, name="x"), b.input(hop, name="last_in")
    model = b.model(**make_outputs(b, x, last), last_out=x)
    return rr.onnx.compile(model, state={"last_in": "last_out"}, **{"sample_rate": 16000} | options)


def echo(hop, **options):
    return of_samples(hop, lambda b, x, last: {"y": b("Add", x, b("Tanh", last))}, **options)


def gtcrn(test_data):
    return rr.onnx.compile(
        test_data / "models/gtcrn-stream/gtcrn.onnx",
        state={"*_cache": "*_cache_out"},
        framing=rr.Stft(512, 256, "sqrt_hann"),
        sample_rate=16000,
    )


def noisy_recording(test_data):
    return np.load(test_data / "lstm/silero-vad/input.npz")["input"][:, 64:].ravel()


def played(model, sound, knobs=()):
    """The first output for each whole frame of the sound, natively."""
    if isinstance(model, rr.Rnn):
        return model.stream().process(np.column_stack([sound, np.tile(knobs, (len(sound), 1))]))
    (port,) = model._blueprint.frame_inputs()
    hop = port.shape[-1]
    frames = sound[: len(sound) // hop * hop].reshape(-1, *port.shape)
    return next(iter(model.stream().process({port.name: frames}).values()))
