"""Nodes, weights and sessions are never taken for one another."""

import sys

import numpy as np
import onnx
import onnxruntime
import pytest

import raggedrnn as rr
from onnx_models import gru_node, gru_weights, model_of, one_gru, run
from onnx_sessions import WEIGHTS, X, both_ways, needs_providers, provided
from raggedrnn.onnx import add_provider, convert, session
from stacks import assert_all_close, assert_same_bits

rng = np.random.default_rng(1)


@pytest.mark.parametrize("names", [("#1", ""), ("a#1", "a", "a"), ("#1", "", "#1#")])
def test_a_node_named_as_we_would_name_another(names):
    nodes = [gru_node(outputs=["Y0"], name=names[0], clip=0.1)]
    nodes += [gru_node(outputs=[f"Y{i}"], name=name) for i, name in enumerate(names) if i]
    model = model_of(nodes, ["X"], [node.output[0] for node in nodes], WEIGHTS)
    verdicts = convert(model).nodes
    assert [each.taken for each in verdicts] == [False] + [True] * len(names[1:])
    assert (verdicts[0].name, len({each.name for each in verdicts})) == (names[0], len(names))
    assert rr.Gru.from_onnx(model, node=verdicts[1].name).output_size == 7
    if len(set(names)) == len(names):  # The runtime refuses a name that is used twice.
        with pytest.warns(UserWarning, match="clip"):
            assert_all_close(session(model).run(None, {"X": X}), run(model, X=X))


def with_the_same_hash(weights):
    """Other small floats in the first four, which libstdc++'s std::hash cannot tell from these.

    It mixes in a word w as (hash ^ mix(w)) * M, so flipping the top bit of two mixes cancels.
    """
    m, mask = 0xC6A4A7935BD1E995, 2**64 - 1

    def mix(word, factor):
        word = word * factor & mask
        return (word ^ word >> 47) * factor & mask

    pair = weights.copy(), weights.copy()
    for place in (0, 2):
        for _ in range(100_000):
            values = np.float32(rng.uniform(-1, 1, 2))
            word = mix(mix(int(values.view(np.uint64)[0]), m) ^ 1 << 63, pow(m, -1, 2**64))
            if (np.abs(twins := np.uint64([word]).view(np.float32)) < 1).all():
                break
        pair[0].flat[place : place + 2], pair[1].flat[place : place + 2] = values, twins
    return pair


@both_ways
def test_weights_that_differ_are_never_shared(way):
    first, second = with_the_same_hash(WEIGHTS["W"])
    nodes = [gru_node(), gru_node(["X", "V", "R", "B"], ["Z"])]
    model = model_of(nodes, ["X"], ["Y", "Z"], WEIGHTS | {"W": first, "V": second})
    wanted = run(model, X=X)
    assert np.abs(wanted[0] - wanted[1]).max() > 0.01
    runner = way(model)
    for _ in range(3):
        assert_all_close(runner.run(None, {"X": X}), wanted)


def test_a_session_leaves_no_folder_in_the_callers_options(tmp_path, monkeypatch):
    wanted, options = {}, onnxruntime.SessionOptions()
    for name in "ab":
        model = one_gru(gru_weights(rng, 5, 40), 40)
        wanted[name] = run(model, X=X)
        (tmp_path / name).mkdir()
        onnx.save(model, tmp_path / name / "model.onnx", save_as_external_data=True, location="w")
    ours = session(tmp_path / "a/model.onnx", sess_options=options)
    plain = onnxruntime.InferenceSession(tmp_path / "b/model.onnx", options)
    assert_all_close(plain.run(None, {"X": X}), wanted["b"])
    monkeypatch.chdir(tmp_path / "b")
    ours.set_providers(["CPUExecutionProvider"])  # It reads the data again.
    assert_all_close(ours.run(None, {"X": X}), wanted["a"])


@needs_providers
@pytest.mark.parametrize("order", [("int8", "f32"), ("f32", "int8")])
def test_the_last_add_provider_counts(order):
    model, options = one_gru(gru_weights(rng, 5, 40), 40), onnxruntime.SessionOptions()
    add_provider(options, order[0])
    y = provided(model, order[1], options).run(None, {"X": X})[0]
    assert_same_bits(y, session(model, order[1]).run(None, {"X": X})[0])
    assert not np.array_equal(y, session(model, order[0]).run(None, {"X": X})[0])


@pytest.mark.parametrize(("python", "system"), [((3, 10), "linux"), ((3, 12), "darwin")])
def test_no_upgrade_is_advised_where_there_is_none(monkeypatch, python, system):
    options = onnxruntime.SessionOptions()
    with monkeypatch.context() as patch:
        patch.setattr(onnxruntime, "__version__", "1.23.2")
        patch.setattr(sys, "version_info", python)
        patch.setattr(sys, "platform", system)
        patch.setattr("platform.machine", lambda: "x86_64")
        with pytest.raises(RuntimeError, match=r"there is none.*session") as raised:
            add_provider(options)
    assert "upgrade" not in str(raised.value)
