"""The same GRU and batch in ONNX Runtime and PyTorch, where they are installed and can run it."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from raggedrnn import _layouts
from raggedrnn._arrays import Array
from raggedrnn._cell import Layer
from raggedrnn._cli._models import cells_of


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[[], Any]  # The timed call.
    output: Callable[[Any], Array] = np.asarray  # Its result in the form that errors are taken in.


def peers(layers: list[Layer], x: Array, lengths: Array, threads: int) -> list[Contender]:
    """x is padded, [N, S, C], and so are the outputs. Each peer gets it in its own best form."""
    found = []
    if find_spec("onnx") and find_spec("onnxruntime"):
        found.append(_onnxruntime(layers, x, lengths, threads))
    cells = [cell for layer in layers for cell in cells_of(layer)]
    is_torch_form = all((cell.reset, cell.activation) == ("after", "tanh") for cell in cells)
    if find_spec("torch") and is_torch_form and layers[0].forward and lengths.all():
        found.append(_torch(layers, x, lengths, threads))
    return found


def onnxruntime_options(threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # Errors arrive as exceptions too.
    # Spinning within a run is kept; after it, it would take a core from the next contender.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def _biases(layer: Layer) -> list[list[Array]]:
    return [
        [
            np.zeros(cell.input_weights.shape[1], np.float32) if bias is None else bias
            for bias in (cell.bias, cell.recurrent_bias)
        ]
        for cell in cells_of(layer)
    ]


def _onnxruntime(layers: list[Layer], x: Array, lengths: Array, threads: int) -> Contender:
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    nodes = []
    constants: dict[str, Array] = {"shape": np.array([0, 0, -1])}
    for k, layer in enumerate(layers):
        cells = cells_of(layer)
        constants[f"W{k}"] = np.stack([cell.input_weights.T for cell in cells])
        constants[f"R{k}"] = np.stack([cell.recurrent_weights.T for cell in cells])
        constants[f"B{k}"] = np.reshape(_biases(layer), (len(cells), -1))
        if k > 0:
            nodes.append(helper.make_node("Transpose", [f"y{k - 1}"], [f"t{k}"], perm=[0, 2, 1, 3]))
            nodes.append(helper.make_node("Reshape", [f"t{k}", "shape"], [f"x{k}"]))
        one_way = "forward" if layer.forward else "reverse"
        gru = helper.make_node(
            "GRU",
            [f"x{k}", f"W{k}", f"R{k}", f"B{k}", "lengths"],
            [f"y{k}"],
            hidden_size=len(cells[0].recurrent_weights),
            direction="bidirectional" if len(cells) == 2 else one_way,
            linear_before_reset=int(cells[0].reset == "after"),
            activations=[name for cell in cells for name in ("Sigmoid", cell.activation.title())],
        )
        nodes.append(gru)
    graph = helper.make_graph(
        nodes,
        "gru",
        [
            helper.make_tensor_value_info("x0", TensorProto.FLOAT, None),
            helper.make_tensor_value_info("lengths", TensorProto.INT32, None),
        ],
        [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
    session = onnxruntime.InferenceSession(model.SerializeToString(), onnxruntime_options(threads))
    feed = {"x0": x.swapaxes(0, 1).copy(), "lengths": lengths.astype(np.int32)}
    return Contender(
        "onnxruntime f32",
        lambda: session.run(None, feed)[0],
        lambda y: y.transpose(2, 0, 1, 3).reshape(*x.shape[:2], -1),
    )


def _torch(layers: list[Layer], x: Array, lengths: Array, threads: int) -> Contender:
    import torch
    from torch.nn.utils import rnn

    torch.set_num_threads(threads)
    first = cells_of(layers[0])
    hidden = len(first[0].recurrent_weights)
    module = torch.nn.GRU(x.shape[2], hidden, len(layers), bidirectional=len(first) == 2)
    arrays = [
        array
        for layer in layers
        for cell, biases in zip(cells_of(layer), _biases(layer), strict=True)
        for array in (cell.input_weights, cell.recurrent_weights, *biases)
    ]
    for parameter, array in zip(module.requires_grad_(False).parameters(), arrays, strict=True):
        parameter.copy_(torch.from_numpy(_layouts.to_theirs(array, _layouts.TORCH_GRU)))

    steps = x.shape[1]
    padded = torch.from_numpy(x.swapaxes(0, 1).copy())
    if (lengths == steps).all():
        return Contender("torch f32", lambda: module(padded)[0], lambda y: y.numpy().swapaxes(0, 1))
    packed = rnn.pack_padded_sequence(padded, lengths.tolist(), enforce_sorted=False)
    return Contender(
        "torch f32",
        lambda: module(packed)[0],
        lambda y: rnn.pad_packed_sequence(y, batch_first=True, total_length=steps)[0].numpy(),
    )
