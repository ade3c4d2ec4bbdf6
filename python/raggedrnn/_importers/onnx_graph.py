"""Walks ONNX models: their nested graphs, and the values that are constant."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from raggedrnn import _extras
from raggedrnn._arrays import Array

with _extras.needs("onnx"):
    import onnx as onnx  # Others take it from here, with this message if it is missing.

STANDARD_DOMAINS = ("", "ai.onnx")
# Exporters leave these between a weight and its node when they do not fold constants.
_REARRANGING = frozenset(
    [
        "Cast",
        "Concat",
        "Constant",
        "Gather",
        "Identity",
        "Reshape",
        "Slice",
        "Split",
        "Squeeze",
        "Transpose",
        "Unsqueeze",
    ]
)
# These make their output of elements of their first input, or with Concat of all.
_COPYING = _REARRANGING - {"Constant"} | {"CastLike", "Expand", "Flatten", "Tile"}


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


def only_rearranges(node: onnx.NodeProto) -> bool:
    return node.op_type in _REARRANGING and node.domain in STANDARD_DOMAINS


class Scope:
    """A graph, with the names that its nodes can see."""

    def __init__(
        self,
        model: onnx.ModelProto,
        graph: onnx.GraphProto,
        parent: Scope | None = None,
        *,
        use_defaults: bool,
    ) -> None:
        """With `use_defaults`, an initializer counts even if a caller may feed another value."""
        self.graph = graph
        self._model = model
        self._parent = parent
        self._use_defaults = use_defaults
        self._inputs = {value.name for value in graph.input}
        self._producers = {name: node for node in graph.node for name in node.output}
        # Before IR version 4 every initializer had to be listed as an input.
        fed = set() if use_defaults or model.ir_version < 4 else self._inputs
        self._initializers = {t.name: t for t in graph.initializer if t.name not in fed}

    def walk(self) -> Iterator[tuple[onnx.NodeProto, Scope]]:
        """Every node of this graph and those within it, with its scope."""
        for node in self.graph.node:
            yield node, self
            for graph in subgraphs(node):
                yield from Scope(self._model, graph, self, use_defaults=self._use_defaults).walk()

    def constant(self, name: str) -> Array | None:
        """The value of that name, or None if it is known only at run time."""
        if (tensor := self._initializers.get(name)) is not None:
            if onnx.external_data_helper.uses_external_data(tensor):
                raise ValueError(
                    f"the external data of {name} is not loaded: give the model's path"
                )
            with malformed_as(f"the tensor {name} is malformed"):
                return onnx.numpy_helper.to_array(tensor)
        if (node := self._producers.get(name)) is not None:
            with malformed_as(f"the node that makes {name} is malformed"):
                return self._evaluate(node, name) if only_rearranges(node) else None
        return self._parent.constant(name) if self._parent and name not in self._inputs else None

    def holds_constant(self, name: str) -> bool:
        """Whether this very graph stores that value."""
        node = self._producers.get(name)
        return name in self._initializers or (node is not None and node.op_type == "Constant")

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
        if node is not None and node.op_type == "ConstantOfShape":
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

    def _evaluate(self, node: onnx.NodeProto, output: str) -> Array | None:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            return onnx.numpy_helper.to_array(node.attribute[0].t)
        inputs = {name: self.constant(name) for name in node.input if name}
        if any(value is None for value in inputs.values()):
            return None
        from onnx.reference import ReferenceEvaluator  # Slow to import, and seldom needed.

        function = onnx.helper.make_function(
            "", "fold", list(inputs), [output], [node], list(self._model.opset_import)
        )
        (value,) = ReferenceEvaluator(function).run(None, inputs, attributes={})
        return np.asarray(value)
