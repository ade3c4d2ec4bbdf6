"""ONNX models built node by node, by hand or at random."""

import math

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from raggedrnn._onnx.graph import output_types


class Builder:
    """Its methods take and give names. An array or a list in their place becomes a constant."""

    def __init__(self, seed=0, opset=20):
        self.rng, self.opset = np.random.default_rng(seed), opset
        self.nodes, self.constants, self.inputs, self.shapes, self.types = [], {}, [], {}, {}

    def input(self, *shape, name=None):
        name = name or f"x{len(self.inputs)}"
        self.inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        self.shapes[name] = tuple(n if isinstance(n, int) else 1 for n in shape)
        return name

    def random(self, *shape, scale=1.0):
        return np.asarray(self.rng.uniform(-scale, scale, shape), np.float32)

    def name_of(self, value):
        if isinstance(value, str):
            return value
        name = f"c{len(self.constants)}"
        array = np.asarray(value)
        self.constants[name] = np.float32(array) if array.dtype == float else array
        return name

    def __call__(self, kind, *inputs, outputs=1, name=None, **attributes):
        inputs = list(map(self.name_of, inputs))
        names = [f"v{len(self.nodes)}.{i}" for i in range(outputs)]
        self.nodes.append(node := helper.make_node(kind, inputs, names, name, **attributes))
        known = {
            n: self.constants.get(n, np.ones(self.shapes.get(n, ()), self.types.get(n, "f")))
            for n in inputs
            if n
        }
        for each, tensor in output_types(node, known, self.opset).items():
            self.shapes[each] = tuple(d.dim_value for d in tensor.shape.dim)
            self.types[each] = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        return names[0] if outputs == 1 else names

    def model(self, **outputs):
        ends = [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        declared = [helper.make_empty_tensor_value_info(name) for name in outputs]
        constants = [
            numpy_helper.from_array(np.asarray(x), name) for name, x in self.constants.items()
        ]
        graph = helper.make_graph(self.nodes + ends, "graph", self.inputs, declared, constants)
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=9
        )

    def feed(self):
        return {each.name: self.random(*self.shapes[each.name]) for each in self.inputs}


def plain_session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


