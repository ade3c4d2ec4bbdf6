"""Recurrent layers written as a Loop, in the manner of Keras's exporter."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

INT32, INT64, FLOAT = TensorProto.INT32, TensorProto.INT64, TensorProto.FLOAT
GATES = {"gru": 3, "gru-before": 3, "lstm": 4, "rnn": 1}


def value(name, kind=FLOAT, shape=None):
    return helper.make_tensor_value_info(name, kind, shape)


def nodes_of(text):
    """Each line is `outputs = Operator inputs name=integer`."""
    nodes = []
    for line in filter(None, map(str.strip, text.replace(";", "\n").splitlines())):
        outputs, (operator, *words) = (side.split() for side in line.split(" = "))
        attributes = {w.split("=")[0]: int(w.split("=")[1]) for w in words if "=" in w}
        inputs = [word for word in words if "=" not in word]
        nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
    return nodes


COUNTING = """
    next_t = Add t one; x_t = Gather frames t
    a = Cast next_t to=1; b = Cast limit to=1; going = Less a b
    c = Cast iteration to=1; d = Cast steps to=1; within = Less c d; go_on = And within going
    xw = MatMul x_t W; xs = Add xw b0
"""
STEPS = {
    "gru": """
        xz xr xc = Split xs axis=-1; hu = MatMul h U; hs = Add hu b1
        hz = Slice hs at0 to1; hr = Slice hs at1 to2; hc = Slice hs at2 to3
        sz = Add xz hz; z = Sigmoid sz; sr = Add xr hr; r = Sigmoid sr
        gated = Mul r hc; sc = Add xc gated; g = Tanh sc
        rest = Sub unity z; added = Mul rest g; kept = Mul z h; y = Add kept added
    """,
    "gru-before": """
        xz xr xc = Split xs axis=-1; Uz Ur Uc = Split U axis=1; hz = MatMul h Uz; hr = MatMul h Ur
        sz = Add xz hz; z = Sigmoid sz; sr = Add xr hr; r = Sigmoid sr
        gated = Mul r h; hc = MatMul gated Uc; sc = Add xc hc; g = Tanh sc
        rest = Sub unity z; added = Mul rest g; kept = Mul z h; y = Add kept added
    """,
    "lstm": """
        s = Gemm h U xs; si sf sg so = Split s axis=1
        i = Sigmoid si; f = Sigmoid sf; g = Tanh sg; o = Sigmoid so
        kept = Mul f m; added = Mul i g; next_m = Add kept added
        shown = Tanh next_m; y = Mul o shown
    """,
    "rnn": "hu = MatMul h U; s = Add xs hu; y = Tanh s",
}
OUTSIDE = """
    shape = Shape frames; first = Slice shape zeros ones; length = Squeeze first
    steps = Cast length to=6; trips = Cast steps to=7
    real = Cast steps to=1; start = Less nought real
"""


def loop_model(kind="gru", inputs=5, units=6, change=("", ""), **constants):
    """It takes x [N, S, C] and h0, and gives Y [S, N, H] and the final h. `change` edits it."""
    rng, columns = np.random.default_rng(0), GATES[kind] * units

    def uniform(*shape):
        return np.float32(rng.uniform(-1, 1, shape) / shape[0] ** (len(shape) / 4))

    constants = {
        **{"W0": uniform(inputs, columns), "U0": uniform(units, columns)},
        **{"b0": uniform(columns), "b1": uniform(columns)},
        **{f"at{i}": np.int64([0, i * units]) for i in range(3)},
        **{f"to{i}": np.int64([2**31 - 1, i * units]) for i in range(1, 4)},
        **{"unity": np.float32(1), "nought": np.float32(0), "one": np.int32(1), "t0": np.int32(0)},
        **{"zeros": np.int64([0]), "ones": np.int64([1])},
    } | constants
    states = ["h", "m"] if kind == "lstm" else ["h"]
    body = helper.make_graph(
        nodes_of((COUNTING + STEPS[kind] + "; next_h = Identity y").replace(*change)),
        "body",
        [
            value("iteration", INT64, []),
            value("going_on", TensorProto.BOOL, []),
            value("t", INT32, []),
        ]
        + [value(name, shape=[None, units]) for name in states]
        + [value("limit", INT32, []), value("W"), value("U")],
        [],
    )
    results = [*(f"next_{name}" for name in states), "limit", "W", "U", "y"]
    body.output.extend([value("go_on", TensorProto.BOOL, []), value("next_t", INT32, [])])
    body.output.extend(value(name, INT32 if name == "limit" else FLOAT) for name in results)
    carried = ["t0", *["h0"] * len(states), "steps", "W0", "U0"]
    outputs = [
        "last_t",
        *(f"last_{name}" for name in states),
        "last_limit",
        "last_W",
        "last_U",
        "Y",
    ]
    nodes = [
        helper.make_node("Transpose", ["x"], ["frames"], perm=[1, 0, 2]),
        *nodes_of(OUTSIDE.replace(*change)),
        helper.make_node("Loop", ["trips", "start", *carried], outputs, "layer", body=body),
    ]
    given = [value("x", shape=["N", "S", inputs]), value("h0", shape=[None, units])]
    shown = [value(name) for name in ("Y", *(f"last_{name}" for name in states))]
    tensors = [numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()]
    graph = helper.make_graph(nodes, "graph", given, shown, tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 15)], ir_version=8)
