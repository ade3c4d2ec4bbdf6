"""Subsets of a stream's slots, for programs and for stacks of layers."""

import numpy as np
import pytest

from framed_models import small_enhancer
from random_models import amp
from stacks import assert_same_bits, normal
from streaming_models import StreamingModel

rng = np.random.default_rng(0)


class OfProgram:
    """A program's stream with the calls of a stack's."""

    def __init__(self, program, batch, threads=1):
        self.stream = program.stream(batch, threads=threads)
        self.name, self.output = program.get_inputs()[0].name, program.get_outputs()[0].name

    def step(self, x, slots=None):
        return self.stream.step({self.name: x}, slots=slots)[self.output]

    def process(self, x, slots=None):
        return self.stream.process({self.name: x}, slots=slots)[self.output]


@pytest.fixture(params=["program", "stack"])
def streams(request):
    """It makes streams of one model, whose frames have 8 values."""
    if request.param == "stack":
        return amp(inputs=8, outputs=8).stream
    program = small_enhancer()
    return lambda batch: OfProgram(program, batch)


def assert_as_alone(stream, alone, frames_of, calls):
    for call in range(calls):
        slots = rng.permutation(len(alone))[: rng.integers(len(alone) + 1)]
        x = frames_of(len(slots), 1 + call % 3)
        if call % 3 == 0:
            y = stream.step(x[:, 0], slots=slots.tolist())[:, None]
        else:
            y = stream.process(x, slots=slots)
        assert len(y) == len(slots)
        for row, slot in enumerate(slots):
            assert_same_bits(y[row], alone[slot].process(x[row]))


def test_each_slot_goes_on_as_it_would_alone(streams):
    alone = [streams(1) for _ in range(40)]
    assert_as_alone(streams(40), alone, lambda *axes: normal(rng, *axes, 8), 12)


def test_other_types_of_arrays_and_lists(streams):
    x = normal(rng, 2, 8)
    wanted = streams(2).step(x)
    for slots in [(3, 1), range(2), np.array([2, 0], np.uint8), np.arange(4)[::-2]]:
        assert_same_bits(streams(4).step(np.float64(x), slots=slots), wanted)


@pytest.mark.parametrize(
    ("slots", "error", "message"),
    [
        ([1, 1], ValueError, "got 1 twice"),
        ([0, 3], ValueError, "slots: expected 0 to 2, got 3"),
        ([0, -1], ValueError, "got -1"),
        ([0], ValueError, r"expected shape \[1, "),
        ([True, False], TypeError, "slots: expected integers"),
        ([0.0, 1.0], TypeError, "slots: expected integers"),
        (1, ValueError, "slots: expected one dimension"),
    ],
)
def test_a_bad_list_changes_nothing(streams, slots, error, message):
    stream, x = streams(3), normal(rng, 3, 8)
    with pytest.raises(error, match=message):
        stream.step(x[:2], slots=slots)
    with pytest.raises(error, match=message):
        stream.process(x[:2, None], slots=slots)
    assert_same_bits(stream.step(x), streams(3).step(x))


def test_a_stack_writes_a_subset_in_place():
    net, x = amp(inputs=8, outputs=8), normal(rng, 2, 5, 8)
    wanted = net(x)[0]
    assert net.stream(9).process(x, x, slots=[7, 2]) is x
    assert_same_bits(x, wanted)


@pytest.mark.parametrize("name", ["Silero VAD", "DTLN, second", "NSNet2", "GTCRN, simplified"])
def test_real_models_on_two_threads(test_data, isa, precision, name):
    model = StreamingModel(test_data, name)
    program = model.compile(isa=isa, precision=precision)
    assert (program._plan.cohort_slots > 1) == (name != "GTCRN, simplified")
    frames = np.concatenate([model.frames[:40], np.zeros_like(model.frames[:10])])
    alone = [OfProgram(program, 1) for _ in range(30)]
    stream = OfProgram(program, 30, threads=2)
    assert_as_alone(stream, alone, lambda *axes: frames[rng.integers(50, size=axes)], 6)
    for key, state in stream.stream.state.items():
        assert_same_bits(state, np.concatenate([each.stream.state[key] for each in alone]))
