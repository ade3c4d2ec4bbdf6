"""Every cell in plain float64 NumPy, and random cells with every option."""

from itertools import pairwise

import numpy as np
from hypothesis import strategies as st

import raggedrnn as rr
import reference
from stacks import Problem, cells_of, normal, offsets_of, reference_cell, widths

FUNCTIONS = {"tanh": np.tanh, "relu": lambda a: np.maximum(a, 0), "linear": lambda a: a}


def gate_of(cell):
    if cell.gate_activation == "sigmoid":
        return reference.sigmoid
    return lambda a: np.clip(cell.gate_activation.slope * a + 0.5, 0, 1)


def state_size(cell):
    return len(cell.recurrent_weights) + isinstance(cell, rr.LstmCell) * (
        cell.input_weights.shape[1] // 4
    )


def step(cell, input_sums, state, times=np.matmul):
    """The next state of an LSTM or Elman cell, from x W. `times` makes the other products."""
    function = FUNCTIONS[cell.activation]
    h, c = np.split(np.float64(state), [len(cell.recurrent_weights)], axis=-1)
    sums = input_sums + times(h, cell.recurrent_weights) + (0 if cell.bias is None else cell.bias)
    if isinstance(cell, rr.ElmanCell):
        return function(sums)
    gate, limit = gate_of(cell), cell.clip or np.inf
    i, f, g, o = np.split(sums, 4, axis=-1)
    pi, pf, po = (0, 0, 0) if cell.peepholes is None else np.split(cell.peepholes, 3)
    i, f, g = (np.clip(a, -limit, limit) for a in (i + pi * c, f + pf * c, g))
    c = gate(f) * c + gate(i) * function(g)
    h = gate(np.clip(o + po * c, -limit, limit)) * function(c)
    return np.concatenate([h if cell.projection is None else times(h, cell.projection), c], -1)


def run_cell(cell, backward, x, offsets, states):
    if isinstance(cell, rr.GruCell):
        options = {"reverse": backward, "f": gate_of(cell), "g": FUNCTIONS[cell.activation]}
        return reference.gru(reference_cell(cell), x, offsets, states, **options)
    sums, finals = np.float64(x) @ cell.input_weights, np.array(states, np.float64)
    y = np.zeros((len(x), len(cell.recurrent_weights)))
    for n, (begin, end) in enumerate(pairwise(offsets)):
        for t in range(begin, end)[:: -1 if backward else 1]:
            finals[n] = step(cell, sums[t], finals[n])
            y[t] = finals[n, : y.shape[1]]
    return y, finals


def expected(layers, x, lengths, state=None):
    """The output and final state of a stack of any cells."""
    finals = []
    for layer in layers:
        outputs = []
        for cell, backward in cells_of(layer):
            initial = np.zeros((len(lengths), state_size(cell)))
            if state is not None:
                initial, state = np.hsplit(state, [state_size(cell)])
            y, final = run_cell(cell, backward, x, offsets_of(lengths), initial)
            outputs.append(y)
            finals.append(final)
        x = np.hstack(outputs)
    return x, np.hstack(finals)


def random_cell(rng, kind, inputs, units, outputs=None, peepholes=False, bias=True, **options):
    """`outputs` gives an LSTM a projection."""

    def uniform(rows, columns):
        return np.float32(rng.uniform(-1, 1, (rows, columns)) / rows**0.5)

    columns = units * {rr.ElmanCell: 1, rr.GruCell: 3, rr.LstmCell: 4}[kind]
    if outputs:
        options["projection"] = uniform(units, outputs)
    if peepholes:
        options["peepholes"] = uniform(4, 3 * units)[0]
    b = uniform(4, columns)[0] if bias else None
    return kind(uniform(inputs, columns), uniform(outputs or units, columns), b, **options)


@st.composite
def cells(draw, rng, inputs, kinds):
    kind = draw(st.sampled_from(kinds))
    options = {"bias": draw(st.booleans()), "activation": "tanh"}
    if kind is rr.GruCell:
        options["reset"] = draw(st.sampled_from(["before", "after"]))
    if kind is rr.LstmCell:
        options["outputs"] = draw(st.none() | widths)
    if draw(st.booleans()):  # The usual cell has kernels of its own, so half have no more options.
        options["activation"] = draw(st.sampled_from(list(FUNCTIONS)))
        if kind is not rr.ElmanCell:
            options["gate_activation"] = draw(st.sampled_from(["sigmoid", rr.HardSigmoid(0.2)]))
        if kind is rr.LstmCell:
            options["peepholes"] = draw(st.booleans())
            options["clip"] = draw(st.sampled_from([None, 0.7]))
    return random_cell(rng, kind, inputs, draw(widths), **options)


ANY_DIRECTIONS = (["forward"], ["backward"], ["forward", "backward"])
KINDS = (rr.LstmCell, rr.LstmCell, rr.ElmanCell, rr.GruCell)


@st.composite
def problems(draw, directions=ANY_DIRECTIONS, kinds=KINDS, depth=3):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    first = inputs = draw(widths)
    layers, size = [], 0
    for _ in range(draw(st.integers(1, depth))):
        made = {d: draw(cells(rng, inputs, kinds)) for d in draw(st.sampled_from(directions))}
        layers.append(rr.Layer(**made))
        inputs = sum(len(cell.recurrent_weights) for cell in made.values())
        size += sum(map(state_size, made.values()))
    count, longest = draw(st.sampled_from([(1, 80), (3, 30), (10, 12), (20, 6), (140, 2)]))
    lengths = rng.integers(0, longest + 1, draw(st.integers(count // 2 + 1, count))).tolist()
    state = normal(rng, len(lengths), size) / 2 if draw(st.booleans()) else None
    return Problem(layers, normal(rng, sum(lengths), first) / 2, lengths, state)
