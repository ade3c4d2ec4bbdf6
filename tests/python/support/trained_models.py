"""Other people's trained models, put together around a Gru.

Each function returns the absolute errors of the model's output against its expected one.
Run this file with RAGGEDRNN_TEST_DATA set to print the table of docs/precision.md.
"""

import json
import os
from pathlib import Path

import numpy as np

import raggedrnn as rr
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


MODELS = [g2p_en, klon_centaur, rnnoise]

if __name__ == "__main__":
    for model in MODELS:
        folder = Path(os.environ["RAGGEDRNN_TEST_DATA"]) / "models"
        errors = [model(folder, precision=precision) for precision in ("f32", "bf16", "int8")]
        print(model.__name__, *(f"{e.max():.2g} / {e.mean():.2g}" for e in errors), sep=" | ")
