"""Where other frameworks keep each gate."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from raggedrnn import _core
from raggedrnn._arrays import Array
from raggedrnn._cell import Cell, ElmanCell, GruCell, LstmCell

# For each of our gates, its place among theirs. Keras has our order, and paddle.nn has PyTorch's.
TORCH: dict[type[Cell], Sequence[int]] = {
    GruCell: (1, 0, 2),
    LstmCell: (0, 1, 2, 3),
    ElmanCell: (0,),
}
ONNX: dict[type[Cell], Sequence[int]] = {
    GruCell: (0, 1, 2),
    LstmCell: (0, 2, 3, 1),
    ElmanCell: (0,),
}
ONNX_PEEPHOLES = (0, 2, 1)
PADDLE_LSTM_OPERATOR = (1, 2, 0, 3)


def kind_with(columns: int, units: int) -> type[Cell] | None:
    """The cell that has this many gate columns for its units."""
    return next((kind for kind, gates in TORCH.items() if columns == len(gates) * units), None)


def cell_of(kind: Any, w: Array, u: Array, biases: Sequence[Array], **options: Any) -> Any:
    """From no bias, one, or one for each product. Only a GRU needs the two apart."""
    if kind is not GruCell and len(biases) == 2:
        if biases[0].shape != biases[1].shape:
            raise ValueError(f"expected two biases of one shape, got {[b.shape for b in biases]}")
        with _core.NearestRounding(), np.errstate(over="ignore", invalid="ignore"):
            biases = [biases[0] + biases[1]]
    return kind(w, u, *biases, **options)


def to_ours(name: str, array: Array, places: Sequence[int]) -> Array:
    """From a row for each unit of each gate, to our columns."""
    if array.ndim == 0 or len(array) % len(places):
        raise ValueError(f"{name}: expected {len(places)}H rows, got shape {list(array.shape)}")
    gates = np.split(array, len(places))
    return np.concatenate([gates[place] for place in places]).T


def to_theirs(array: Array, places: Sequence[int]) -> Array:
    return to_ours("", array.T, np.argsort(places).tolist()).T
