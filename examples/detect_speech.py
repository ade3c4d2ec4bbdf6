"""Compiles Silero VAD whole, and streams a made-up voice through it, beside ONNX Runtime.

The model comes from Silero's own package: pip install --no-deps silero-vad
"""

import timeit
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import raggedrnn as rr

RATE, HOP, CONTEXT = 16000, 512, 64
ROUNDS = 15
PRECISIONS = ["f32", "int16", "bf16", "int8"]
VOWELS = [(730, 1090, 2440), (270, 2290, 3010), (570, 840, 2410), (530, 1840, 2480)]  # In Hz.

Floats = NDArray[np.float32]
Detector = Callable[[Floats], list[float]]  # From frames to each one's probability of speech.


def voice(seconds: float) -> Floats:
    """The harmonics of a falling pitch, under the resonances of one vowel after another."""
    t = np.arange(int(seconds * RATE)) / RATE
    syllable, progress = np.divmod(4 * t, 1)
    pitch = 150 - 40 * t / seconds + 12 * np.sin(np.pi * progress)
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    formants = np.array(VOWELS)[syllable.astype(int) % len(VOWELS)].T
    sound = np.zeros_like(t)
    for n in range(1, 30):
        gain = (1 / (1 + ((n * pitch - formants) / 90) ** 2)).sum(0)
        sound += gain / n * np.sin(n * phase)
    return np.asarray(sound * np.sin(np.pi * progress) ** 0.5, np.float32)


def recording() -> Floats:
    """Frames of noise, then of the voice in that noise, and then of noise again."""
    pause = np.zeros(15 * HOP)
    sound = np.concatenate([pause, voice(40 * HOP / RATE), pause])
    sound += np.random.default_rng(0).normal(0, 0.01, len(sound))
    return sound.astype(np.float32).reshape(-1, HOP)


def with_raggedrnn(path: Path, precision: str) -> Detector:
    example = {"input": np.zeros((1, CONTEXT + HOP)), "state": np.zeros((2, 1, 128)), "sr": RATE}
    program = rr.onnx.compile(
        path, example, state={"state": "stateN"}, framing=rr.Context(CONTEXT), precision=precision
    )
    stream = program.stream()

    def detect(frames: Floats) -> list[float]:
        stream.reset()
        return [stream.step({"audio": frame})["output"].item() for frame in frames]

    return detect


def with_onnx_runtime(path: Path) -> Detector:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)

    def detect(frames: Floats) -> list[float]:
        samples, results = np.pad(frames.ravel(), (CONTEXT, 0))[None], []
        feed: dict[str, Any] = {"state": np.zeros((2, 1, 128), np.float32), "sr": np.array(RATE)}
        for start in range(0, frames.size, HOP):
            feed["input"] = samples[:, start : start + CONTEXT + HOP]
            speech, feed["state"] = session.run(None, feed)
            results.append(speech.item())
        return results

    return detect


def curve(values: list[float]) -> str:
    """Of values from 0 to 1."""
    return "".join("▁▂▃▄▅▆▇█"[min(int(8 * value), 7)] for value in values)


def main() -> None:
    # Importing Silero's package would take PyTorch.
    silero = find_spec("silero_vad")
    if not (silero and silero.origin and find_spec("onnx") and find_spec("onnxruntime")):
        print("Silero VAD is left out: it needs the packages silero-vad, onnx and onnxruntime.\n")
        return
    path, frames = Path(silero.origin).parent / "data/silero_vad.onnx", recording()
    detectors = {"ONNX Runtime": with_onnx_runtime(path)}
    detectors |= {f"raggedrnn {each}": with_raggedrnn(path, each) for each in PRECISIONS}
    results = {name: detect(frames) for name, detect in detectors.items()}

    print("\nSilero VAD, compiled whole, on noise, a made-up voice, and noise again:\n")
    print(f"    loudness  {curve(list(frames.std(1) / frames.std(1).max()))}")
    print(f"    speech    {curve(results['raggedrnn f32'])}")

    # They take turns, so that noise falls on all alike.
    runs = [partial(detect, frames) for detect in detectors.values()]
    seconds = np.array([[timeit.timeit(run, number=1) for run in runs] for _ in range(ROUNDS)])
    print(f"\nA frame of 32 ms a call from Python, on one thread (median of {ROUNDS} rounds):\n")
    print(f"    {'':16}{'time':>10}{'speed':>9}{'largest difference':>21}")
    for (name, result), own in zip(results.items(), seconds.T, strict=True):
        micros, speed = 1e6 * np.median(own) / len(frames), np.median(seconds[:, 0] / own)
        difference = np.abs(np.subtract(result, results["ONNX Runtime"])).max()
        print(f"    {name:16}{micros:7.1f} µs{speed:8.2f}x{difference:21.1g}")
    print("\nTry your own model with: raggedrnn bench MODEL.onnx\n")


if __name__ == "__main__":
    main()
