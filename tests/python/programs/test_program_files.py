"""Version 2 of the file: programs, and any model's metadata. A fixture is never written again."""

import copy
import pickle
import struct
import subprocess
import sys
import zlib

import numpy as np
import onnx
import pytest

import raggedrnn as rr
from framed_models import DETECTOR, STATES, one_node, small_detector, small_enhancer
from random_graphs import Builder, RandomModel, detector
from random_models import amp
from repository import FIXTURES
from stacks import assert_same_bits, normal
from streaming_models import SOURCES, StreamingModel

rng = np.random.default_rng(0)
METADATA = {"name": "Zoë's 模型", "licence": "=MIT\r\n", "": ""}


def words(*values):
    return struct.pack(f"<{len(values)}I", *values)


def text(value):
    return words(len(value)) + value


def sealed(body, version=2):
    start = b"RRNN\r\n\x1a\n" + words(version, len(body) + 20) + body
    return start + words(zlib.crc32(start))


def by_the_manual(**changes):
    """y = [3 x[1], 3 x[0]], and a state that gets y, written as docs/format.md says."""
    parts = {
        "metadata": words(1) + text(b"key") + text(b"value"),
        "kind": words(1),
        "precision": words(0),
        "rate": words(1) + struct.pack("<d", 8000),
        "delay": words(5),
        "values": words(15),
        "constants": words(1, 1) + struct.pack("<f", 3),
        "inputs": words(2) + text(b"x") + words(1, 2) + text(b"s") + words(1, 2),
        "operation": words(1, 1) + text(b"origin") + words(0, 2, 2),
        "first": bytes([2, 1, 0, 2, 1, 1, 1]),
        "second": bytes([2, 2, 0, 3]),
        "outputs": words(2) + b"".join(
            text(name) + words(1, 2) + bytes([2, 1, 0, 8, 1, 1, 2]) for name in (b"y", b"t")
        ),
        "states": words(1, 1, 1),
        "forgets": words(0),
        "fixed": words(1, 1) + text(b"n") + words(4, 0, 1) + struct.pack("<q", -7),
        "truths": words(0),
    }  # fmt: skip
    return sealed(b"".join((parts | changes).values()))


def test_a_file_that_follows_the_manual():
    program = rr.load(by_the_manual())
    assert (program.sample_rate, program.delay, program.metadata) == (8000, 5, {"key": "value"})
    assert [port.name for port in program.get_inputs()] == ["x", "n", "s"]
    stream = program.stream()
    assert stream.step({"x": [1.0, 2.0], "n": -7})["y"].tolist() == [6, 3]
    assert stream.state["s"].tolist() == [[6, 3]]


HUGE = bytes([0xFF, 0xFF, 0xFF, 0x1F])  # 2^26 - 1
FAULTS = [
    ({"metadata": words(2) + 2 * (text(b"a") + text(b"b"))}, "the key a twice"),
    ({"metadata": words(1) + text(b"a") + text(b"\0")}, "null character"),
    ({"metadata": words(1) + text(b"a") + text(b"\xff")}, "utf-8"),
    ({"metadata": words(1, 2**32 - 1)}, "run past its end"),
    ({"kind": words(2)}, "a kind of model"),
    ({"precision": words(200)}, "precision"),
    ({"rate": words(1) + struct.pack("<d", np.nan)}, "sample rate"),
    ({"delay": words(2**31)}, "a delay"),
    ({"values": words(2**26 + 1)}, "values of at most 67108864"),
    ({"values": words(14)}, "a list of at most 1"),
    ({"constants": words(1, 2**30)}, "run past its end"),
    ({"inputs": words(1) + text(b"x") + words(1, 2**26 - 9)}, "more values than it states"),
    ({"inputs": words(1) + text(b"x") + words(3, *[2**32 - 1] * 3)}, "more values than it"),
    ({"inputs": words(1) + text(b"x") + words(13, *[1] * 13)}, "at most 12 axes"),
    ({"inputs": words(2) + 2 * (text(b"x") + words(1, 2))}, "one name"),
    ({"operation": words(100_001)}, "operations of at most 100000"),
    ({"operation": words(1, 0, 5)}, "a kind of operation"),
    ({"operation": words(1, 0, 0, 23, 2)}, "a function"),
    ({"operation": words(1, 0, 1, 3, 1, 1)}, "a reduction is of no known kind"),
    ({"operation": words(1, 0, 2, 2**31 - 1, 1, 1, 1, 2)}, "more values than it states"),
    ({"first": HUGE + HUGE + bytes(2)}, "a list of at most 10"),
    ({"first": bytes([2, 3, 0, 0])}, "a run leaves its list"),
    ({"first": bytes([2, 2, 1, 0])}, "a run leaves its list"),
    ({"first": bytes([2, 0, 0, 0])}, "a run leaves its list"),
    ({"first": bytes([0xFF] * 5)}, "more than 32 bits"),
    ({"first": bytes([2, 2, 0, 8])}, "4 is used before it is made"),
    ({"second": bytes([2, 2, 0, 5])}, "-3 is used before it is made"),
    ({"states": words(1, 2, 1)}, "a state needs an input and an output"),
    ({"fixed": words(1, 0) + text(b"n") + words(9, 0, 1, 0, 0)}, "of the input n is wrong"),
    ({"fixed": words(1, 0) + text(b"n") + words(0, 1, 2, 1, 0, 0)}, "of the input n is wrong"),
    ({"truths": words(1, 1)}, "output 1 is no boolean"),
    ({"truths": words(0, 0)}, "4 bytes are left over"),
]


