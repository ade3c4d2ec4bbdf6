"""Goes through a model's nodes, folds those that are constant, and adds the others to a graph."""

import enum
import heapq
import math
from collections import ChainMap, defaultdict
from collections.abc import Iterator, MutableMapping
from typing import Any

import numpy as np

from raggedrnn import _core
from raggedrnn._graph import Computed, Graph, Value, check_size
from raggedrnn._onnx.compiler.operators import Node, Operator
from raggedrnn._onnx.compiler.table import OPERATORS
from raggedrnn._onnx.file import Loaded
from raggedrnn._onnx.graph import (
    STANDARD_DOMAINS,
    all_graphs,
    attributes_of,
    is_pure,
    malformed_as,
    onnx,
    opset_of,
    output_types,
    subgraphs,
)
from raggedrnn._onnx.nodes import DOMAIN

Values = MutableMapping[str, Value]


class Unknown(enum.Enum):
    """A value that follows from a refused node or an open shape. The nodes that read it can still
    be checked by their types and attributes, so that one message names them all."""

    CONSTANT = enum.auto()
    COMPUTED = enum.auto()


class Translation:
    def __init__(self, loaded: Loaded, left_loops: dict[str, str]) -> None:
        self.graph = Graph()
        self.origins: list[str] = []
        self.refusals: dict[str, list[str]] = defaultdict(list)  # Nodes by reason.
        self._loaded, self._left_loops = loaded, left_loops
        self._scope = loaded.scope(use_defaults=True)
        self._opset = opset_of(loaded.model)
        self._values_made = 0

    def begin(self, origin: str) -> None:
        """Names what the next operations are made from."""
        self.graph.origin = len(self.origins)
        self.origins.append(origin)

    def outputs_of(self, graph: onnx.GraphProto, given: Values) -> list[Value]:
        if graph.sparse_initializer:
            raise ValueError("the model has sparse initializers, which are not supported")
        own = {value.name for value in graph.input} & given.keys()
        values = ChainMap[str, Value]({}, given)
        nodes = list(_in_order(graph))
        needed = {name for _, names in nodes for name in names} | {v.name for v in graph.output}
        stored = [t for t in graph.initializer if t.name in needed and t.name not in own]
        check_size(sum(math.prod(tensor.dims) for tensor in stored))
        for tensor in stored:
            with malformed_as(f"the tensor {tensor.name} is malformed"):
                values[tensor.name] = self._loaded.read(tensor)
        for node, _ in nodes:
            inputs = [_look_up(values, name) if name else None for name in node.input]
            outputs = self._outputs_or_stand_ins(node, inputs, values, needed)
            values.update(zip(node.output, outputs, strict=False))
        return [_look_up(values, value.name) for value in graph.output]

    def _outputs_or_stand_ins(
        self, node: onnx.NodeProto, inputs: list[Value], values: Values, needed: set[str]
    ) -> list[Value]:
        self.begin(label := f"{node.op_type} {node.name or node.output[0]!r}")
        try:
            with malformed_as("it is malformed"), np.errstate(all="ignore"):
                outputs = self._outputs(node, inputs, values)
            if missing := needed.intersection(filter(None, node.output[len(outputs) :])):
                raise ValueError(f"its output {min(missing)} is not supported")
        except _core.LimitError:
            raise
        except (ValueError, TypeError) as error:
            self.refusals[str(error)].append(label)
            return self._stand_ins(node, inputs)
        self._values_made += sum(getattr(output, "size", 0) for output in outputs)
        check_size(self._values_made)
        return list(map(_plain, outputs))

    def _outputs(self, node: onnx.NodeProto, inputs: list[Value], values: Values) -> list[Value]:
        is_known = node.domain in STANDARD_DOMAINS or node.domain == DOMAIN
        if not is_known:
            raise ValueError(f"the domain {node.domain} is not supported")
        if node.op_type == "If":
            return self._branch(node, inputs[0], values)
        operator = OPERATORS.get(node.op_type)
        is_constant = not any(map(_varies, inputs))
        is_unknown = any(isinstance(each, Unknown) for each in inputs)
        if is_constant and is_pure(node) and not (operator and operator.folds):
            if is_unknown:
                return [Unknown.CONSTANT] * len(node.output)
            return self._scope.fold(
                node, {n: x for n, x in zip(node.input, inputs, strict=True) if n}
            )
        if operator is None:
            raise ValueError(
                self._left_loops.get(node.name, "the operator is not supported")
                if node.op_type == "Loop"
                else "the operator is not supported"
            )
        attributes = _checked_attributes(node, operator, inputs)
        if is_unknown:
            of_shapes = node.op_type in ("Shape", "Size", "SequenceLength")
            is_constant |= of_shapes or (node.op_type == "CastLike" and not _varies(inputs[0]))
            return [Unknown.CONSTANT if is_constant else Unknown.COMPUTED] * len(node.output)
        if "node" in operator.parameters:
            attributes["node"] = Node(node, self._opset, self.graph)
        results = operator.function(*inputs, **attributes)
        return list(results) if isinstance(results, tuple) else [results]

    def _branch(self, node: onnx.NodeProto, condition: Value, values: Values) -> list[Value]:
        branches = attributes_of(node)
        if not isinstance(condition, Unknown | Computed):
            taken = branches["then_branch" if condition.item() else "else_branch"]
            return self.outputs_of(taken, values)
        if condition is Unknown.CONSTANT:  # What is wrong with a branch may never matter.
            refusals, self.refusals = self.refusals, defaultdict(list)
            outputs = [self.outputs_of(branch, values) for branch in subgraphs(node)]
            self.refusals = refusals
            varies = (any(map(_varies, pair)) for pair in zip(*outputs, strict=True))
            return [Unknown.COMPUTED if each else Unknown.CONSTANT for each in varies]
        for branch in subgraphs(node):
            self.outputs_of(branch, values)
        raise ValueError("its condition changes from frame to frame")

    def _stand_ins(self, node: onnx.NodeProto, inputs: list[Value]) -> list[Value]:
        """For a refused node's outputs: new inputs, where ONNX can tell their shapes."""
        unknown = (
            Unknown.COMPUTED if any(map(_varies, inputs)) or not is_pure(node) else Unknown.CONSTANT
        )
        outputs: list[Value] = [unknown] * len(node.output)
        if is_pure(node) and not any(isinstance(each, Unknown | list) for each in inputs):
            arrays = {
                name: np.broadcast_to(np.ones((), x.dtype), x.shape)
                if isinstance(x, Computed)
                else x
                for name, x in zip(node.input, inputs, strict=True)
                if name
            }
            for name, known in output_types(node, arrays, self._opset).items():
                shape = [d.dim_value for d in known.shape.dim]
                if known.elem_type == onnx.TensorProto.FLOAT and shape and all(shape):
                    outputs[list(node.output).index(name)] = self.graph.add_input(name, shape)
        return outputs


