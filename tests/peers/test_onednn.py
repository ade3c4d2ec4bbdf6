"""FusionGru's int8 and bf16 modes beside oneDNN's, with the float64 reference as the judge."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import onednn
import pytest
from ml_dtypes import bfloat16
from paddle_cases import BF16_STEP, SEVEN_BITS, assert_same_rounding, distance, gru_weights, uniform

import reference
from raggedrnn import paddle
from stacks import offsets_of

STEP = {"int8": 1, "bfloat16": BF16_STEP}

# C, H, is_reverse, origin_mode
CELLS = [(3, 5, False, False), (36, 16, True, True), (67, 33, False, True), (128, 128, True, False)]
ONE_STEP = (1,) * 200
SEQUENCES = tuple(range(1, 61)) * 2

pytestmark = pytest.mark.parametrize("data_type", STEP)


@dataclass
class Case:
    weights: tuple
    attributes: dict
    arguments: tuple
    exact: np.ndarray
    theirs: np.ndarray

    def ours(self, isa):
        return paddle.FusionGru(*self.weights, isa=isa, **self.attributes)(*self.arguments)

    def errors(self, hidden):
        """Each sequence's largest distance from the reference."""
        _, offsets, _ = self.arguments
        return np.maximum.reduceat(distance(hidden, self.exact).max(axis=1), offsets[:-1])


@cache
def make_case(data_type, lengths, inputs, hidden, reverse, origin_mode):
    rng = np.random.default_rng(0)
    weights, offsets = gru_weights(rng, inputs, hidden), offsets_of(lengths)
    x, h0 = uniform(rng, offsets[-1], inputs), uniform(rng, len(lengths), hidden)
    cell = reference.from_paddle(*weights, origin_mode)
    attributes = {"data_type": data_type, "is_reverse": reverse, "origin_mode": origin_mode}
    if data_type == "int8":
        x, scales = reference.quantize(x, *SEVEN_BITS.values()), reference.weight_scales(cell)
        attributes |= {"scale_weights": scales, **SEVEN_BITS}
        exact, theirs = (
            library.gru_int8(cell, x, offsets, *SEVEN_BITS.values(), scales, h0, reverse=reverse)
            for library in (reference, onednn)
        )
    else:
        x = x.astype(bfloat16)
        exact, theirs = (
            library.gru_bf16(cell, x, offsets, h0, reverse=reverse).astype(bfloat16)
            for library in (reference, onednn)
        )
    return Case(weights, attributes, (x, offsets, h0), exact, theirs)


@pytest.mark.parametrize("cell", CELLS, ids=str)
def test_one_step_is_within_one_rounding_step(isa, data_type, cell):
    case = make_case(data_type, ONE_STEP, *cell)
    assert_same_rounding(case.ours(isa), case.theirs, STEP[data_type])


def test_sequences_are_as_close_to_the_reference(isa, data_type):
    cases = [make_case(data_type, SEQUENCES, *cell) for cell in CELLS]
    ours = np.hstack([case.errors(case.ours(isa)) for case in cases])
    theirs = np.hstack([case.errors(case.theirs) for case in cases])
    assert theirs.max() <= 2 * STEP[data_type], "oneDNN is no yardstick unless it is right"
    assert ours.max() <= theirs.max()
    # Either program leaves the reference only where a near-tie falls the other way, and which one
    # does so in a given sequence is chance. So this is a sign test, at three standard deviations.
    worse, better = np.sum(ours > theirs), np.sum(ours < theirs)
    assert worse - better <= 3 * np.sqrt(worse + better)
