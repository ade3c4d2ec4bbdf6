"""Where other frameworks keep each gate."""

from collections.abc import Sequence

import numpy as np

from raggedrnn._arrays import Array

# For each of our gates, its place among theirs.
TORCH_GRU = (1, 0, 2)


def to_ours(name: str, array: Array, places: Sequence[int]) -> Array:
    """From a row for each unit of each gate, to our columns."""
    if array.ndim == 0 or len(array) % len(places):
        raise ValueError(f"{name}: expected {len(places)}H rows, got shape {list(array.shape)}")
    gates = np.split(array, len(places))
    return np.concatenate([gates[place] for place in places]).T


def to_theirs(array: Array, places: Sequence[int]) -> Array:
    return to_ours("", array.T, np.argsort(places).tolist()).T