def _look_up(values: Values, name: str) -> Value:
    if name not in values:
        raise ValueError(f"the model is malformed: nothing makes the value {name!r}")
    return values[name]


def _varies(value: Value) -> bool:
    if isinstance(value, list):
        return any(map(_varies, value))
    return isinstance(value, Computed) or value is Unknown.COMPUTED


def _plain(value: Value) -> Value:
    """NumPy gives numbers for arrays without axes. An empty array cannot change."""
    if isinstance(value, Computed):
        return value if value.size else np.zeros(value.shape, value.dtype)
    return value if isinstance(value, Unknown | list) else np.asarray(value)


def _checked_attributes(
    node: onnx.NodeProto, operator: Operator, inputs: list[Value]
) -> dict[str, Any]:
    attributes = attributes_of(node)
    for name, given in attributes.items():
        if name not in operator.parameters or name == "node":
            raise ValueError(f"its attribute {name} is not supported")
        attributes[name] = value = given.decode() if isinstance(given, bytes) else given
        if name in operator.choices and value not in operator.choices[name]:
            raise ValueError(f"its {name} {value!r} is not supported")
    for i, value in enumerate(inputs):
        if _varies(value) and i not in operator.computed:
            raise ValueError(f"its input {node.input[i]} changes from frame to frame")
    return attributes


def _read_by(node: onnx.NodeProto) -> set[str]:
    """Its inputs, and all that its inner graphs name."""
    names = set(node.input)
    for graph in (each for inner in subgraphs(node) for each in all_graphs(inner)):
        names.update(*(each.input for each in graph.node), (value.name for value in graph.output))
    return names - {""}


def _in_order(graph: onnx.GraphProto) -> Iterator[tuple[onnx.NodeProto, set[str]]]:
    """The nodes that the outputs need, with what each reads. A valid order is kept."""
    nodes = list(graph.node)
    makers = {name: i for i, node in enumerate(nodes) for name in node.output}
    reads: dict[int, set[str]] = {}
    readers, waiting = defaultdict(list), {}
    pending = [makers[value.name] for value in graph.output if value.name in makers]
    while pending:
        if (i := pending.pop()) not in reads:
            reads[i] = _read_by(nodes[i])
            earlier = {makers[name] for name in reads[i] if name in makers}
            if nodes[i].op_type in ("If", "Loop", "Scan"):  # An inner name may be an outer one too.
                earlier = {
                    j for j in earlier if j < i or set(nodes[j].output) & set(nodes[i].input)
                }
            waiting[i] = len(earlier)
            pending += earlier
            for j in earlier:
                readers[j].append(i)
    ready = sorted(i for i, count in waiting.items() if not count)
    while ready:
        yield nodes[i := heapq.heappop(ready)], reads[i]
        for j in readers[i]:
            waiting[j] -= 1
            if not waiting[j]:
                heapq.heappush(ready, j)
    if any(waiting.values()):
        raise ValueError("the model is malformed: its nodes depend on each other in a circle")
