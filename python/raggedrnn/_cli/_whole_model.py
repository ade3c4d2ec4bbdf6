"""A whole ONNX model in ONNX Runtime, with and without raggedrnn."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from raggedrnn._arrays import Array
from raggedrnn._cli._models import PRECISIONS
from raggedrnn._cli._peers import Contender, onnxruntime_options


def contenders(
    path: Path, batch: int, steps: int, threads: int
) -> tuple[dict[str, Array], list[Contender]]:
    """Random inputs, and each way to run the model on them. Raises if one of them cannot."""
    from raggedrnn.onnx import session

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "raggedrnn leaves")  # Each GRU's record says so.
        ours = {p: session(path, p, sess_options=onnxruntime_options(threads)) for p in PRECISIONS}

    import onnxruntime

    plain = onnxruntime.InferenceSession(path, onnxruntime_options(threads))
    feed = {each.name: _random_input(each, batch, steps) for each in plain.get_inputs()}
    plain.run(None, feed)
    sessions = {"onnxruntime alone": plain} | {f"with raggedrnn {p}": s for p, s in ours.items()}
    return feed, [
        Contender(name, partial(s.run, None, feed), _joined) for name, s in sessions.items()
    ]


def _random_input(value: Any, batch: int, steps: int) -> Array:
    """A free dimension is the batch if its name says so, and else the steps."""
    if value.type != "tensor(float)":
        raise ValueError(f"the input {value.name} is a {value.type}, which cannot be made up")

    def size(dimension: int | str | None) -> int:
        if isinstance(dimension, int):
            return dimension
        name = (dimension or "").lower()
        return batch if name in ("n", "b") or "batch" in name else steps

    return np.random.default_rng(0).random(list(map(size, value.shape)), np.float32)


def _joined(outputs: list[Array]) -> Array:
    return np.concatenate([np.ravel(output) for output in outputs], dtype=np.float64)
