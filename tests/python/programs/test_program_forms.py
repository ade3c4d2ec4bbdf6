"""Forms that ONNX's own tests leave out, and those for which the planner has a way of its own."""

import itertools

import numpy as np
import pytest
from onnx import helper

import raggedrnn as rr
from random_graphs import Builder, plain_session


def assert_matches(b, y, isa=None, feed=None, **more):
    model, feed = b.model(y=y, **more), feed or b.feed()
    program = rr.onnx.compile(model, isa=isa)
    for output, wanted in zip(
        program.run(None, feed), plain_session(model).run(None, feed), strict=True
    ):
        scale = np.abs(wanted[np.isfinite(wanted)], dtype=float).max(initial=1e-3)
        np.testing.assert_allclose(output, wanted, 0, 2e-5 * scale, strict=True)
    return program


@pytest.mark.parametrize("size", [1, 2, 3, 16, 17, 30, 97, 320, 400, 512, 2048])
@pytest.mark.parametrize(
    ("parts", "inverse", "onesided"), [(1, 0, 1), (1, 0, 0), (2, 0, 0), (2, 1, 0)]
)
def test_transforms(size, parts, inverse, onesided, isa):
    b = Builder()
    y = b("DFT", b.input(2, size, parts), "", 1, inverse=inverse, onesided=onesided)
    feed = b.feed()
    (output,) = rr.onnx.compile(b.model(y=y), isa=isa).run(None, feed)
    wanted = (np.fft.ifft if inverse else np.fft.fft)(feed["x0"] @ [1, 1j][:parts])
    wanted = wanted[:, : size // 2 + 1 if onesided else None]
    np.testing.assert_allclose(output @ [1, 1j], wanted, 0, 1e-6 * np.abs(wanted).max())


@pytest.mark.parametrize(("size", "sign", "interleaved"), [(256, -1, False), (320, 1, True)])
@pytest.mark.parametrize("flaw", [0, 1e-3])
def test_a_convolution_that_is_a_transform(size, sign, interleaved, flaw, isa):
    angles = 2 * np.pi / size * np.outer(np.arange(size // 2 + 1), np.arange(size))
    basis = np.stack([np.cos(angles), sign * np.sin(angles)], int(interleaved)) * np.hanning(size)
    basis = np.float32(basis).reshape(-1, 1, size)
    basis[77, 0, 99] += flaw
    b = Builder()
    y = b("Conv", b.input(2, 1, 700), basis, b.random(len(basis)), strides=[160], pads=[9, 40])
    program = assert_matches(b, y, isa)
    # Only as a plain product is it large enough for int8.
    coarse, feed = rr.onnx.compile(b.model(y=y), precision="int8", isa=isa), b.feed()
    assert np.array_equal(coarse.run(None, feed), program.run(None, feed)) == (
        not flaw or isa == "portable"
    )


@pytest.mark.parametrize(("kind", "gates"), [("GRU", 3), ("LSTM", 4), ("RNN", 1)])
def test_sequences_of_constant_lengths(kind, gates):
    b = Builder()
    weights = b.random(2, 3 * gates, 2), b.random(2, 3 * gates, 3), b.random(2, 6 * gates)
    x, h, lengths = b.input(5, 4, 2), b.input(2, 4, 3), np.int32([2, 5, 1, 2])
    y, h = b(kind, x, *weights, lengths, h, outputs=2, hidden_size=3, direction="bidirectional")
    assert_matches(b, y, h=h)


@pytest.mark.parametrize("auto_pad", ["VALID", "SAME_UPPER", "SAME_LOWER"])
@pytest.mark.parametrize("kind", ["Conv", "ConvTranspose", "MaxPool", "AveragePool"])
def test_automatic_padding(kind, auto_pad):
    for size, taps, stride in itertools.product((5, 6), (1, 2, 3), (1, 2, 3)):
        if "Pool" in kind and stride > taps:
            continue  # ONNX Runtime then makes a negative padding.
        b = Builder()
        weights = [] if "Pool" in kind else [b.random(2, 2, taps)]
        options = {"kernel_shape": [taps], "strides": [stride], "auto_pad": auto_pad}
        assert_matches(b, b(kind, b.input(1, 2, size), *weights, **options))


@pytest.mark.parametrize(
    "mode",
    ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"],
)
@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
def test_resizing(mode, rounding):
    for target in (
        np.float32([1, 1, 2, 1.5]),
        np.float32([1, 1, 0.6, 0.5]),
        [1, 1, 1, 13],
        [1, 1, 10, 4],
    ):
        b = Builder()
        inputs = ["", target] if isinstance(target, np.ndarray) else ["", "", target]
        options = {"coordinate_transformation_mode": mode, "nearest_mode": rounding}
        assert_matches(b, b("Resize", b.input(1, 1, 5, 6), *inputs, **options))


@pytest.mark.parametrize(
    ("opset", "kind", "inputs", "attributes"),
    [
        (9, "Softmax", [], {}),
        (11, "LogSoftmax", [], {"axis": -3}),
        (9, "Slice", [], {"starts": [1, -9], "ends": [3, -1], "axes": [3, 1]}),
        (9, "Pad", [], {"pads": [0, 0, 1, -1, 0, 1, 0, 2], "value": 1.5}),
        (9, "Clip", [], {"max": 0.25}),
        (9, "Upsample", [np.float32([1, 1, 2, 3])], {}),
        (10, "Resize", [np.float32([1, 1, 0.6, 2.5])], {}),
        (11, "ReduceL2", [], {"axes": [-1, 1], "keepdims": 0}),
        (11, "Unsqueeze", [], {"axes": [-1, 0]}),
        (13, "Slice", [[-99], [-99], [3], [-1]], {}),
        (19, "Pad", [[0, 0, -1, 2, 0, 0, 2, -1]], {"mode": "reflect"}),
        (20, "Einsum", [np.ones((5, 1, 7))], {"equation": "a...ij,jik->ka..."}),
        (20, "Pow", [np.int64(3)], {}),
    ],
)
def test_forms_of_each_version(opset, kind, inputs, attributes):
    b = Builder(opset=opset)
    assert_matches(b, b(kind, b.input(2, 3, 4, 5), *inputs, **attributes))


@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize(
    "equation",
    [
        "bij, bjk -> bik",
        "i,i",
        "i,j",
        "kj,ji",
        "ii,ij->j",
        "...ij,...j",
        "btgi,gih->btgh",
        "ij,k->j",
    ],
)
def test_einsum(equation, is_constant):
    terms = equation.replace(" ", "").replace("...", "z").partition("->")[0].split(",")
    first, second = ([2 + ord(letter) % 7 for letter in term] for term in terms)
    b = Builder()
    x, w = b.input(*first), b.random(*second) if is_constant else b.input(*second)
    model, feed = b.model(y=b("Einsum", x, w, equation=equation)), b.feed()
    wanted = np.einsum(equation, feed[x], w if is_constant else feed[w])
    np.testing.assert_allclose(
        rr.onnx.compile(model).run(None, feed)[0], wanted, atol=1e-5, strict=True
    )


@pytest.mark.parametrize(("channels", "group", "width"), [(6, 1, 1), (6, 2, 5), (9, 9, 1)])
def test_transposed_convolutions(channels, group, width, isa):
    for taps, stride, dilation, cut in itertools.product((1, 4), (1, 2, 3), (1, 2, 3), (0, 2)):
        b = Builder()
        x, weights = b.input(2, channels, 2, 5), b.random(channels, width, 2, taps)
        options = {"strides": [2, stride], "dilations": [1, dilation], "group": group}
        options |= {"pads": [1, cut, 0, 1], "output_padding": [1, stride - 1]}
        y = b("ConvTranspose", x, weights, b.random(group * width), **options)
        assert_matches(b, b("PRelu", y, b.random(group * width, 1, 1)), isa)


def test_a_decoder_of_samples_with_a_long_stride():
    b = Builder()
    assert_matches(b, b("ConvTranspose", b.input(1, 514, 2), b.random(514, 1, 512), strides=[256]))


def test_constants_after_a_crop_or_a_join(isa):
    for picked in ([0, 1, 2, 4, 5, 6], [0, 1, 1, 4], [6, 5, 0]):
        b = Builder()
        x = b.input(4, 3)
        rows = b("Concat", *(b("MatMul", x, b.random(3, 11)) for _ in range(2)), axis=0)
        y = b("Slice", b("Gather", rows, picked), [2], [9], [1])
        assert_matches(b, b("Relu", b("Mul", b("Sub", y, b.random(7)), b.random(7))), isa)


ONES = np.ones(3, np.float32)


@pytest.mark.parametrize(
    ("kind", "inputs", "attributes"),
    [
        ("Softmax", [], {}),
        ("LogSoftmax", [], {"axis": 0}),
        ("BatchNormalization", [ONES] * 4, {"momentum": 0.5}),
        ("InstanceNormalization", [ONES] * 2, {}),
        ("AveragePool", [], {"kernel_shape": [3], "pads": [1, 1]}),
        ("MaxPool", [], {"kernel_shape": [2], "strides": [2]}),
        ("Resize", [np.float32([1, 1, 2.5])], {}),
        ("ConvTranspose", [np.ones((3, 2, 3))], {"strides": [2], "pads": [1, 0]}),
        (
            "RNN",
            [np.ones((1, 2, 4)), np.ones((1, 2, 2))],
            {"hidden_size": 2, "activations": ["Relu"]},
        ),
    ],
)
def test_constants_fold_to_what_a_frame_would_give(kind, inputs, attributes):
    b = Builder(opset=10)
    assert_matches(b, b("Mul", b(kind, b.random(2, 3, 4), *inputs, **attributes), b.input(1)))


def test_truth():
    b = Builder()
    x, y = b.input(3, 9), b.input(9)
    either = b(
        "Or", b("Greater", x, y), b("And", b("LessOrEqual", x, -0.5), b("Not", b("Cast", y, to=9)))
    )
    feed = {"x0": b.random(3, 9), "x1": np.float32(b.random(9) > 0)}
    program = assert_matches(b, either, None, feed, number=b("Mul", b("CastLike", either, x), x))
    assert program.stream().step(feed)["y"].dtype == bool


def test_sequences():
    b = Builder()
    x = b.input(4, 3)
    for kind, inputs, attributes in [
        ("SplitToSequence", [x], {"keepdims": 0}),
        ("SequenceErase", ["s0", b.name_of(1)], {}),
        ("SequenceAt", ["s1", b.name_of(-1)], {}),
        ("SequenceInsert", ["s1", "s2", b.name_of(0)], {}),
        ("ConcatFromSequence", ["s3"], {"axis": 1, "new_axis": 1}),
    ]:
        b.nodes.append(helper.make_node(kind, inputs, [f"s{len(b.nodes)}"], **attributes))
    assert_matches(b, "s4")


def test_functions_and_nodes_out_of_order():
    b = Builder()
    x = b.input(5)
    body = helper.make_node("LeakyRelu", ["a"], ["b"])
    body.attribute.add(name="alpha", ref_attr_name="slope", type=1)
    function = helper.make_function(
        "own", "Leaky", ["a"], ["b"], [body], [helper.make_opsetid("", 20)], ["slope"]
    )
    b.nodes += [
        helper.make_node("Neg", ["t"], ["u"]),
        helper.make_node("Leaky", [x], ["t"], domain="own", slope=0.5),
    ]
    model, feed = b.model(y="u"), b.feed()
    model.functions.append(function)
    model.opset_import.add(domain="own", version=1)
    (y,) = rr.onnx.compile(model).run(None, feed)
    np.testing.assert_array_equal(y, -np.maximum(feed[x], feed[x] / 2))


def test_an_input_with_a_default_is_constant_unless_named():
    b = Builder()
    x, gain = b.input(3), b.input(3, name="gain")
    model, feed = b.model(y=b("Mul", x, gain)), b.feed()
    model.graph.initializer.add(name="gain", dims=[3], data_type=1, float_data=[2, 2, 2])
    np.testing.assert_array_equal(rr.onnx.compile(model).run(None, {x: feed[x]})[0], 2 * feed[x])
    np.testing.assert_array_equal(
        rr.onnx.compile(model, feed).run(None, feed)[0], feed[x] * feed[gain]
    )


def test_a_mask_of_infinities_is_not_folded_into_weights(isa):
    b = Builder()
    scores = b("Add", b("MatMul", b.input(3, 4), b.random(4, 3)), np.float32([0, -np.inf, 0]))
    assert_matches(b, b("Softmax", b("Mul", scores, 0.5)), isa)


def test_normalizing_a_row_of_equal_values(isa):
    b = Builder()
    y = b("LayerNormalization", b.input(2, 37), b.random(37), b.random(37))
    assert_matches(b, y, isa, {"x0": np.full((2, 37), 1024, np.float32)})


def test_many_rows_and_a_large_transpose(isa):
    b = Builder()
    y = b("Conv", b.input(1, 12, 30, 31), b.random(12, 1, 3, 3), group=12, pads=[1] * 4)
    assert_matches(b, b("Conv", b("Sigmoid", y), b.random(20, 12, 2, 3), pads=[1, 0, 0, 1]), isa)
