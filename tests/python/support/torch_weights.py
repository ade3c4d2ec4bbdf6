"""A GRU of 5 inputs and 4 units, under PyTorch's keys."""

import numpy as np

from stacks import normal

rng = np.random.default_rng(0)
PARTS = {"weight_ih": (12, 5), "weight_hh": (12, 4), "bias_ih": (12,), "bias_hh": (12,)}


def torch_weights(prefix="", suffix="_l0"):
    return {prefix + part + suffix: normal(rng, *shape) / 2 for part, shape in PARTS.items()}
