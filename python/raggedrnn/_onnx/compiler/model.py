"""From a whole model to the blueprint of a program, or else to one clear refusal."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from raggedrnn import _core
from raggedrnn._arrays import F32
from raggedrnn._blueprint import FORGETS, Blueprint, Port, not_among
from raggedrnn._framing import HISTORY, NEXT_HISTORY, Framing
from raggedrnn._graph import BOOL, Value, check_size
from raggedrnn._onnx.compiler.framed import framed_inputs, framed_outputs, signal_of
from raggedrnn._onnx.compiler.ports import Declared, paired, suggested
from raggedrnn._onnx.compiler.translation import Translation, Unknown
from raggedrnn._onnx.file import Loaded, without_functions
from raggedrnn._onnx.graph import all_nodes, onnx, opset_of
from raggedrnn._onnx.loops import replace_loops
from raggedrnn._onnx.nodes import check_domain, make_standard, recurrent_nodes
from raggedrnn._onnx.quantized import is_quantized_lstm

MOST_NODES = 20_000
_OLDEST_OPSET = 7
_WITH_SESSION = "it with raggedrnn.onnx.session instead."


class NeedsExampleError(ValueError):
    """All that can be checked without the inputs' shapes or values is in order."""

    def __init__(self, inputs: list[Declared]) -> None:
        self.inputs = inputs
        causes = [f"the {'value' if each.is_fixed else 'shape'} of {each.name}" for each in inputs]
        super().__init__(
            f"example: a program is for one frame, and the model leaves open {', '.join(causes)}. "
            f"Pass example={{{', '.join(each.to_pass() for each in inputs)}}}, with a frame's own "
            "sizes and values"
        )

    def __reduce__(self) -> Any:
        return ValueError, self.args


class StateError(ValueError):
    """The model compiles, but not with these states."""


@contextmanager
def within_limits() -> Iterator[None]:
    try:
        yield
    except _core.LimitError as error:
        raise ValueError(
            f"this model is too large to compile: {error}. Run {_WITH_SESSION}"
        ) from None


def declared_inputs(graph: onnx.GraphProto, named: Any = ()) -> list[Declared]:
    """An input that has a default is a constant, unless it is named."""
    defaults = {tensor.name for tensor in graph.initializer}.difference(named)
    return [Declared.of(value) for value in graph.input if value.name not in defaults]


def check_example(graph: onnx.GraphProto, example: Any) -> None:
    if not isinstance(example, Mapping):
        raise TypeError(f"example: expected a dict of arrays by name, got {type(example).__name__}")
    inputs = {value.name: Declared.of(value) for value in graph.input}
    for name, value in example.items():
        if name not in inputs:
            known = [each.name for each in declared_inputs(graph)]
            raise ValueError(f"example: {not_among(name, 'input', known)}")
        inputs[name].checked(value)


@within_limits()
def blueprint_of(
    loaded: Loaded,
    example: Any,
    state: Any,
    framing: Framing | None = None,
    precision: str | None = "f32",
) -> Blueprint:
    """Only if `precision` is None do quantized nodes get one of their own."""
    check_example(loaded.model.graph, example)
    graph = loaded.model.graph
    output_names = [value.name for value in graph.output]
    states = paired(state, [value.name for value in graph.input], output_names)
    inputs = declared_inputs(graph, {*example, *states})

    loaded = _flattened(loaded)
    _dequantize(loaded, keeps_int8=precision is None)
    translation = Translation(loaded, {loop.name: loop.reason for loop in replace_loops(loaded)})
    signal = signal_of(graph, inputs, states) if framing else None
    value_of = partial(_value_of, example=example, translation=translation)
    if (
        framing
        and signal
        and signal.dtype == F32
        and (shape := signal.shape_with(example)) is not None
    ):
        values, fed = framed_inputs(framing, inputs, signal, shape, translation, value_of)
    else:  # With a framing, one of the refusals below follows.
        values = fed = {each.name: value_of(each) for each in inputs}
    results = dict(zip(output_names, translation.outputs_of(loaded.model.graph, fed), strict=True))
    for name, value in results.items():
        if isinstance(value, list) or getattr(value, "dtype", F32) not in (F32, BOOL):
            kind = "a sequence" if isinstance(value, list) else value.dtype
            translation.refusals[f"it is {kind}, not float32"].append(f"the output {name!r}")
    if refusals := translation.refusals:
        causes = "; ".join(f"{', '.join(names)} ({reason})" for reason, names in refusals.items())
        doubt = (
            "Unless the example's shapes are at fault, run"
            if example and "not supported" not in causes
            else "Run"
        )
        raise ValueError(
            f"this model cannot be compiled, because of {causes}. {doubt} {_WITH_SESSION}"
        )
    if lacking := [each for each in inputs if isinstance(fed[each.name], Unknown)]:
        raise NeedsExampleError(lacking)
    is_carried = bool(states)
    if framing:
        translation.begin("framing the output")
        results = framed_outputs(framing, values, results, states)
        states, output_names = states | {HISTORY: NEXT_HISTORY}, list(results)

    fixed = {each.name: values[each.name] for each in inputs if each.is_fixed}
    for name, value in results.items():
        translation.graph.add_output(name, value)
    varying = [name for name in values if name not in fixed]
    for before, after in states.items():
        _check_state(before, values[before], after, results[after])
        translation.graph.native.add_state(varying.index(before), list(results).index(after))
    likely = {} if states else suggested(*map(_as_declared, (values, results)))
    return Blueprint(
        translation.graph.native,
        [_port_of(name, value) for name, value in values.items()],
        [_port_of(name, results[name]) for name in output_names],
        fixed,
        states,
        translation.origins,
        likely,
        "" if is_carried else _warning(likely, translation.graph.is_recurrent),
    )


