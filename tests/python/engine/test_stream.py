from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from ml_dtypes import bfloat16

import raggedrnn as rr
from stacks import assert_same_bits, normal, problems, random_layers

rng = np.random.default_rng(0)
GRU = rr.Gru(random_layers(rng, [3, 18, 5], ["forward"]))


@settings(max_examples=15)
@given(problems(directions=[["forward"]]))
def test_steps_give_the_bits_of_whole_sequences(isa, precision, problem):
    gru = rr.Gru(problem.layers, precision, isa)
    x = normal(np.random.default_rng(0), len(problem.lengths), 9, gru.input_size)
    stream = gru.stream(len(x))
    if problem.state is not None:
        stream.set_state(problem.state)
    y, final = gru(x, state=problem.state, threads=2)
    assert_same_bits(np.stack([stream.step(x[:, t]) for t in range(9)], axis=1), y)
    assert_same_bits(stream.state, final)


@pytest.mark.parametrize("reset", ["before", "after"])
@pytest.mark.parametrize("slots", [1, 2, 4, 5, 9, 64, 65, 131])
def test_wide_layers_and_many_slots_give_the_bits_of_lone_sequences(isa, precision, reset, slots):
    """Steps that begin early, and steps of several blocks. A slot is restored halfway."""
    rng = np.random.default_rng(slots)
    gru = rr.Gru(random_layers(rng, [5, 210, 134], ["forward"], reset=reset), precision, isa)
    x, stream = normal(rng, slots, 5, 5), gru.stream(slots)
    steps = [stream.step(x[:, t]) for t in range(3)]
    saved = stream.state[-1]
    stream.reset(slots - 1)
    stream.set_state(saved, slots - 1)
    steps += [stream.step(x[:, t]) for t in range(3, 5)]
    assert_same_bits(np.stack(steps, axis=1), np.stack([gru(sequence)[0] for sequence in x]))


def test_a_slot_is_reset_and_restored_without_the_others():
    stream, x = GRU.stream(3), normal(rng, 3, 3)
    stream.step(x)
    saved = stream.state
    stream.step(x + np.float32([[np.nan], [np.nan], [0]]))
    wanted = np.stack([np.zeros(23, np.float32), saved[1], stream.state[2]])
    stream.reset(0)
    stream.set_state(saved[1], slot=1)
    assert_same_bits(stream.state, wanted)
    assert_same_bits(stream.step(x), GRU(x[:, None], state=wanted)[0][:, 0])
    stream.reset()
    assert not stream.state.any()


@pytest.mark.parametrize("dtype", [np.float32, bfloat16])
def test_out_and_strides(dtype):
    x = normal(rng, 3, 2).astype(dtype).T
    out = np.zeros((5, 2), dtype).T
    assert GRU.stream(2).step(x, out) is out
    assert_same_bits(out, GRU(x[:, None])[0][:, 0])
    assert_same_bits(GRU.stream(2).step(x), out)


def test_a_backward_layer_is_refused_with_the_reason():
    with pytest.raises(ValueError, match=r"layer 0: a backward cell cannot stream.*not arrived"):
        rr.Gru(random_layers(rng, [3, 2])).stream()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda s: s.step(normal(rng, 1, 3)), ValueError, r"x: expected shape \[2, 3\]"),
        (lambda s: s.step(np.ones((2, 3), np.uint16)), TypeError, "x: expected float32"),
        (lambda s: s.step(normal(rng, 2, 3), np.ones((2, 5))), TypeError, "out: expected float32"),
        (lambda s: s.step((y := normal(rng, 2, 5))[:, :3], y), ValueError, "overlaps x"),
        (lambda s: s.set_state(np.ones(23)), ValueError, r"state: expected shape \[2, 23\]"),
        (lambda s: s.set_state(np.ones((2, 23)), 0), ValueError, r"state: expected shape \[23\]"),
        (lambda s: s.reset(2), ValueError, "slot: expected 0 to 1, got 2"),
        (lambda s: GRU.stream(0), ValueError, "batch: expected 1 to"),
    ],
)
def test_a_refused_call_leaves_the_state(call, error, message):
    stream = GRU.stream(2)
    stream.step(normal(rng, 2, 3))
    before = stream.state
    with pytest.raises(error, match=message):
        call(stream)
    assert_same_bits(stream.state, before)


def test_threads_that_share_a_stream_take_turns_or_are_refused():
    gru = rr.Gru(random_layers(rng, [200, 200], ["forward"]))
    stream, x = gru.stream(), normal(rng, 1, 200)

    def attempt(_):
        try:
            return stream.step(x)
        except RuntimeError:
            return None

    with ThreadPoolExecutor(4) as pool:
        outputs = [y.tobytes() for y in pool.map(attempt, range(300)) if y is not None]
    serial, _ = gru(np.repeat(x, len(outputs), axis=0))
    assert sorted(outputs) == sorted(row.tobytes() for row in serial)
