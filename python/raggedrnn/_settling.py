"""What a stack does on silence. An amp that starts from zeros clicks on its way to rest."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from raggedrnn._cell import Layer
from raggedrnn._model import Model, options_of
from raggedrnn._warnings import warn

AUDIBLE = 1e-3  # 60 dB below full scale.

_BLOCK = 2048  # The zeros that other players run first.
_MOST_BLOCKS = 64
_AT_REST = 1e-6

AnyModel = TypeVar("AnyModel", bound=Model)


def runs_forward(model: Model) -> bool:
    return not any(isinstance(layer, Layer) and layer.backward for layer in model.layers)


def click_of(model: Model) -> float:
    """How far an output moves over the first block of silence."""
    y, _ = model(np.zeros((_BLOCK, model.input_size), np.float32), threads=1)
    return float(np.ptp(y, axis=0).max())


def settled(model: AnyModel, knobs: Sequence[float] = ()) -> AnyModel:
    """The same model, starting where silence leads. `knobs` are the inputs after the first."""
    if not runs_forward(model):
        raise ValueError("settle: expected forward layers only, as a stream does")
    if not model.state_size:
        return model
    silence = np.zeros((_BLOCK, model.input_size), np.float32)
    silence[:, 1 : 1 + len(knobs)] = knobs
    _, state = model(silence, threads=1)
    for _ in range(_MOST_BLOCKS - 1):
        before, (y, state) = state, model(silence, state=state, threads=1)
        if not np.isfinite(state).all():
            raise ValueError("settle: on silence the model's state grows without bound")
        if np.abs(state - before).max() <= _AT_REST:
            break
    if (movement := np.ptp(y, axis=0).max()) >= AUDIBLE:
        warn(f"settle: the model does not come to rest, and its output moves by {movement:.2g}")
    options: dict[str, Any] = options_of(model) | {"initial_state": np.ravel(state)}
    return type(model)(model.layers, isa=model.isa, **options)