class RandomModel(Builder):
    """Each `grow_` method makes a value of rank 3 from one, and from any earlier ones."""

    SIZES = (1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 17, 20, 33)

    def __init__(self, seed):
        super().__init__(seed)
        self.states = {}
        self.values = [self.input(*self.shape()) for _ in range(self.pick([1, 2]))]
        growths = [getattr(self, name) for name in dir(self) if name.startswith("grow_")]
        for _ in range(self.rng.integers(3, 25)):
            x = self.values[-1] if self.rng.random() < 0.75 else self.pick(self.values)
            if math.prod(self.shapes[x]) > 3000:
                x = self.fitted(x, self.shape())
            self.values.append(self.pick(growths)(x))
        results = [self.values[-1], *(self.pick(self.values) for _ in range(2))]
        self.outputs = {f"y{i}": value for i, value in enumerate(results)}
        self.proto = self.model(**self.outputs, **{f"{k}_out": v for k, v in self.states.items()})

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def upto(self, most, least=1):
        return int(self.rng.integers(least, most + 1))

    def shape(self):
        return [self.upto(3), self.pick(self.SIZES), self.pick(self.SIZES)]

    def state(self, *shape):
        return self.input(*shape, name=f"state{len(self.inputs)}")

    def fitted(self, x, shape):
        for axis, (size, wanted) in enumerate(zip(self.shapes[x], shape, strict=True)):
            if size != wanted:
                x = self("Gather", x, (np.arange(wanted) + self.upto(size)) % size, axis=axis)
        return x

    def partner(self, x):
        """A constant or an earlier value that broadcasts with x."""
        shape = [n if self.rng.random() < 0.7 else 1 for n in self.shapes[x]]
        if self.rng.random() < 0.5:
            return self.name_of(self.random(*shape[self.upto(3, 0) :]))
        return self.fitted(self.pick(self.values), shape)

    def grow_transpose(self, x):
        return self("Transpose", x, perm=self.rng.permutation(3).tolist())

    def grow_reshape(self, x):
        return self("Reshape", x, self.rng.permutation(self.shapes[x]))

    def grow_slice(self, x):
        axis, step = self.upto(2, 0), self.pick([1, 1, 2, 3, -1, -2])
        start = self.upto(self.shapes[x][axis]) - 1
        return self("Slice", x, [start], [999 * step], [axis], [step])

    def grow_pad(self, x):
        mode = self.pick(["constant", "constant", "edge", "reflect"])
        pads = [self.upto(min(n - 1, 2) if mode == "reflect" else 2, 0) for n in self.shapes[x] * 2]
        return self("Pad", x, pads, self.pick([0.0, 0.0, 0.5]), mode=mode)

    def grow_concat(self, x):
        axis, shape = self.upto(2, 0), list(self.shapes[x])
        shape[axis] = self.upto(9)
        other = (
            self.fitted(self.pick(self.values), shape) if self.upto(4) > 1 else self.random(*shape)
        )
        return self("Concat", *self.pick([(x, other), (other, x, x)]), axis=axis)

    def grow_scatter(self, x):
        rows = self.rng.permutation(self.shapes[x][0])[: self.upto(2), None]
        updates = self.fitted(self.pick(self.values), [len(rows), *self.shapes[x][1:]])
        return self("ScatterND", x, rows, updates, reduction=self.pick(["none", "add", "max"]))

    def grow_function(self, x):
        kinds = "Abs Atan Cos Elu Erf Gelu HardSigmoid HardSwish LeakyRelu"
        kinds += " Mish Neg Relu Sigmoid Sin Softplus Tanh"
        return self(self.pick(kinds.split()), x)

    def grow_gate(self, x):
        return self("Mul", x, self("Sigmoid", self.pick([x, self.partner(x)])))

    def grow_arithmetic(self, x):
        for _ in range(self.upto(3)):
            operands = [x, self.partner(x)][:: self.pick([1, -1])]
            x = self(self.pick(["Add", "Add", "Sub", "Mul", "Mul", "Min", "Max"]), *operands)
        return x

    def grow_division(self, x):
        other = self.partner(x)
        return self("Div", x, self("Pow", self("Add", self("Mul", other, other), 0.5), 0.7))

    def grow_choice(self, x):
        other = self.partner(x)
        return self("Where", self("Less", x, other), self("Tanh", self("Sub", x, other)), 0.0)

    def grow_reduction(self, x):
        kind = self.pick(["ReduceMean", "ReduceMax", "ReduceL2", "ReduceSum"])
        y = self("Atan", self(kind, x, self.rng.permutation(3)[: self.upto(2)]))
        return self.pick([y, self("Sub", x, y)])

    def grow_softmax(self, x):
        return self(self.pick(["Softmax", "LogSoftmax"]), x, axis=self.upto(2, 0))

    def grow_norm(self, x):
        if self.upto(2) == 1:
            weights = (self.random(self.shapes[x][1]) for _ in range(2))
            return self("InstanceNormalization", x, *weights, epsilon=0.1)
        axis = self.upto(2)
        weights = (self.random(*self.shapes[x][axis:]) for _ in range(2))
        return self("LayerNormalization", x, *weights, axis=axis, epsilon=0.1)

    def weights(self, *shape, depth):
        """Sometimes with blocks of zeros."""
        weights = self.random(*shape, scale=2 / math.sqrt(depth))
        if self.upto(4) == 1:
            weights[..., : self.upto(shape[-2]), self.upto(shape[-1]) :] = 0
        return weights

    def finished(self, y):
        """With what the planner folds into a product."""
        size = self.shapes[y][1]
        if self.upto(2) == 1:
            statistics = [*(self.random(size) for _ in range(3)), self.random(size) + 2]
            y = self("BatchNormalization", y, *statistics)
        return self.pick([y, self("Relu", y), self("PRelu", y, self.random(size, 1))])

    def grow_matmul(self, x):
        groups, rows, depth = self.shapes[x]
        batch, width = self.pick([[], [groups]]), self.pick([*self.SIZES, 70])
        if self.upto(4) == 1:
            return self("MatMul", self.weights(*batch, width, rows, depth=rows), x)
        y = self("MatMul", x, self.weights(*batch, depth, width, depth=depth))
        return self.pick([y, self("LeakyRelu", self("Add", y, self.random(width)))])

    def grow_attention(self, x):
        groups, _, depth = self.shapes[x]
        other = self.fitted(self.pick(self.values), [groups, self.pick(self.SIZES), depth])
        return self("Atan", self("Einsum", x, other, equation="gik,gjk->gij"))

    def grow_convolution(self, x):
        _, channels, length = self.shapes[x]
        group = self.pick([n for n in (1, 1, 2, 3, 4, channels, channels) if channels % n == 0])
        width = self.pick([1, 1, 2] if group == channels else self.SIZES[:10])
        taps, dilation, stride = self.upto(4), self.upto(2), self.upto(3)
        options = {"group": group, "dilations": [dilation], "strides": [stride]}
        bias, depth = self.random(group * width), taps * channels // group
        if self.upto(3) == 1:
            weights = self.weights(channels, width, taps, depth=depth)
            pads = [self.upto(taps // 2, 0), 0]
            return self.finished(self("ConvTranspose", x, weights, bias, pads=pads, **options))
        weights = self.weights(group * width, channels // group, taps, depth=depth)
        pads = [max(self.upto(3, 0), (taps - 1) * dilation + 1 - length), self.upto(2, 0)]
        return self.finished(self("Conv", x, weights, bias, pads=pads, **options))

    def grow_image(self, x):
        channels, width = self.shapes[x][0], self.pick(self.SIZES[:8])
        kind = self.pick(["Conv", "ConvTranspose"])
        shape = [width, channels][:: 1 if kind == "Conv" else -1]
        weights = self.weights(*shape, 3, self.upto(3, 2), depth=9 * channels)
        options = {
            "pads": [1, 1, 1, 0] if kind != "Conv" else [1] * 4,
            "strides": [self.upto(2), self.upto(2)],
        }
        return self("Squeeze", self(kind, self("Unsqueeze", x, [0]), weights, **options), [0])

    def grow_pool(self, x):
        kind, taps = self.pick(["MaxPool", "AveragePool"]), min(self.upto(4), self.shapes[x][2])
        return self(kind, x, kernel_shape=[taps], pads=[taps // 2, 0], strides=[self.upto(2)])

    def grow_spectrum(self, x):
        y = self(
            "DFT", self("Unsqueeze", self("Mul", x, 0.2), [3]), "", 2, onesided=self.upto(1, 0)
        )
        return self("Reshape", y, [0, 0, -1])

    def grow_recurrence(self, x):
        x = self("Transpose", x, perm=self.pick([[1, 0, 2], [0, 1, 2]]))
        _, batch, inputs = self.shapes[x]
        kind, gates = self.pick([("GRU", 3), ("GRU", 3), ("LSTM", 4), ("RNN", 1)])
        direction, count = self.pick([("forward", 1), ("reverse", 1), ("bidirectional", 2)])
        units = self.pick(self.SIZES)
        options = {"linear_before_reset": self.upto(1, 0)} if kind == "GRU" else {}
        weights = [self.random(count, gates * units, n, scale=n**-0.5) for n in (inputs, units)]
        states = [
            self.state(count, batch, units) for _ in range(self.upto(1 + (kind == "LSTM"), 0))
        ]
        y, *finals = self(
            kind,
            x,
            *weights,
            self.random(count, 2 * gates * units),
            "",
            *states,
            outputs=2 + (kind == "LSTM"),
            direction=direction,
            hidden_size=units,
            **options,
        )
        self.states.update(zip(states, finals, strict=False))
        return self("Reshape", self("Transpose", y, perm=[2, 0, 1, 3]), [0, 0, -1])

    def grow_cache(self, x):
        """A state that keeps the last few frames, at either end."""
        axis, shape = self.upto(2, 0), list(self.shapes[x])
        shape[axis] = kept = self.upto(2 * shape[axis] + 1)
        state, is_first = self.state(*shape), self.upto(3) > 1
        joined = self("Concat", *[state, x][:: 1 if is_first else -1], axis=axis)
        self.states[state] = self(
            "Slice", joined, *([[-kept], [999]] if is_first else [[0], [kept]]), [axis]
        )
        return joined

    def grow_aliases(self, x):
        """States that take each other's old values, their own turned about, or one and the same."""
        a, b = (self.state(*self.shapes[x]) for _ in range(2))
        y = self("Tanh", self("Sub", self("Add", x, a), self("Mul", b, 0.5)))
        turned = self("Slice", a, [-1], [-999], [self.upto(2, 0)], [-1])
        constant = self.name_of(self.random(*self.shapes[x]))
        choices = [(b, a), (y, a), (y, y), (turned, y), (a, x), (b, turned), (constant, a)]
        self.states[a], self.states[b] = self.pick(choices)
        return self.pick([y, y, a])


def detector():
    """A small streaming model with an open shape, two states, and a branch on its rate."""
    b = Builder()
    x, h = b.input("batch", 6, name="x"), b.input(1, 1, 4, name="h_in")
    change = b("Unsqueeze", b("Sub", x, b.input(1, 6, name="last_in")), [0])
    b.inputs.append(helper.make_tensor_value_info("rate", TensorProto.INT64, []))
    weights = b.random(1, 12, 6), b.random(1, 12, 4), b.random(1, 24)
    _, h = b("GRU", change, *weights, "", h, outputs=2, hidden_size=4, name="gru")
    y = b("Squeeze", h, [0])

    def branch(kind):
        output = helper.make_tensor_value_info(kind, TensorProto.FLOAT, None)
        return helper.make_graph([helper.make_node(kind, [y], [kind], kind)], kind, [], [output])

    b.nodes.append(helper.make_node("Equal", ["rate", b.name_of(16000)], ["is_wide"]))
    branches = {"then_branch": branch("Sigmoid"), "else_branch": branch("Floor")}
    b.nodes.append(helper.make_node("If", ["is_wide"], ["chosen"], **branches))
    return b.model(y="chosen", h_out=h, last_out=x)
