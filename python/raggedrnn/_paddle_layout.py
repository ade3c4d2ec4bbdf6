"""Converts Paddle's GRU weights to the layout of `GruCell`."""

import numpy as np
from numpy.typing import NDArray

from raggedrnn._cell import GruCell


def cell_from_paddle(
    weight_x: NDArray[np.float32],
    weight_h: NDArray[np.float32],
    bias: NDArray[np.float32] | None,
    *,
    origin_mode: bool,
) -> GruCell:
    """Takes WeightX [C, 3H], WeightH [H, 3H] and Bias [1, 3H], whose shapes the caller has checked.

    Despite its shape, WeightH holds two matrices end to end: (Uz | Ur) [H, 2H], then Uc [H, H].
    Unless `origin_mode` is set, Paddle's z weighs the candidate where ours weighs the state.
    Negating z's columns swaps the two, because sigmoid(-a) = 1 - sigmoid(a).
    """
    hidden = len(weight_h)
    gates, candidate = np.split(weight_h.ravel(), [2 * hidden * hidden])
    recurrent = np.hstack([gates.reshape(hidden, 2 * hidden), candidate.reshape(hidden, hidden)])
    sign = np.ones(3 * hidden, np.float32)
    if not origin_mode:
        sign[:hidden] = -1
    return GruCell(
        weight_x * sign,
        recurrent * sign,
        None if bias is None else bias.ravel() * sign,
        reset="before",
    )
