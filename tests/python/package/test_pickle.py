"""Pickles, of today and of every format version that was ever released.

A fixture is never written again. Each holds an object, an input and the result that it gave.
"""

import copy
import multiprocessing
import pickle
import pickletools
import subprocess
import sys

import numpy as np
import pytest

import raggedrnn as rr
from lac_model import random_sentences, write_model
from raggedrnn import _pickling
from raggedrnn.lac import Tagger
from repository import FIXTURES
from stacks import assert_same_bits, normal, random_layers

VERSIONS = range(1, _pickling.VERSION + 1)
rng = np.random.default_rng(0)


def test_a_gru_is_packed_again_from_its_plain_weights(precision):
    layers = random_layers(rng, [3, 18, 5], reset="before", activation="relu", biases=(True, False))
    data = pickle.dumps(rr.Gru(layers, precision, isa="portable"))
    words = {argument for _, argument, _ in pickletools.genops(data) if isinstance(argument, str)}
    assert not [word for word in words if word.startswith("raggedrnn.") or word == "portable"]

    loaded, x = pickle.loads(data), normal(rng, 7, 3)
    assert_same_bits(loaded(x)[0], rr.Gru(layers, precision)(x)[0])
    assert_same_bits(loaded.layers[1].backward.input_weights, layers[1].backward.input_weights)
    assert not loaded.layers[1].backward.input_weights.flags.writeable


def test_a_tagger_travels_to_a_process_without_its_folder(tmp_path):
    tagger = Tagger("int8", model=write_model(tmp_path / "model"))
    (tmp_path / "model").rename(tmp_path / "gone")
    sentences = random_sentences(10)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(tagger.words, [sentences]) == tagger.words(sentences)


@pytest.mark.parametrize("version", VERSIONS)
def test_released_formats_still_load(version):
    gru, x, y = pickle.loads((FIXTURES / f"gru-v{version}.pickle").read_bytes())
    np.testing.assert_allclose(gru(x)[0], y, rtol=0, atol=1e-5)
    tagger, sentences, tags = pickle.loads((FIXTURES / f"tagger-v{version}.pickle").read_bytes())
    assert tagger.tags(sentences) == tags
    stream, x, y = pickle.loads((FIXTURES / f"stream-v{version}.pickle").read_bytes())
    np.testing.assert_allclose(stream.step(x), y, rtol=0, atol=1e-5)


def test_version_4_still_loads():
    gru, x, y = pickle.loads((FIXTURES / "gru-v4.pickle").read_bytes())
    assert (gru.precision, gru.layers[0].input_precision) == ("int16", "int16")
    np.testing.assert_allclose(gru(x)[0], y, rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_a_copy_of_a_stream_goes_on_by_itself(clone, precision):
    stream = rr.Gru([rr.Layer(random_layers(rng, [3, 18])[0].forward)], precision).stream(2)
    first, second = normal(rng, 2, 2, 3)
    stream.step(first)
    twin, state = clone(stream), stream.state
    y = twin.step(second)
    assert_same_bits(stream.state, state)
    assert_same_bits(stream.step(second), y)


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_pickling, "VERSION", 99)
        data = pickle.dumps(rr.Gru(random_layers(rng, [1, 1])))
    with pytest.raises(ValueError, match=r"format version 99.*upgrade"):
        pickle.loads(data)


def test_optional_packages_are_not_imported():
    code = "import sys, raggedrnn, raggedrnn._cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "raggedrnn._core" in loaded
    assert not loaded & {"torch", "onnx", "onnxruntime", "keras", "dask", "safetensors"}


@pytest.mark.parametrize(
    ("extra", "use"),
    [
        ("torch", "import raggedrnn.torch"),
        ("onnx", "raggedrnn.Gru.from_onnx('a.onnx')"),
        ("safetensors", "raggedrnn.Gru.from_torch('a.safetensors')"),
    ],
)
def test_a_missing_package_names_its_extra(extra, use):
    code = f"import sys, raggedrnn; sys.modules['{extra}'] = None; {use}"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert f'pip install "raggedrnn[{extra}]"' in result.stderr


@pytest.mark.parametrize("name", ["read_tensor", "read_tensors"])
def test_a_function_is_found_under_the_module_that_it_once_had(name):
    function = getattr(rr.paddle, name)
    assert pickle.loads(f"craggedrnn._tensor_file\n{name}\n.".encode()) is function
    assert b"raggedrnn.paddle" in pickle.dumps(function)
