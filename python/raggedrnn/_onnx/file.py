"""Loads ONNX models, with their functions expanded."""

from __future__ import annotations

import copy
import functools
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from raggedrnn import _extras, _formats
from raggedrnn._arrays import Array
from raggedrnn._onnx.data import embed, extent_of, external_tensors, resolve_all
from raggedrnn._onnx.graph import Scope, all_nodes, malformed_as

with _extras.needs("onnx"):
    import onnx
    import onnx.inliner
    from google.protobuf.message import DecodeError

Source = str | os.PathLike[str] | bytes | onnx.ModelProto

# Shapes and axes are no larger, and shape inference cannot read them from another file.
SMALL_BYTES = 1024
# Functions that each call the next twice would otherwise double with every few bytes.
_MOST_INLINED_NODES = 100_000


@dataclass(frozen=True)
class Loaded:
    """A model of our own to change, with no recurrent node in a function."""

    model: onnx.ModelProto
    path: Path | None  # Where its external data is looked for.

    def scope(self, *, use_defaults: bool) -> Scope:
        return Scope(self.model, self.model.graph, self.read, use_defaults=use_defaults)

    def read(self, tensor: onnx.TensorProto) -> Array:
        if onnx.external_data_helper.uses_external_data(tensor):
            embed(tensor := copy.deepcopy(tensor), self.path)
        return onnx.numpy_helper.to_array(tensor)


def load(source: Source) -> Loaded:
    path = None
    if isinstance(source, onnx.ModelProto):
        model = copy.deepcopy(source)
    elif isinstance(source, bytes | bytearray | memoryview):
        _check_size(memoryview(source).nbytes, "source")
        model = _parse(bytes(source), "source")
    elif isinstance(source, str | os.PathLike):
        path = Path(source)
        _formats.refuse_others(path, ".onnx")
        model = _read(path)
        for tensor in external_tensors(model):
            if extent_of(tensor, path).length <= SMALL_BYTES:
                embed(tensor, path)
    else:
        raise TypeError(
            f"source: expected a path, bytes or a ModelProto, got {type(source).__name__}"
        )
    # A function's weights and attributes are those of each call, so it has to be expanded.
    in_functions = {node.op_type for f in model.functions for node in all_nodes(f.node)}
    if in_functions & {"GRU", "LSTM", "RNN", "DynamicQuantizeLSTM", "Loop"}:
        model = _inline_functions(model)
    return Loaded(model, path)


def without_functions(loaded: Loaded) -> Loaded:
    return (
        Loaded(_inline_functions(loaded.model), loaded.path) if loaded.model.functions else loaded
    )


def files_of(source: Source) -> list[Path]:
    """The file of a model, and those that hold its external data."""
    if not isinstance(source, str | os.PathLike):
        return []
    path = Path(source)
    tensors = external_tensors(_read(path))
    return [path, *{extent_of(tensor, path).file for tensor in tensors}]


def serialized(loaded: Loaded, runtime: tuple[int, ...]) -> tuple[bytes, Path | None]:
    """For that version of ONNX Runtime, with the folder of any external data."""
    folder = None
    if loaded.path and external_tensors(loaded.model):
        # Older runtimes cannot be told the folder, and newer ones refuse absolute paths.
        folder = resolve_all(loaded.model, loaded.path, absolute=runtime < (1, 21))
    return loaded.model.SerializeToString(), folder


def _check_size(size: int, name: str) -> None:
    if size > onnx.checker.MAXIMUM_PROTOBUF:
        raise ValueError(
            f"{name}: it has {size:,} bytes, and the limit of an ONNX file is 2 GB: export the "
            "model with its weights as external data"
        )


def _read(path: Path) -> onnx.ModelProto:
    _check_size(path.stat().st_size, str(path))
    return _parse(path.read_bytes(), str(path))


def _parse(data: bytes, name: str) -> onnx.ModelProto:
    try:
        model = onnx.load_model_from_string(data)
        # Protobuf accepts an empty file, and one that is cut between two fields.
        if model.HasField("graph") and model.opset_import:
            return model
        fault = "it is empty or truncated"
    except DecodeError as error:
        fault = str(error)
    if other := _formats.described(data):
        raise ValueError(f"{name}: this is {other}")
    raise ValueError(f"{name}: not a valid ONNX file: {fault}")


def _inline_functions(model: onnx.ModelProto) -> onnx.ModelProto:
    """ONNX's inliner drops a function's default attributes and imports, so they are spelled out."""
    functions = {(f.domain, f.name, f.overload): f for f in model.functions}
    called: list[onnx.FunctionProto] = []

    @functools.cache
    def nodes_within(key: tuple[str, str, str]) -> int:
        return nodes_added_to(functions[key].node) + len(functions[key].node)

    def nodes_added_to(nodes: Iterable[onnx.NodeProto]) -> int:
        keys = ((node.domain, node.op_type, node.overload) for node in all_nodes(nodes))
        return sum(nodes_within(key) for key in keys if key in functions)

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
        if nodes_added_to(model.graph.node) > _MOST_INLINED_NODES:
            raise ValueError(
                f"its functions expand past the limit of {_MOST_INLINED_NODES:,} nodes"
            )
        specialise(model.graph.node, {})
        imports = {entry.domain: entry for function in called for entry in function.opset_import}
        for domain in sorted(imports.keys() - {entry.domain for entry in model.opset_import}):
            model.opset_import.append(imports[domain])
        del model.functions[:]
        model.functions.extend(called)
        return onnx.inliner.inline_local_functions(model, convert_version=True)
