"""Random models and batches, and what the float64 reference makes of them."""

import platform
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

import raggedrnn as rr
import reference


def random_cell(rng, inputs, hidden, reset="after", activation="tanh", biases=(True, True)):
    def uniform(bound, *shape):
        return rng.uniform(-bound, bound, shape).astype(np.float32)

    return rr.GruCell(
        uniform(inputs**-0.5, inputs, 3 * hidden),
        uniform(hidden**-0.5, hidden, 3 * hidden),
        *(uniform(0.5, 3 * hidden) if present else None for present in biases),
        reset=reset,
        activation=activation,
    )


def random_layers(rng, widths, directions=("forward", "backward"), **options):
    """`widths` is the input's, then each layer's H."""
    layers, inputs = [], widths[0]
    for hidden in widths[1:]:
        layers.append(
            rr.Layer(**{d: random_cell(rng, inputs, hidden, **options) for d in directions})
        )
        inputs = hidden * len(directions)
    return layers


def normal(rng, *shape):
    return rng.standard_normal(shape).astype(np.float32)


def offsets_of(lengths):
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def cells_of(layer):
    """Each present cell, and whether it runs backward."""
    pairs = [(layer.forward, False), (layer.backward, True)]
    return [(cell, backward) for cell, backward in pairs if cell is not None]


def bits(array):
    return array.view(f"u{array.itemsize}")


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(bits(actual), bits(expected))


def assert_all_close(actual, wanted):
    """Each array of a list is as near to its partner as f32 should be."""
    for ours, theirs in zip(actual, wanted, strict=True):
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)


@dataclass
class Problem:
    layers: list
    x: np.ndarray
    lengths: list
    state: np.ndarray | None


widths = st.integers(1, 67) | st.sampled_from([1, 4, 8, 16, 32, 64, 100, 128, 134, 257, 400])


@st.composite
def problems(draw, directions=(["forward"], ["backward"], ["forward", "backward"]), depth=3):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    first = inputs = draw(widths)
    layers, state_size = [], 0
    for _ in range(draw(st.integers(1, depth))):
        cells = {
            direction: random_cell(
                rng,
                inputs,
                draw(widths),
                draw(st.sampled_from(["before", "after"])),
                draw(st.sampled_from(["tanh", "relu"])),
                draw(st.tuples(st.booleans(), st.booleans())),
            )
            for direction in draw(st.sampled_from(directions))
        }
        layers.append(rr.Layer(**cells))
        inputs = sum(len(cell.recurrent_weights) for cell in cells.values())
        state_size += inputs
    # Many short sequences fill every tile and pass a group's size; a few long ones cross chunks.
    count, longest = draw(st.sampled_from([(1, 120), (3, 40), (10, 12), (20, 6), (140, 2)]))
    lengths = rng.integers(0, longest + 1, draw(st.integers(count // 2 + 1, count))).tolist()
    state = normal(rng, len(lengths), state_size) if draw(st.booleans()) else None
    return Problem(layers, normal(rng, sum(lengths), first), lengths, state)


def reference_cell(cell):
    zeros = np.zeros(cell.input_weights.shape[1])
    biases = np.stack([zeros if b is None else b for b in (cell.bias, cell.recurrent_bias)])
    after = cell.reset == "after"
    return reference.from_keras(
        cell.input_weights, cell.recurrent_weights, biases if after else biases.sum(0), after
    )


def expected(layers, x, lengths, state=None):
    """The output and final state, in float64."""
    finals, column = [], 0
    for layer in layers:
        outputs = []
        for cell, backward in cells_of(layer):
            hidden = len(cell.recurrent_weights)
            y, final = reference.gru(
                reference_cell(cell),
                x,
                offsets_of(lengths),
                None if state is None else state[:, column : column + hidden],
                reverse=backward,
                g=reference.ACTIVATIONS[cell.activation],
            )
            outputs.append(y)
            finals.append(final)
            column += hidden
        x = np.hstack(outputs)
    return x, np.hstack(finals)


def pad(x, lengths, steps, fill=0.0):
    padded = np.full((len(lengths), steps, x.shape[1]), fill, x.dtype)
    padded[np.arange(steps) < np.array(lengths)[:, None]] = x
    return padded


# Elsewhere its products are slower than f32's, so cells take them only where a layer names them.
INT16_GAINS = platform.machine().lower() in ("x86_64", "amd64")


def stays_f32(precision):
    """Whether a large cell of a model in this precision gives the bits of f32 on this CPU."""
    return precision == "f32" or (precision == "int16" and not INT16_GAINS)
