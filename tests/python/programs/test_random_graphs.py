"""Random models beside ONNX Runtime. A new stream's arena is full of NaN."""

import os

import numpy as np
import pytest

import raggedrnn as rr
from random_graphs import RandomModel, plain_session

FRAMES = 4


def assert_close(actual, wanted, name):
    assert actual.shape == wanted.shape, name
    assert np.abs(actual - wanted).max() <= 1e-4 * max(np.abs(wanted).max(), 0.1), name


@pytest.mark.filterwarnings("ignore:raggedrnn carries no state")
@pytest.mark.parametrize("seed", range(int(os.environ.get("RAGGEDRNN_TEST_GRAPHS", "300"))))
def test_a_random_model(seed):
    model = RandomModel(seed)
    session = plain_session(model.proto)
    names = [each.name for each in session.get_outputs()]
    feeds, results = [model.feed()], []
    for _ in range(FRAMES):
        results.append(dict(zip(names, session.run(None, feeds[-1]), strict=True)))
        feeds.append(model.feed() | {name: results[-1][f"{name}_out"] for name in model.states})

    for isa in rr.isas():
        program = rr.onnx.compile(model.proto, state={n: f"{n}_out" for n in model.states}, isa=isa)
        stream = program.stream()
        stream.set_state({name: feeds[0][name] for name in model.states}, 0)
        for feed, wanted in zip(feeds, results, strict=False):
            outputs = stream.step({n: x for n, x in feed.items() if n not in model.states})
            outputs |= {f"{name}_out": value[0] for name, value in stream.state.items()}
            for name in names:
                assert_close(outputs[name], wanted[name], (isa, name))
        # Without states, the planner lays them out as plain inputs and outputs.
        for name, output in zip(
            names, rr.onnx.compile(model.proto, isa=isa).run(None, feeds[1]), strict=True
        ):
            assert_close(output, results[1][name], (isa, name))
