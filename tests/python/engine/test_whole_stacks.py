"""Dense layers, a skip and a stored state, in calls, streams and files."""

import pickle
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ml_dtypes import bfloat16

import raggedrnn as rr
from cell_reference import expected, problems, random_cell
from layouts import LAYOUTS
from random_models import amp, dense, every_cell
from repository import FIXTURES
from stacks import assert_same_bits, normal, pad, widths

rng = np.random.default_rng(0)
FUNCTIONS = {
    "linear": lambda x: x,
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}
activations = st.sampled_from(list(FUNCTIONS))


def through(layer, x):
    return FUNCTIONS[layer.activation](np.float64(x) @ layer.weights + layer.bias)


@settings(max_examples=60)
@given(problems(depth=2), widths, widths, activations, activations)
def test_dense_layers_a_skip_and_a_stored_state_match_the_reference(problem, inputs, outputs, f, g):
    core, lengths = rr.Rnn(problem.layers), problem.lengths
    first, last = dense(inputs, core.input_size, f), dense(core.output_size, outputs, g)
    x, skip, state = (
        normal(rng, sum(lengths), inputs),
        normal(rng, inputs, outputs) / inputs,
        normal(rng, core.state_size),
    )
    y, final = expected(
        problem.layers, through(first, x), lengths, np.tile(state, (len(lengths), 1))
    )
    for isa in rr.isas():
        model = rr.Rnn([first, *problem.layers, last], isa=isa, skip=skip, initial_state=state)
        ours = model(x, lengths)
        np.testing.assert_allclose(
            ours[0], through(last, y) + x @ np.float64(skip), rtol=0, atol=1e-5
        )
        np.testing.assert_allclose(ours[1], final, rtol=0, atol=1e-5)
        steps = max(lengths) + 1
        assert_same_bits(
            model(pad(x, lengths, steps, np.nan), lengths, threads=3)[0],
            pad(ours[0], lengths, steps),
        )


@every_cell
@pytest.mark.parametrize(("slots", "hidden"), [(1, 8), (1, 13), (1, 40), (1, 130), (3, 9), (37, 5)])
def test_blocks_of_any_size_give_the_bits_of_single_steps(isa, precision, make, slots, hidden):
    model, x = amp(make, hidden, precision, isa), normal(rng, slots, 150, 2)
    y, final = model(x)
    stream = model.stream(slots)
    blocks = [stream.process(block) for block in np.split(x, [0, 1, 1, 4, 70, 102], axis=1)]
    assert_same_bits(np.hstack(blocks), y)
    assert_same_bits(stream.state, final)
    stream.reset()
    assert_same_bits(np.stack([stream.step(x[:, t]) for t in range(40)], 1), y[:, :40])


@every_cell
def test_one_sequence_of_any_small_cell_has_the_bits_of_a_batch(isa, precision, make):
    x = normal(rng, 2, 40, 1) * np.float32([[1], [1000]] * 20)
    x[:, 30], x[:, 38] = np.inf, np.nan
    for hidden in range(1, 66):
        model = rr.Rnn([rr.Layer(make(1, hidden))], precision, isa)
        np.testing.assert_array_equal(model.stream().process(x[0]), model(x)[0][0])


def test_process_in_place_in_bf16_and_with_strides():
    model, x = amp(outputs=2), normal(rng, 2, 99, 2)
    for name in ("transposed", "stepped", "reversed"):
        same = LAYOUTS[name](x.copy())
        assert model.stream(2).process(same, same) is same
        assert_same_bits(same, model(x)[0])
    narrow = x.astype(bfloat16)
    assert_same_bits(model.stream(2).process(narrow), model(np.float32(narrow))[0].astype(bfloat16))