@pytest.mark.parametrize(("change", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_a_malformed_file_with_a_right_checksum(change, message):
    with pytest.raises(ValueError, match=message):
        rr.load(by_the_manual(**change))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_none_of_those_takes_much_memory():
    script = """if True:
        import contextlib, pickle, resource, sys, raggedrnn as rr
        files, load = pickle.load(sys.stdin.buffer), rr.load
        load(files[0])
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**24, resource.RLIM_INFINITY))
        for file in files:
            with contextlib.suppress(ValueError):
                load(file)
    """
    files = [by_the_manual(), *(by_the_manual(**change) for change, _ in FAULTS)]
    subprocess.run([sys.executable, "-c", script], input=pickle.dumps(files), check=True)


def test_a_damaged_or_newer_file_is_refused():
    file = by_the_manual()
    for i in range(4, len(file)):
        for damaged in (file[:i], file[:i] + bytes([file[i] ^ 0x10]) + file[i + 1 :]):
            with pytest.raises(ValueError, match=r"truncated|damaged"):
                rr.load(damaged)
    with pytest.raises(ValueError, match=r"version 4.*upgrade"):
        rr.load(sealed(file[16:-4], version=4))


@pytest.mark.parametrize("seed", range(60))
def test_a_random_model_comes_back_with_its_bits(seed):
    model = RandomModel(seed)
    program = rr.onnx.compile(model.proto, state={n: f"{n}_out" for n in model.states})
    loaded, feed = rr.load(program.to_bytes()), model.feed()
    assert loaded.to_bytes() == program.to_bytes()
    assert (loaded.get_inputs(), loaded.get_outputs()) == (
        program.get_inputs(),
        program.get_outputs(),
    )
    for ours, theirs in zip(loaded.run(None, feed), program.run(None, feed), strict=True):
        assert ours.tobytes() == theirs.tobytes()


def test_a_program_keeps_its_options_and_load_may_change_some(tmp_path):
    program = small_detector(precision="bf16", sample_rate=16000, delay=3, isa="portable")
    program.metadata.update(METADATA)
    program.save(path := tmp_path / "a.rrnn")
    loaded = rr.load(path)
    assert type(loaded) is rr.Program
    assert (loaded.precision, loaded.sample_rate, loaded.delay) == ("bf16", 16000, 3)
    assert (loaded.isa, loaded.metadata) == (rr.isas()[0], METADATA)
    other = rr.load(path, "int8", isa="portable")
    assert (other.precision, other.isa) == ("int8", "portable")
    with pytest.raises(ValueError, match="precision: expected"):
        rr.load(path, "f16")
    with pytest.raises(ValueError, match="compiled for 16000"):
        loaded.stream().step({"audio": np.ones(4), "rate": 8000})


def test_booleans_and_fixed_inputs_keep_their_types():
    b = Builder()
    for name, kind, shape in [
        ("on", onnx.TensorProto.BOOL, []),
        ("n", onnx.TensorProto.UINT64, [2]),
    ]:
        b.inputs.append(onnx.helper.make_tensor_value_info(name, kind, shape))
    example = {"on": True, "n": np.array([2**64 - 1, 0], np.uint64)}
    program = rr.onnx.compile(b.model(y=b("Less", b.input(2, name="x"), 0.0)), example)
    loaded = rr.load(program.to_bytes())
    assert (loaded.get_inputs(), loaded.get_outputs()) == (
        program.get_inputs(),
        program.get_outputs(),
    )
    assert_same_bits(loaded.run(None, example | {"x": [-1.0, 1.0]})[0], np.array([True, False]))


def test_a_program_that_forgets_still_warns():
    loaded = rr.load(rr.onnx.compile(detector(), DETECTOR).to_bytes())
    with pytest.warns(UserWarning, match="forgets each frame"):
        loaded.stream()


def test_an_onnx_models_metadata_is_taken_over():
    onnx.helper.set_model_props(model := one_node("Abs", 2), METADATA | {"binary": "\0"})
    assert rr.onnx.compile(model).metadata == METADATA


def test_only_metadata_gives_a_stack_the_newer_versions():
    net = amp()
    assert (net.metadata, net.to_bytes()[8], net.__getstate__()["version"]) == ({}, 1, 2)
    net.metadata = METADATA
    assert (net.to_bytes()[8], net.__getstate__()["version"]) == (2, 3)
    built = rr.Rnn(net.layers, metadata=METADATA)
    for twin in (rr.load(net.to_bytes()), pickle.loads(pickle.dumps(net)), copy.copy(net), built):
        assert twin.metadata == METADATA
        twin.metadata.clear()
    assert net.metadata == METADATA != {}


@pytest.mark.parametrize("make", [amp, small_detector])
@pytest.mark.parametrize(
    ("value", "error"),
    [(1, TypeError), (b"a", TypeError), ("a\0", ValueError), ("\udc80", ValueError)],
)
def test_metadata_that_no_file_can_hold(tmp_path, make, value, error):
    model = make()
    with pytest.raises(error, match=r"metadata: .*'key'"):
        model.metadata = {"key": value}
    model.metadata["key"] = value
    with pytest.raises(error, match=r"metadata: .*'key'"):
        model.save(tmp_path / "a.rrnn")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_copies_go_on_by_themselves(clone):
    program, feed = small_enhancer(), {"audio": normal(rng, 2, 8)}
    program.metadata["a"] = "b"
    (stream := program.stream(2, threads=2)).step(feed)
    twin, other = clone(stream), clone(program)
    assert_same_bits(twin.step(feed)["audio"], stream.step(feed)["audio"])
    assert other.to_bytes() == program.to_bytes()
    other.metadata.clear()
    assert program.metadata


def test_a_pickle_names_public_classes_and_needs_no_onnx():
    data = pickle.dumps(rr.onnx.compile(detector(), DETECTOR, state=STATES).stream())
    assert b"raggedrnn." not in data
    script = "import pickle, sys; sys.modules['onnx'] = None; pickle.load(sys.stdin.buffer).reset()"
    subprocess.run([sys.executable, "-c", script], input=data, check=True)


def test_the_fixtures_still_load(isa):
    x, wanted, is_loud = np.loadtxt(FIXTURES / "program-v2.txt", np.float32).T
    program = rr.load(FIXTURES / "program-v2.rrnn", isa=isa)
    assert (program.sample_rate, program.delay, program.metadata) == (16000, 3, {"name": "Zoë"})
    outputs = program.stream().process({"audio": x.reshape(-1, 4), "mode": 2})
    np.testing.assert_allclose(outputs["y"].ravel(), wanted, rtol=0, atol=1e-5)
    assert_same_bits(outputs["is_loud"].ravel(), is_loud > 0)

    net = rr.load(FIXTURES / "model-v2.rrnn", isa=isa)
    x, wanted = np.loadtxt(FIXTURES / "model-v1.txt").T
    assert net.metadata == {"name": "Zoë"}
    np.testing.assert_allclose(net(x[:, None])[0].ravel(), wanted, rtol=0, atol=1e-5)

    stream, feed, wanted, net = pickle.loads((FIXTURES / "program-v3.pickle").read_bytes())
    np.testing.assert_allclose(stream.step(feed)["y"], wanted, rtol=0, atol=1e-5)
    assert net.metadata == {"name": "Zoë"}


@pytest.mark.parametrize("name", SOURCES)
def test_real_models_stay_small_and_keep_their_bits(test_data, name):
    model = StreamingModel(test_data, name)
    program = model.compile()
    file = program.to_bytes()
    assert len(file) <= 1.3 * model.path.stat().st_size
    wanted = model.stream(program)
    for key, array in model.stream(rr.load(file)).items():
        assert_same_bits(array, wanted[key])
