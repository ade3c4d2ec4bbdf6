"""Small ONNX models around a GRU node."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


def gru_weights(rng, inputs=5, hidden=7, directions=1):
    shapes = {"W": (3 * hidden, inputs), "R": (3 * hidden, hidden), "B": (6 * hidden,)}
    bounds = {"W": inputs**-0.5, "R": hidden**-0.5, "B": 0.5}
    return {
        name: np.float32(rng.uniform(-bounds[name], bounds[name], (directions, *shape)))
        for name, shape in shapes.items()
    }


def value(name, kind=TensorProto.FLOAT, shape=None):
    return helper.make_tensor_value_info(
        name, TensorProto.INT32 if name == "lengths" else kind, shape
    )


def graph_of(nodes, inputs, outputs, constants=None, kind=TensorProto.FLOAT):
    return helper.make_graph(
        nodes,
        "graph",
        [value(name, kind) if isinstance(name, str) else name for name in inputs],
        [value(name, kind) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in (constants or {}).items()],
    )


def model_of(*arguments, functions=(), **options):
    opsets = [helper.make_opsetid("", 17), *(helper.make_opsetid(f.domain, 1) for f in functions)]
    graph = graph_of(*arguments, **options)
    return helper.make_model(graph, opset_imports=opsets, ir_version=9, functions=functions)


def gru_node(inputs=("X", "W", "R", "B"), outputs=("Y",), hidden_size=7, **attributes):
    return helper.make_node("GRU", inputs, outputs, hidden_size=hidden_size, **attributes)


def one_gru(weights, hidden_size=7, **attributes):
    return model_of([gru_node(hidden_size=hidden_size, **attributes)], ["X"], ["Y"], weights)


def run(model, **feed):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)


def constant(name, array):
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array))


def in_constant_nodes(weights, units=7):
    return model_of(
        [*(constant(*item) for item in weights.items()), gru_node(hidden_size=units)], ["X"], ["Y"]
    )


def behind_rearranging_nodes(weights, units=7):
    nodes = [
        helper.make_node("Transpose", ["WT"], ["W0"]),
        helper.make_node("Constant", [], ["axes"], value_ints=[0]),
        helper.make_node("Unsqueeze", ["W0", "axes"], ["W"]),
        helper.make_node("Identity", ["R0"], ["R"]),
        gru_node(hidden_size=units),
    ]
    constants = {"WT": weights["W"][0].T, "R0": weights["R"], "B": weights["B"]}
    return model_of(nodes, ["X"], ["Y"], constants)


def in_float16(weights):
    nodes = [
        helper.make_node("Cast", ["X"], ["x"], to=TensorProto.FLOAT16),
        gru_node(["x", "W", "R", "B"], ["y"]),
        helper.make_node("Cast", ["y"], ["Y"], to=TensorProto.FLOAT),
    ]
    return model_of(nodes, ["X"], ["Y"], {name: np.float16(w) for name, w in weights.items()})


def in_a_subgraph(weights, units=7):
    """The weights are outside it. The condition is true, but not constant."""
    taken = graph_of([gru_node(outputs=["inner"], hidden_size=units)], [], ["inner"])
    other = graph_of([helper.make_node("Unsqueeze", ["X", "one"], ["unused"])], [], ["unused"])
    nodes = [
        helper.make_node("Size", ["X"], ["size"]),
        helper.make_node("Cast", ["size"], ["condition"], to=TensorProto.BOOL),
        helper.make_node("If", ["condition"], ["Y"], then_branch=taken, else_branch=other),
    ]
    return model_of(nodes, ["X"], ["Y"], weights | {"one": np.int64([1])})


def in_a_function(weights, units=7):
    node = helper.make_node("GRU", ["x", "w", "r", "b"], ["y"])
    node.attribute.add(name="hidden_size", ref_attr_name="size", type=2)
    node.attribute.add(name="linear_before_reset", ref_attr_name="after", type=2)
    opsets = [helper.make_opsetid("", 17)]
    function = helper.make_function("local", "Block", node.input, ["y"], [node], opsets, ["size"])
    function.attribute_proto.append(helper.make_attribute("after", 1))  # A default.
    call = helper.make_node("Block", ["X", "W", "R", "B"], ["Y"], domain="local", size=units)
    return model_of([call], ["X"], ["Y"], weights, functions=[function])


PLACEMENTS = [one_gru, in_constant_nodes, behind_rearranging_nodes, in_a_subgraph, in_a_function]
