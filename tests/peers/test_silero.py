"""Silero's own loop, with a program in place of its session."""

import numpy as np
import onnxruntime
import pytest
import torch

import raggedrnn as rr
from streaming_models import SILERO, silero_package

silero = pytest.importorskip("silero_vad")


def test_its_loop_runs_on_a_program(test_data, monkeypatch):
    frames = np.load(test_data / "lstm/silero-vad/input.npz")["input"]
    audio = torch.from_numpy(frames[:, 64:].reshape(-1))
    path = str(silero_package() / "data/silero_vad.onnx")

    def results():
        model = silero.utils_vad.OnnxWrapper(path)
        return model.audio_forward(audio, 16000), silero.get_speech_timestamps(audio, model)

    wanted, wanted_speech = results()
    program = rr.onnx.compile(path, SILERO | {"input": frames[:1]})
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *_, **__: program)
    probabilities, speech = results()
    assert 0 < (probabilities - wanted).abs().max() < 1e-4
    assert speech == wanted_speech
    assert speech
