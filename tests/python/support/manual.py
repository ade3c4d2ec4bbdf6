"""The manual's examples, and small files under the names that they use."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import soundfile

from onnx_models import gru_weights, one_gru
from repository import FIXTURES, ROOT, examples_of, run
from streaming_models import silero_package

README = ROOT / "README.md"
PAGES = [
    README,
    ROOT / "CONTRIBUTING.md",
    ROOT / "bench/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]

_ENHANCER = """
    <ir_version: 9, opset_import: ["" : 20]>
    gtcrn (float[1, 257, 1, 2] mix, float[1, 257, 1, 2] conv_cache)
        => (float[1, 257, 1, 2] enh, float[1, 257, 1, 2] conv_cache_out) {
        enh = Add(mix, conv_cache)
        conv_cache_out = Neg(mix)
    }"""
_AMP = {
    "architecture": "LSTM",
    "config": {"num_layers": 1, "input_size": 1, "hidden_size": 1},
    "weights": [0.5] * 8 + [1, -1, 0.5, 2] + [0, 0] + [2, 0],  # W, the bias, h and c, and the head.
}


def one_liners(*starts):
    """Those of the README's table that start so."""
    lines = re.findall(r"(?m)^\| \[.*\) \| `([^`]*)` \|$", README.read_text("utf-8"))
    return [line for line in lines if line.startswith(starts or "")]


def commands_of(page, start):
    """Its blocks for a shell that start so."""
    return [block for block in examples_of(ROOT / page, "sh") if block.startswith(start)]


def in_shell(commands, folder, **variables):
    """With this Python, and the commands that are installed beside it."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path} | {k: str(v) for k, v in variables.items()}
    return run("bash", "-euo", "pipefail", "-c", commands, cwd=folder, env=environment)


def write_files(folder):
    rng = np.random.default_rng(0)
    onnx.save(onnx.parser.parse_model(_ENHANCER), folder / "gtcrn.onnx")
    onnx.save(one_gru(gru_weights(rng)), folder / "model.onnx")
    (folder / "amp.json").write_text(json.dumps(_AMP))
    shutil.copytree(FIXTURES / "paddle", folder / "model")
    for name in ("noisy.wav", "dry.wav"):
        soundfile.write(folder / name, rng.uniform(-0.3, 0.3, 4000), 16000)
    if silero := silero_package():
        shutil.copy(silero / "data/silero_vad.onnx", folder)
    return folder
