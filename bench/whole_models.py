"""Times whole ONNX models with and without raggedrnn, from Python, on one thread."""

import os
import statistics
import timeit
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from bench.contenders import PRECISIONS
from bench.results import WholeModel
from raggedrnn.onnx import session
from tests.python.support import whole_models
from tests.python.support.onnx_loops import loop_model

_KERAS_LOOP = "a Keras GRU loop, 64 to 128, 100 steps"
_FRAMES = slice(30)  # Of a model that takes one a call.
_ROUND_SECONDS = 0.005
_CASE_SECONDS = 3


def measure() -> Iterator[WholeModel]:
    """The real models are those that RAGGEDRNN_TEST_DATA names."""
    feed = {"x": np.ones((1, 100, 64), np.float32), "h0": np.zeros((1, 128), np.float32)}
    source = loop_model("gru", 64, 128).SerializeToString()
    wanted = onnxruntime.InferenceSession(source).run(None, feed)[0]

    def error(runner: Any) -> float:
        return float(np.abs(runner.run(None, feed)[0] - wanted).max() / np.abs(wanted).max())

    yield _timed(_KERAS_LOOP, source, lambda runner: runner.run(None, feed), error)
    for name in whole_models.MODELS if (folder := os.environ.get("RAGGEDRNN_TEST_DATA")) else ():
        model = whole_models.Model(Path(str(folder)), name)
        label = name.partition("/")[2].removesuffix(".onnx")
        yield _timed(label, model.path, partial(model.run, frames=_FRAMES), model.error)


def _timed(
    name: str, source: Path | bytes, run: Callable[[Any], object], error: Callable[[Any], float]
) -> WholeModel:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "raggedrnn runs no part")
        ours = [session(source, p, sess_options=whole_models.one_thread()) for p in PRECISIONS]
    plain = onnxruntime.InferenceSession(source, whole_models.one_thread())
    calls = [partial(run, runner) for runner in (plain, *ours)]
    once = min(timeit.repeat(calls[0], number=1, repeat=2))
    repeat = 1 + int(_ROUND_SECONDS / once)
    seconds = np.empty((len(calls), int(np.clip(_CASE_SECONDS / (4 * repeat * once), 12, 100))))
    rng = np.random.default_rng(0)
    for number in range(seconds.shape[1]):
        for i in rng.permutation(len(calls)):
            seconds[i, number] = min(timeit.repeat(calls[i], number=1, repeat=repeat))
    gains = [statistics.median(seconds[0] / each) for each in seconds[1:]]
    errors = [float(error(runner)) for runner in ours]
    if not errors[0] <= 2e-4:
        raise RuntimeError(f"{name}: wrong in f32, by {errors[0]:.1e}")
    by_precision = (dict(zip(PRECISIONS, each, strict=True)) for each in (gains, errors))
    return WholeModel(name, onnxruntime.__version__, *by_precision)