def test_a_model_of_dense_layers_alone():
    model, x = rr.Rnn([layer := dense(3, 2, "sigmoid")]), normal(rng, 4, 3)
    assert model(x)[1].shape == (1, 0)
    np.testing.assert_allclose(model.stream().process(x), through(layer, x), atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rr.Rnn([dense(3, 2)], skip=np.ones((2, 3))), r"skip: expected shape \[3, 2\]"),
        (
            lambda: rr.Rnn([dense(3, 2)], initial_state=np.ones(2)),
            r"initial_state: expected shape \[0\]",
        ),
        (lambda: rr.Rnn([dense(3, 2), dense(3, 2)]), "layer 1: expected an input width of 2"),
        (lambda: rr.Rnn([rr.Dense(np.ones(3))]), r"weights: expected shape \[C, O\]"),
        (lambda: rr.Rnn([dense(3, 2)], sample_rate=0), "sample_rate"),
        (lambda: dense(3, 2, "softmax"), "activation"),
        (
            lambda: rr.ElmanCell(np.ones((1, 1)), np.ones((1, 1)), activation="sigmoid"),
            "activation",
        ),
        (lambda: amp().stream(2).process(np.ones((2, 2))), r"x: expected shape \[2, S, 2\]"),
        (lambda: amp(outputs=2).stream().process((x := normal(rng, 9, 2))[1:], x[:-1]), "overlaps"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@settings(max_examples=40)
@given(problems())
def test_any_stack_comes_back_from_a_file(precision, problem):
    model = rr.Rnn(problem.layers, precision)
    loaded = rr.load(file := model.to_bytes())
    assert loaded.to_bytes() == file
    assert_same_bits(*(each(problem.x, problem.lengths)[0] for each in (model, loaded)))


def test_a_whole_model_in_a_file_and_a_pickle(tmp_path):
    model, x = amp(precision="int8"), normal(rng, 9, 2)
    model.save(path := tmp_path / "模型.RRNN")
    for twin in (rr.load(path), rr.load(str(path)), pickle.loads(pickle.dumps(model))):
        assert twin.precision == "int8"
        assert_same_bits(twin(x)[0], model(x)[0])
    assert rr.load(path, "f32").precision == "f32"
    with pytest.raises(FileNotFoundError):
        rr.load(tmp_path / "absent.rrnn")


def test_version_1_still_opens():
    model, stored = rr.load(FIXTURES / "model-v1.rrnn"), np.loadtxt(FIXTURES / "model-v1.txt")
    assert (model.sample_rate, len(model.layers)) == (44100, 5)
    np.testing.assert_allclose(model(stored[:, :1])[0], stored[:, 1:], rtol=0, atol=1e-6)


def test_version_3_still_opens():
    """It is the model of version 1, in int16."""
    model, stored = rr.load(FIXTURES / "model-v3.rrnn"), np.loadtxt(FIXTURES / "model-v1.txt")
    assert (model.precision, model.layers[1].recurrent_precision) == ("int16", "int16")
    np.testing.assert_allclose(model(stored[:, :1])[0], stored[:, 1:], rtol=0, atol=1e-3)


@pytest.mark.parametrize("name", ["precision", "input_precision", "recurrent_precision"])
def test_only_int16_needs_the_newest_versions(name, precision):
    own = {name: precision} if name != "precision" else {}
    layer = rr.Layer(rr.ElmanCell(np.ones((1, 1)), np.ones((1, 1))), **own)
    model = rr.Rnn([layer], "f32" if own else precision)
    assert model.to_bytes()[8] == (3 if precision == "int16" else 1)
    assert rr.load(model.to_bytes()).to_bytes() == model.to_bytes()
    assert (layer if own else model).__getstate__()["version"] == (4 if precision == "int16" else 2)


@pytest.mark.parametrize("kind", [rr.GruCell, rr.LstmCell, rr.ElmanCell])
@pytest.mark.parametrize("has_skip", [False, True])
def test_an_audio_model_streams_with_the_bits_of_its_batches(isa, precision, kind, has_skip):
    """One slot of such a model has a loop of its own."""
    options = {"reset": "after"} if kind is rr.GruCell else {}
    for units in (1, 2, 5, 8, 12, 16, 23, 32, 40):
        inputs = [1, 3, 8, 1][units % 4]
        layers = [
            rr.Layer(random_cell(rng, kind, inputs, units, **options)),
            rr.Dense(normal(rng, units, 1), normal(rng, 1)),
        ]
        model = rr.Rnn(layers, precision, isa, skip=normal(rng, inputs, 1) if has_skip else None)
        x = normal(rng, 4200, inputs)
        x[30] *= 1000
        (y, final), stream = model(x), model.stream()
        parts = [
            stream.process(x[:0]),
            stream.step(x[:1]),
            stream.process(x[1:9, ::-1].copy()[:, ::-1]),
        ]
        parts += [stream.step(x[9:10], slots=[0]), stream.process(x[10:20][::-1].copy()[::-1])]
        rest = x[20:].copy()
        parts.append(stream.process(rest, out=rest if inputs == 1 else None))
        assert_same_bits(np.vstack(parts), y)
        assert_same_bits(stream.state, final)


def test_every_truncation_and_changed_byte_is_refused(tmp_path):
    file, path = (FIXTURES / "model-v1.rrnn").read_bytes(), tmp_path / "model.rrnn"
    assert zlib.crc32(file[:-4]).to_bytes(4, "little") == file[-4:]
    for i in range(len(file)):
        for damaged in (
            file[:i],
            file[:i] + bytes([file[i] ^ 0x40]) + file[i + 1 :],
            file + file[: i + 1],
        ):
            path.write_bytes(damaged)
            for source in (damaged, path):
                with pytest.raises(ValueError, match=r"truncated|damaged|neither"):
                    rr.load(source)
    with pytest.raises(ValueError, match=r"version 4.*upgrade"):
        rr.load(file[:8] + b"\4" + file[9:])
    with path.open("r+b") as huge:
        huge.truncate(1 << 33)
    with pytest.raises(ValueError, match=r"model\.rrnn: the file is too large"):
        rr.load(path)
