"""Paddle's GRU weights as a `GruCell`. The layout itself is in src/paddle/weights.cpp."""

from raggedrnn import _core
from raggedrnn._arrays import Array
from raggedrnn._cell import GruCell


def cell_from_paddle(
    weight_x: Array, weight_h: Array, bias: Array | None, *, origin_mode: bool
) -> GruCell:
    """Takes float32 WeightX [C, 3H], WeightH [H, 3H] and Bias [1, 3H]."""
    w, u, b = _core.plain_weights(_core.PaddleWeights(weight_x, weight_h, bias, []), origin_mode)
    return GruCell(w.reshape(weight_x.shape), u.reshape(weight_h.shape), b, reset="before")
