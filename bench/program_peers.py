"""Other runtimes on a streaming model, each on one thread and in its fastest way from Python.

A peer's `step` takes a frame, carries the states, and gives the output, which the next may spoil.
"""

import copy
import itertools
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from bench.paths import PROGRAM_PEERS
from bench.problem import Floats
from tests.python.support.whole_models import one_thread

Step = Callable[[Floats], Floats]
Model = Any  # A StreamingModel of the tests.

sys.path.append(str(PROGRAM_PEERS))


def bound_onnxruntime(model: Model) -> Step:
    """The published file, with every buffer bound. Two sets of states take turns."""
    session = onnxruntime.InferenceSession(model.path, one_thread())
    first = {name: np.array(x) for name, x in model.first_feed.items()}
    second = first | {name: first[name].copy() for name in model.states}
    (output,) = session.run([model.output], first)
    bindings = []
    for feed, fed in ((first, second), (second, first)):
        bindings.append(binding := session.io_binding())
        for name, x in feed.items():
            binding.bind_input(name, "cpu", 0, x.dtype, x.shape, x.ctypes.data)
        for name, y in {
            model.output: output,
            **{o: fed[i] for i, o in model.states.items()},
        }.items():
            binding.bind_output(name, "cpu", 0, y.dtype, y.shape, y.ctypes.data)
    turns = itertools.cycle(bindings)

    def step(frame: Floats, _alive: object = second) -> Floats:
        first[model.signal][...] = frame
        session.run_with_iobinding(next(turns))
        return output  # type: ignore[no-any-return]

    return step


def openvino(model: Model) -> Step:
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]  # It has the telemetry.
    import openvino as ov

    core = ov.Core()
    settings = {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    compiled = core.compile_model(core.read_model(_frozen(model)), "CPU", settings)
    requests = [compiled.create_infer_request() for _ in range(2)]
    signal = ov.Tensor(np.array(model.frames[0]))
    for request, other in (requests, requests[::-1]):
        request.set_tensor(model.signal, signal)
        for name, output in model.states.items():
            request.set_tensor(name, state := ov.Tensor(np.array(model.first_feed[name])))
            other.set_tensor(output, state)
    turns, data = (
        itertools.cycle((r, r.get_tensor(model.output).data) for r in requests),
        signal.data,
    )
    infer = ov._pyopenvino.InferRequest.infer  # Without the wrapper that makes a dict of results.

    def step(frame: Floats) -> Floats:
        data[...] = frame
        request, output = next(turns)
        infer(request, {}, True, False)
        return output  # type: ignore[no-any-return]

    return step


@contextmanager
def _mnn_file(model: Model, *flags: str) -> Iterator[str]:
    """Only MNN's native modules are used: its converter's Python calls pip and a server."""
    import _tools

    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "model.onnx"), Path(folder, "model.mnn")
        source.write_bytes(_frozen(model))
        _tools.mnnconvert(
            ["", "-f", "ONNX", "--modelFile", str(source), "--MNNModel", str(target), *flags]
        )
        yield str(target)


def mnn_module(model: Model, *, is_static: bool) -> Step:
    """It also runs the loops that MNN makes of longer recurrences."""
    import _mnncengine as engine

    expr, inputs = engine._expr, [model.signal, *model.states]
    modes = (
        expr.Backend.CPU,
        expr.MemoryMode.Normal,
        expr.PowerMode.Normal,
        expr.PrecisionMode.High,
    )
    with _mnn_file(model) as path:
        names = inputs, [model.output, *model.states.values()]
        module = engine._nn.load_module_from_file(
            None, *names, path, False, not is_static, False, *modes, 1
        )
    values = [expr.const(x, x.shape, expr.NCHW) for x in map(model.first_feed.get, inputs)]

    def step(frame: Floats) -> Floats:
        values[0] = expr.const(frame, frame.shape, expr.NCHW)
        values[:] = module.forward(values)
        return values[0].read()  # type: ignore[no-any-return]

    return step


def mnn_session(model: Model, *flags: str) -> Step:
    import _mnncengine as engine

    with _mnn_file(model, *flags) as path:
        interpreter = engine.Interpreter(path)
    session = interpreter.createSession({"numThread": 1, "precision": "high"})

    def host(x: Floats) -> Any:
        return engine.Tensor(
            x.shape, engine.Halide_Type_Float, x, engine.Tensor_DimensionType_Caffe
        )

    signal = interpreter.getSessionInput(session, model.signal)
    result = interpreter.getSessionOutput(session, model.output)
    frame_in, frame_out = host(np.array(model.frames[0])), host(np.zeros(result.getShape(), "f"))
    states = [
        (
            interpreter.getSessionInput(session, i),
            interpreter.getSessionOutput(session, o),
            host(np.array(model.first_feed[i])),
        )
        for i, o in model.states.items()
    ]
    data, output = frame_in.getNumpyData(), frame_out.getNumpyData()

    def step(frame: Floats) -> Floats:
        data[...] = frame
        signal.copyFrom(frame_in)
        for before, _, kept in states:
            before.copyFrom(kept)
        interpreter.runSession(session)
        for _, after, kept in states:
            after.copyToHostTensor(kept)
        result.copyToHostTensor(frame_out)
        return output  # type: ignore[no-any-return]

    return step


# Each peer's variants. The fastest that is right counts.
PEERS: dict[str, list[Callable[[Model], Step]]] = {
    "ONNX Runtime": [bound_onnxruntime],
    "OpenVINO": [openvino],
    "MNN": [
        mnn_session,
        lambda model: mnn_session(model, "--useOriginRNNImpl"),
        partial(mnn_module, is_static=True),
        partial(mnn_module, is_static=False),
    ],
}


def _frozen(model: Model) -> bytes:
    """With its shapes and integers fixed, its `If`s taken, and its constants folded."""
    proto, feed = onnx.load(model.path), dict(model.first_feed)
    graph = proto.graph
    while place := next(((i, n) for i, n in enumerate(graph.node) if n.op_type == "If"), None):
        index, node = place
        probe = copy.deepcopy(proto)
        probe.graph.output.add(name=node.input[0])
        session = onnxruntime.InferenceSession(probe.SerializeToString(), one_thread())
        wanted = "then_branch" if session.run([node.input[0]], feed)[0].item() else "else_branch"
        branch = next(each.g for each in node.attribute if each.name == wanted)
        pairs = zip(branch.output, node.output, strict=True)
        ends = [onnx.helper.make_node("Identity", [value.name], [name]) for value, name in pairs]
        nodes = copy.deepcopy([*graph.node[:index], *branch.node, *ends, *graph.node[index + 1 :]])
        graph.initializer.extend(branch.initializer)
        del graph.node[:]
        graph.node.extend(nodes)
    for field in (graph.input, graph.value_info):
        del field[:]
    for name, x in feed.items():
        if x.dtype == np.float32:
            graph.input.append(onnx.helper.make_tensor_value_info(name, 1, x.shape))
        else:
            graph.initializer.append(onnx.numpy_helper.from_array(x, name))
    with tempfile.TemporaryDirectory() as folder:
        options = one_thread()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(path := Path(folder, "folded.onnx"))
        onnxruntime.InferenceSession(proto.SerializeToString(), options)
        return path.read_bytes()
