"""Walks ONNX models: their nested graphs, and the values that are constant."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from raggedrnn import _extras
from raggedrnn._arrays import Array

with _extras.needs("onnx"):
    import onnx as onnx  # Others take it from here, with this message if it is missing.

STANDARD_DOMAINS = ("", "ai.onnx")
MOST_FOLDED_VALUES = 1 << 23
# These make their output of elements of their first input, or with Concat of all.
_COPYING = frozenset(
    "Cast CastLike Concat Expand Flatten Gather Identity Reshape Slice Split Squeeze Tile "  # noqa: SIM905
    "Transpose Unsqueeze".split()
)
_RANDOM = ("Bernoulli", "Dropout", "Multinomial", "Random")  # The starts of their names.


@contextmanager
def malformed_as(fault: str) -> Iterator[None]:
    """A field of a damaged model can hold anything, and so can fail in any way."""
    try:
        yield
    except (MemoryError, ValueError):
        raise
    except Exception as error:
        raise ValueError(f"{fault}: {error}") from None


def all_graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in all_nodes(graph.node):
        yield from subgraphs(node)


def subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        yield from [attribute.g] if attribute.HasField("g") else attribute.graphs


def all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for graph in subgraphs(node):
            yield from all_nodes(graph.node)


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}


def is_pure(node: onnx.NodeProto) -> bool:
    """Whether its outputs follow from its listed inputs alone."""
    is_standard = node.domain in STANDARD_DOMAINS and isinstance(node.op_type, str)
    return is_standard and not node.op_type.startswith(_RANDOM) and not list(subgraphs(node))


def distinct(labels: list[str], own_names: list[str]) -> list[str]:
    """A label that we made up gets another "#" for as long as some node is really called so."""
    taken = {label for label, own in zip(labels, own_names, strict=True) if label == own}
    result = []
    for label, own in zip(labels, own_names, strict=True):
        is_made_up = label != own
        while is_made_up and label in taken:
            label += "#"
        taken.add(label)
        result.append(label)
    return result


def opset_of(model: onnx.ModelProto) -> int:
    return max((e.version for e in model.opset_import if e.domain in STANDARD_DOMAINS), default=0)


def output_types(node: onnx.NodeProto, inputs: dict[str, Array], opset: int) -> dict[str, Any]:
    """By name, without running the node. A size that only running it would show is 0."""
    types = {
        name: onnx.helper.make_tensor_type_proto(
            onnx.helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
        )
        for name, x in inputs.items()
    }
    small = {k: onnx.numpy_helper.from_array(x, k) for k, x in inputs.items() if x.size <= 64}
    faults = (
        onnx.checker.ValidationError,
        onnx.shape_inference.InferenceError,
        onnx.defs.SchemaError,
    )
    try:
        schema = onnx.defs.get_schema(node.op_type, opset)
        inferred = onnx.shape_inference.infer_node_outputs(schema, node, types, small)
    except faults:
        return {}  # Whatever is wrong with the node shows when it runs.
    return {name: each.tensor_type for name, each in inferred.items()}


class Scope:
    """A graph, with the names that its nodes can see."""

    def __init__(
        self,
        model: onnx.ModelProto,
        graph: onnx.GraphProto,
        read: Callable[[onnx.TensorProto], Array],
        parent: Scope | None = None,
        *,
        use_defaults: bool,
    ) -> None:
        """With `use_defaults`, an initializer counts even if a caller may feed another value."""
        self.model, self.graph = model, graph
        self._read = read
        self._parent = parent
        self._use_defaults = use_defaults
        self._inputs = {value.name for value in graph.input}
        self._producers = {name: node for node in graph.node for name in node.output}
        # Before IR version 4 every initializer had to be listed as an input.
        fed = set() if use_defaults or model.ir_version < 4 else self._inputs
        self._initializers = {t.name: t for t in graph.initializer if t.name not in fed}
        self._constants = set(self._initializers)
        pending = list(filter(is_pure, graph.node))
        while pending:  # Once, and a second time to find no more, if the nodes are in order.
            left = []
            for node in pending:
                if all(self.is_constant(name) for name in node.input if name):
                    self._constants.update(node.output)
                else:
                    left.append(node)
            pending = left if len(left) < len(pending) else []

    def inner(self, graph: onnx.GraphProto) -> Scope:
        return Scope(self.model, graph, self._read, self, use_defaults=self._use_defaults)

    def walk(self) -> Iterator[tuple[onnx.NodeProto, Scope]]:
        """Every node of this graph and those within it, with its scope."""
        for node in self.graph.node:
            yield node, self
            for graph in subgraphs(node):
                yield from self.inner(graph).walk()

    def owner(self, name: str) -> Scope:
        """The scope that defines a name."""
        is_own = name in self._producers or name in self._inputs or name in self._initializers
        return self if is_own or not self._parent else self._parent.owner(name)

    def producer(self, name: str) -> onnx.NodeProto | None:
        return self.owner(name)._producers.get(name)

    def is_constant(self, name: str) -> bool:
        return name in self.owner(name)._constants

    def holds_constant(self, name: str) -> bool:
        """Whether this very graph stores that value."""
        node = self._producers.get(name)
        return name in self._initializers or (node is not None and node.op_type == "Constant")

    def constant(self, name: str) -> Array | None:
        """The value of that name, or None if it is known only at run time."""
        if not self.is_constant(name):
            return None
        values: dict[tuple[Scope, str], Array] = {}
        with malformed_as(f"{name} cannot be computed"):
            return self._value(name, values)

    def ancestors(self, name: str) -> Iterator[onnx.NodeProto]:
        """The nodes that a constant is computed by."""
        pending, seen = [(self, name)], set()
        while pending:
            scope, name = pending.pop()
            place = (scope.owner(name), name)
            if place not in seen and (node := scope.producer(name)) is not None:
                seen.add(place)
                yield node
                pending += [(place[0], each) for each in node.input if each]

    def fold(self, node: onnx.NodeProto, inputs: dict[str, Array]) -> list[Array]:
        """The outputs of a pure node."""
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            return [self._read(node.attribute[0].t)]
        self._check_size(node, inputs)
        from onnx.reference import ReferenceEvaluator  # Slow to import, and seldom needed.

        # The evaluator lacks the older versions of this operator, which mean the same.
        opset = max(opset_of(self.model), 19 if node.op_type == "DequantizeLinear" else 0)
        opsets = [onnx.helper.make_opsetid(node.domain, opset)]
        function = onnx.helper.make_function("", "fold", list(inputs), node.output, [node], opsets)
        with np.errstate(all="ignore"):
            return list(
                map(np.asarray, ReferenceEvaluator(function).run(None, inputs, attributes={}))
            )

    def _check_size(self, node: onnx.NodeProto, inputs: dict[str, Array]) -> None:
        """A few nodes could otherwise make a constant of any size out of a few bytes."""
        types = output_types(node, inputs, opset_of(self.model)).values()
        count = max((math.prod(d.dim_value for d in each.shape.dim) for each in types), default=0)
        if count > MOST_FOLDED_VALUES and count > self._stored_values:
            raise ValueError(
                f"the constant {node.output[0]} would have {count:,} values, and the limit is "
                f"{MOST_FOLDED_VALUES:,} or as many as the model stores"
            )

    @cached_property
    def _stored_values(self) -> int:
        tensors = [t for graph in all_graphs(self.model.graph) for t in graph.initializer]
        tensors += [a.t for node in all_nodes(self.model.graph.node) for a in node.attribute]
        return sum(math.prod(tensor.dims) for tensor in tensors)

    def _value(self, name: str, known: dict[tuple[Scope, str], Array]) -> Array:
        scope = self.owner(name)
        if (tensor := scope._initializers.get(name)) is not None:
            with malformed_as(f"the tensor {name} is malformed"):
                return self._read(tensor)
        if (scope, name) not in known:
            node = scope._producers[name]
            inputs = {each: scope._value(each, known) for each in node.input if each}
            outputs = zip(node.output, self.fold(node, inputs), strict=True)
            known.update({(scope, each): value for each, value in outputs})
        return known[scope, name]

    def is_replaceable(self, name: str) -> bool:
        """Whether the value comes from an initializer that a caller may feed another value for."""
        return any(
            source in scope._inputs and source in {t.name for t in scope.graph.initializer}
            for scope, source in self._sources(name)
        )

    def has_constant_part(self, name: str) -> bool:
        return any(scope._values_in(source) for scope, source in self._sources(name))

    def is_zero_or_fed(self, name: str, data: str) -> bool:
        """Whether each element of the value is provably zero, or copied from an input of the model
        other than those that `data` is copied from."""
        of_data = set(self._sources(data))
        for scope, source in self._sources(name):
            if values := scope._values_in(source):
                if any(value.any() for value in values):
                    return False
            elif scope._parent or source not in scope._inputs or (scope, source) in of_data:
                return False
        return True

    def _values_in(self, name: str) -> list[Array]:
        """What a value is filled with, even if its shape is not constant. Empty if unknown."""
        node = self._producers.get(name)
        if node is not None and node.op_type == "ConstantOfShape" and is_pure(node):
            return [onnx.numpy_helper.to_array(a.t) for a in node.attribute] or [np.zeros(1)]
        return [] if (value := self.constant(name)) is None else [value]

    def _sources(self, name: str) -> Iterator[tuple[Scope, str]]:
        """The values whose elements this one is made of, each with the scope that defines it."""
        pending, seen = [(self, name)], set()
        while pending:
            scope, name = pending.pop()
            if (scope, name) in seen:
                continue
            seen.add((scope, name))
            node = scope._producers.get(name)
            if node is not None and node.op_type in _COPYING and node.domain in STANDARD_DOMAINS:
                copied = node.input if node.op_type == "Concat" else node.input[:1]
                pending += [(scope, each) for each in copied]
            elif node or name in scope._inputs or name in scope._initializers or not scope._parent:
                yield scope, name
            else:
                pending.append((scope._parent, name))
