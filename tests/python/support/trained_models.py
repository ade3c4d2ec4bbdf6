"""Other people's trained models, put together around our cells.

Each function returns the absolute errors of the model's output against its expected one.
Run this file with RAGGEDRNN_TEST_DATA set to print the table of docs/precision.md.
"""

import json
import os
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

import cell_reference
import raggedrnn as rr
import raggedrnn.onnx
import reference

GUITAR_FILES = [
    "guitar/nam-lstm3/lstm.nam",
    "guitar/ts9-gru8/gru8_ts9_pytorch.json",
    "guitar/ts9-lstm8/lstm8_ts9_pytorch.json",
    "models/klon-centaur/centaur_100.json",
]


def load(folder):
    return np.load(folder / "input.npz"), np.load(folder / "expected.npz")


def g2p_en(models, **options):
    """The final state of an encoder, 256 to 256, over 372 words."""
    given, wanted = load(models / "g2p-en")
    weights = np.load(models / "g2p-en/checkpoint20.npz")

    def zrc(name):
        r, z, c = np.split(weights[f"enc_{name}"], 3)
        return np.concatenate([z, r, c]).T

    cell = rr.GruCell(*map(zrc, ["w_ih", "w_hh", "b_ih", "b_hh"]), reset="after")
    gru = rr.Gru([rr.Layer(cell)], **options)
    _, state = gru(weights["enc_emb"][given["ids"]], given["lengths"])
    return np.abs(state - wanted["enc_h"])


def klon_centaur(models, **options):
    """A guitar pedal, 1 to 8, over 22,050 audio samples."""
    given, wanted = load(models / "klon-centaur")
    gru, dense = json.loads((models / "klon-centaur/centaur_100.json").read_text())["layers"]
    kernel, recurrent, biases = map(np.float32, gru["weights"])
    cell = rr.GruCell(kernel, recurrent, *biases, reset="after")
    states, _ = rr.Gru([rr.Layer(cell)], **options)(given["x"])
    weights, bias = map(np.float64, dense["weights"])
    return np.abs(states @ weights + bias - wanted["y"])


def rnnoise(models, **options):
    """The band gains of a noise suppressor with three ReLU cells, over 1000 frames."""
    given, wanted = load(models / "rnnoise-2017")
    weights = {k: v / 256 for k, v in np.load(models / "rnnoise-2017/weights.npz").items()}

    def dense(name, x):
        return x @ weights[f"{name}_weights"] + weights[f"{name}_bias"]

    def gru(name, *inputs):
        arrays = (weights[f"{name}_{part}"] for part in ("weights", "recurrent_weights", "bias"))
        cell = rr.GruCell(*arrays, reset="before", activation="relu")
        return rr.Gru([rr.Layer(cell)], **options)(np.hstack(inputs))[0]

    features = given["features"][:, 0]
    embedded = np.tanh(dense("input_dense", features))
    voice = gru("vad_gru", embedded)
    noise = gru("noise_gru", embedded, voice, features)
    gains = reference.sigmoid(dense("denoise_output", gru("denoise_gru", voice, noise, features)))
    return np.abs(gains - wanted["gains"][:, 0])


def dtln(models, **options):
    """The states of a speech enhancer's two LSTMs, over 250 frames of a raw spectrum."""
    path = models.parent / "lstm/dtln/model_1.onnx"
    names = [node.name for node in raggedrnn.onnx.convert(path).nodes]
    layers = [rr.Rnn.from_onnx(path, node=name).layers[0] for name in names]
    x = np.load(path.with_name("input.npz"))["input_2"][:, 0, 0]
    return np.abs(rr.Rnn(layers, **options)(x)[0] - cell_reference.expected(layers, x, [len(x)])[0])


def resemblyzer_outputs(models, **options):
    folder = models.parent / "lstm/resemblyzer"
    weights = load_file(folder / "weights.safetensors")
    y, state = rr.Lstm.from_torch(folder / "weights.safetensors", **options)(
        load(folder)[0]["mels"]
    )
    h, c = state.reshape(20, 3, 2, 256).transpose(2, 1, 0, 3)
    embedding = np.maximum(h[-1] @ weights["linear.weight"].T + weights["linear.bias"], 0)
    embedding /= np.linalg.norm(embedding, axis=1, keepdims=True)
    return {"y_first": y[0], "h_n": h, "c_n": c, "embedding": embedding}


def resemblyzer(models, **options):
    """The final states of a speaker encoder's three LSTMs, for 20 raw power spectrograms."""
    wanted = load(models.parent / "lstm/resemblyzer")[1]
    return np.abs(resemblyzer_outputs(models, **options)["h_n"] - wanted["h_n"])


MODELS = [g2p_en, klon_centaur, rnnoise, dtln, resemblyzer]

if __name__ == "__main__":
    for model in MODELS:
        folder = Path(os.environ["RAGGEDRNN_TEST_DATA"]) / "models"
        errors = [
            model(folder, precision=precision) for precision in ("f32", "int16", "bf16", "int8")
        ]
        print(model.__name__, *(f"{e.max():.2g} / {e.mean():.2g}" for e in errors), sep=" | ")
