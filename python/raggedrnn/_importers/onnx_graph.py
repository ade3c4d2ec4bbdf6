"""Reads ONNX models: files, nested graphs and functions, and the values that are constant."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from raggedrnn import _extras
from raggedrnn._arrays import Array

with _extras.needs("onnx"):
    import onnx as onnx  # Others take it from here, with this message if it is missing.
    import onnx.inliner
    from google.protobuf.message import DecodeError

Source = str | os.PathLike[str] | onnx.ModelProto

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


def load(source: Source) -> onnx.ModelProto:
    """A model of our own to change, with its external data, and no GRU left inside a function."""
    model = onnx.ModelProto()
    if isinstance(source, onnx.ModelProto):
        model.CopyFrom(source)
    elif isinstance(source, str | os.PathLike):
        try:
            model = onnx.load(Path(source), format="protobuf")
        except (DecodeError, onnx.checker.ValidationError) as error:
            raise ValueError(f"{source}: not a valid ONNX file: {error}") from None
        # Protobuf accepts an empty file, and one that is cut between two fields.
        if not model.HasField("graph") or not model.opset_import:
            raise ValueError(f"{source}: not a valid ONNX file: it is empty or truncated")
    else:
        raise TypeError(f"source: expected a path or a ModelProto, got {type(source).__name__}")
    # A function's weights and attributes are those of each call, so it has to be expanded.
    if any(node.op_type == "GRU" for f in model.functions for node in all_nodes(f.node)):
        return _inline_functions(model)
    return model


def _inline_functions(model: onnx.ModelProto) -> onnx.ModelProto:
    """ONNX's inliner drops a function's default attributes and imports, so they are spelled out."""
    functions = {(f.domain, f.name, f.overload): f for f in model.functions}
    called: list[onnx.FunctionProto] = []

    def specialise(nodes: Iterable[onnx.NodeProto], given: dict[str, onnx.AttributeProto]) -> None:
        """Resolves references to `given`, and gives each call a resolved copy of its function."""
        for node in all_nodes(nodes):
            for i, attribute in reversed(list(enumerate(node.attribute))):
                if (name := attribute.name) and attribute.ref_attr_name in given:
                    attribute.CopyFrom(given[attribute.ref_attr_name])
                    attribute.name = name
                elif attribute.ref_attr_name:
                    del node.attribute[i]
            if function := functions.get((node.domain, node.op_type, node.overload)):
                called.append(body := copy.deepcopy(function))
                body.name = node.op_type = f"{function.name}.{len(called)}"
                specialise(body.node, {a.name: a for a in [*body.attribute_proto, *node.attribute]})

    with malformed_as("its functions cannot be expanded"):
        specialise(model.graph.node, {})
        imports = {entry.domain: entry for function in called for entry in function.opset_import}
        for domain in sorted(imports.keys() - {entry.domain for entry in model.opset_import}):
            model.opset_import.append(imports[domain])
        del model.functions[:]
        model.functions.extend(called)
        return onnx.inliner.inline_local_functions(model, convert_version=True)


@contextmanager
def malformed_as(fault: str) -> Iterator[None]:
    """A field of a damaged model can hold anything, and so can fail in any way."""
    try:
        yield
    except (MemoryError, ValueError):
        raise
    except Exception as error:
        raise ValueError(f"{fault}: {error}") from None


def files_of(path: Path) -> list[Path]:
    """The file of a model, and those that hold its external data."""
    model = onnx.load(path, format="protobuf", load_external_data=False)
    nodes = [node for owner in (model.graph, *model.functions) for node in all_nodes(owner.node)]
    tensors = [attribute.t for node in nodes for attribute in node.attribute]
    tensors += [tensor for each in all_graphs(model.graph) for tensor in each.initializer]
    names = {e.value for tensor in tensors for e in tensor.external_data if e.key == "location"}
    return [path, *(path.parent / name for name in names)]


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
