"""The same layers and batch in ONNX Runtime and PyTorch, where those are there to run it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from raggedrnn import _layouts
from raggedrnn._arrays import Array
from raggedrnn._cell import GruCell, Layer, cells_of


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[[], Any]  # The timed call.
    output: Callable[[Any], Array] = np.asarray  # Its result in the form that errors are taken in.


def peers(layers: list[Layer], x: Array, lengths: Array, threads: int) -> list[Contender]:
    """x is padded, [N, S, C], and so are the outputs. Each peer gets it in its own best form."""
    found = []
    cells = [cell for layer in layers for cell in cells_of(layer)]
    has_projection = getattr(cells[0], "projection", None) is not None
    if find_spec("onnx") and find_spec("onnxruntime") and not has_projection:
        found.append(_onnxruntime(layers, x, lengths, threads))
    is_torch_form = all(map(_is_torch_form, cells))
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


def _is_torch_form(cell: Any) -> bool:
    usual = {"reset": "after", "gate_activation": "sigmoid", "clip": None}
    return (
        all(getattr(cell, name, value) == value for name, value in usual.items())
        and getattr(cell, "peepholes", None) is None
        and cell.activation in (("tanh", "relu") if cell._KIND == "RNN" else ("tanh",))
    )


def _arrays_of(cell: Any, places: Sequence[int]) -> list[Array]:
    """Both matrices and both biases, with their gates in another framework's places."""
    zeros = np.zeros(cell.input_weights.shape[1], np.float32)
    biases = [zeros if b is None else b for b in (cell.bias, getattr(cell, "recurrent_bias", None))]
    arrays = [cell.input_weights, cell.recurrent_weights, *biases]
    return [_layouts.to_theirs(array, places) for array in arrays]


def _onnx_attributes(cells: list[Any]) -> dict[str, Any]:
    functions: list[tuple[Any, ...]] = []  # Each is a name, and perhaps its alpha and beta.
    for cell in cells:
        if gates := getattr(cell, "gate_activation", None):
            functions.append(
                ("Sigmoid",) if gates == "sigmoid" else ("HardSigmoid", gates.slope, 0.5)
            )
        function = (
            ("Affine", 1.0, 0.0) if cell.activation == "linear" else (cell.activation.title(),)
        )
        functions += [function] * (2 if cell._KIND == "LSTM" else 1)
    attributes = {
        "hidden_size": len(cells[0].recurrent_weights),
        "activations": [function[0] for function in functions],
        "activation_alpha": [function[1] for function in functions if function[1:]],
        "activation_beta": [function[2] for function in functions if function[1:]],
        "clip": getattr(cells[0], "clip", None),
        "linear_before_reset": int(isinstance(cells[0], GruCell) and cells[0].reset == "after"),
    }
    return {name: value for name, value in attributes.items() if value}


def _onnxruntime(layers: list[Layer], x: Array, lengths: Array, threads: int) -> Contender:
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    nodes = []
    constants: dict[str, Array] = {"shape": np.array([0, 0, -1])}
    for k, layer in enumerate(layers):
        cells = cells_of(layer)
        w, r, *biases = zip(*(_arrays_of(c, _layouts.ONNX[type(c)]) for c in cells), strict=True)
        constants |= {f"W{k}": np.stack(w), f"R{k}": np.stack(r), f"B{k}": np.hstack(biases)}
        inputs = [f"x{k}", f"W{k}", f"R{k}", f"B{k}", "lengths"]
        if getattr(cells[0], "peepholes", None) is not None:
            peepholes = [_layouts.to_theirs(c.peepholes, _layouts.ONNX_PEEPHOLES) for c in cells]
            constants[f"P{k}"] = np.stack(peepholes)
            inputs += ["", "", f"P{k}"]
        if k > 0:
            nodes.append(helper.make_node("Transpose", [f"y{k - 1}"], [f"t{k}"], perm=[0, 2, 1, 3]))
            nodes.append(helper.make_node("Reshape", [f"t{k}", "shape"], [f"x{k}"]))
        one_way = "forward" if layer.forward else "reverse"
        direction = "bidirectional" if len(cells) == 2 else one_way
        attributes = _onnx_attributes(cells) | {"direction": direction}
        nodes.append(helper.make_node(cells[0]._KIND, inputs, [f"y{k}"], **attributes))
    graph = helper.make_graph(
        nodes,
        "layers",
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
    places = _layouts.TORCH[type(first[0])]
    outputs, columns = first[0].recurrent_weights.shape
    options: dict[str, Any] = {"bidirectional": len(first) == 2}
    if first[0]._KIND == "RNN":
        options["nonlinearity"] = first[0].activation
    if getattr(first[0], "projection", None) is not None:
        options["proj_size"] = outputs
    kind = getattr(torch.nn, first[0]._KIND)
    module = kind(x.shape[2], columns // len(places), len(layers), **options)
    arrays = []
    for cell in (cell for layer in layers for cell in cells_of(layer)):
        arrays += _arrays_of(cell, places) + ([cell.projection.T] if "proj_size" in options else [])
    for parameter, array in zip(module.requires_grad_(False).parameters(), arrays, strict=True):
        parameter.copy_(torch.tensor(array))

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
