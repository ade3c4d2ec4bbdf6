"""A whole ONNX model in ONNX Runtime, with and without raggedrnn."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from raggedrnn._arrays import Array
from raggedrnn._cli._models import read_arrays
from raggedrnn._cli._peers import Contender, onnxruntime_options
from raggedrnn._options import PRECISIONS
from raggedrnn.onnx import library_path, session


def with_plugin(options: Any) -> Any:
    """For a file that is converted already."""
    options.register_custom_ops_library(str(library_path()))
    return options


def plain_session(path: Path, options: Any) -> Any:
    import onnxruntime

    return onnxruntime.InferenceSession(
        path, with_plugin(options), providers=["CPUExecutionProvider"]
    )


def feed_for(plain: Any, given: Path | None, batch: int, steps: int) -> dict[str, Array]:
    """The arrays of a file, or else the first random ones that the model accepts."""
    errors = []
    for feed in [read_arrays(given)] if given else _random_feeds(plain.get_inputs(), batch, steps):
        try:
            plain.run(None, feed)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            errors.append(error)
        else:
            return feed
    cure = "" if given else "it takes no random inputs, so give real ones with --feed: "
    raise ValueError(f"{cure}{errors[0]}")


def contenders(path: Path, plain: Any, feed: dict[str, Array], threads: int) -> list[Contender]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "raggedrnn leaves")  # Each node's record says so.
        ours = {p: session(path, p, sess_options=onnxruntime_options(threads)) for p in PRECISIONS}
    sessions = {"onnxruntime alone": plain} | {f"with raggedrnn {p}": s for p, s in ours.items()}
    return [Contender(name, partial(s.run, None, feed), joined) for name, s in sessions.items()]


def _random_feeds(inputs: list[Any], batch: int, steps: int) -> Iterator[dict[str, Array]]:
    """A free dimension is the batch if its name says so, and else the steps. Failing that, each
    input's first is the batch, and the others have sizes that suit frames of audio and images."""
    yield {each.name: _random_input(each, batch, steps, False) for each in inputs}
    for size in (steps, 256, 32):
        yield {each.name: _random_input(each, batch, size, True) for each in inputs}


def _random_input(value: Any, batch: int, steps: int, batch_leads: bool) -> Array:
    free = [axis for axis, size in enumerate(value.shape) if not isinstance(size, int) or size < 0]
    shape = list(value.shape)
    for axis in free:
        name = str(shape[axis]).lower()
        is_batch = name in ("n", "b") or "batch" in name or (batch_leads and axis == free[0])
        shape[axis] = batch if is_batch else steps
    if value.type == "tensor(float)":
        return np.random.default_rng(0).random(shape, np.float32)
    if value.type in ("tensor(int32)", "tensor(int64)"):
        return np.ones(shape, value.type[7:-1])
    raise ValueError(f"the input {value.name} is a {value.type}, so give real inputs with --feed")


def joined(outputs: list[Array]) -> Array:
    return np.concatenate([[0], *map(np.ravel, outputs)], dtype=np.float64)