def _as_declared(values: Mapping[str, Any]) -> list[Declared]:
    return [Declared(name, value.dtype, value.shape) for name, value in values.items()]


def _flattened(loaded: Loaded) -> Loaded:
    def check_nodes(model: onnx.ModelProto) -> None:
        if (count := sum(1 for _ in all_nodes(model.graph.node))) > MOST_NODES:
            raise _core.LimitError(
                f"the model has {count:,} nodes, and the limit is {MOST_NODES:,}"
            )

    check_nodes(loaded.model)
    check_domain(loaded.model)
    opset, newest = opset_of(loaded.model), onnx.defs.onnx_opset_version()
    if 0 < opset < _OLDEST_OPSET or opset > newest:
        cure = "upgrade the onnx package" if opset > newest else "use onnx.version_converter"
        raise ValueError(
            f"the model has opset {opset}, and programs take {_OLDEST_OPSET} to {newest}: {cure}"
        )
    check_nodes((loaded := without_functions(loaded)).model)
    return loaded


def _dequantize(loaded: Loaded, *, keeps_int8: bool) -> None:
    if not any(map(is_quantized_lstm, all_nodes(loaded.model.graph.node))):
        return
    nodes = [each for each in recurrent_nodes(loaded, use_defaults=True) if each.is_quantized]
    for each in nodes:
        if reason := each.reason_to_leave():
            raise ValueError(f"this model cannot be compiled, because of {each.name!r} ({reason})")
    make_standard(loaded.model, nodes)
    for each in nodes if keeps_int8 else []:
        each.node.attribute.append(onnx.helper.make_attribute("precision", "int8"))


def _value_of(declared: Declared, example: Mapping[str, Any], translation: Translation) -> Value:
    name = declared.name
    if not declared.is_fixed and (declared.dtype is None or declared.dtype != F32):
        kind = "no tensor" if declared.dtype is None else declared.dtype
        translation.refusals[f"it is {kind}, not float32"].append(f"the input {name!r}")
        return Unknown.COMPUTED
    if name not in example and declared.is_open:
        return Unknown.CONSTANT if declared.is_fixed else Unknown.COMPUTED
    if declared.is_fixed:
        return declared.checked(example[name])
    shape: Any = declared.shape_with(example)
    check_size(*shape)
    value = translation.graph.add_input(name, shape)
    return value if value.size else np.zeros(shape, F32)


def _check_state(before: str, value: Value, after: str, result: Value) -> None:
    for name, each in [(before, value), (after, result)]:
        if each.dtype != F32:
            raise StateError(f"state: {name} is {each.dtype}, and a state must be float32")
    if value.shape != result.shape:
        raise StateError(
            f"state: {before} has the shape {list(value.shape)}, but {after}, which is to feed it, "
            f"has {list(result.shape)}"
        )


def _port_of(name: str, value: Value) -> Port:
    kind = "float" if value.dtype == F32 else value.dtype
    return Port(name, list(value.shape), f"tensor({kind})")


def _warning(likely: dict[str, str], is_recurrent: bool) -> str:
    if likely:
        return f"{FORGETS}: compile it with state={likely}, if those are its states"
    cure = (
        "export the model with its recurrent states as inputs and outputs, and name them in state"
    )
    return f"{FORGETS}: {cure}" if is_recurrent else ""
