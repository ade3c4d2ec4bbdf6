"""Loads ONNX models, with their external data and with their functions expanded."""

from __future__ import annotations

import copy
import math
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from raggedrnn import _extras, _formats
from raggedrnn._importers.onnx_graph import all_nodes, malformed_as, subgraphs

with _extras.needs("onnx"):
    import onnx
    import onnx.inliner
    from google.protobuf.message import DecodeError

Source = str | os.PathLike[str] | bytes | onnx.ModelProto


def load(source: Source) -> onnx.ModelProto:
    """A model of our own to change, with its external data, and no recurrent node in a function."""
    if isinstance(source, onnx.ModelProto):
        model = copy.deepcopy(source)
    elif isinstance(source, bytes | bytearray | memoryview):
        model = _parse(bytes(source), "source")
    elif isinstance(source, str | os.PathLike):
        path = Path(source)
        _formats.refuse_others(path, ".onnx")
        model = _parse(path.read_bytes(), str(path))
        for tensor in _external_tensors(model):
            _read_external_data(tensor, path)
    else:
        raise TypeError(
            f"source: expected a path, bytes or a ModelProto, got {type(source).__name__}"
        )
    # A function's weights and attributes are those of each call, so it has to be expanded.
    if any(
        node.op_type in ("GRU", "LSTM", "RNN")
        for f in model.functions
        for node in all_nodes(f.node)
    ):
        return _inline_functions(model)
    return model


def files_of(source: Source) -> list[Path]:
    """The file of a model, and those that hold its external data."""
    if not isinstance(source, str | os.PathLike):
        return []
    path = Path(source)
    tensors = _external_tensors(_parse(path.read_bytes(), str(path)))
    return [path, *{path.parent / _placement(tensor)["location"] for tensor in tensors}]


def _parse(data: bytes, name: str) -> onnx.ModelProto:
    if data[4:8] == b"ORTM":
        raise ValueError(f"{name}: this is {_formats.ORT}")
    try:
        model = onnx.load_model_from_string(data)
    except DecodeError as error:
        raise ValueError(f"{name}: not a valid ONNX file: {error}") from None
    # Protobuf accepts an empty file, and one that is cut between two fields.
    if not model.HasField("graph") or not model.opset_import:
        raise ValueError(f"{name}: not a valid ONNX file: it is empty or truncated")
    return model


def _external_tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    nodes = [node for owner in (model.graph, *model.functions) for node in all_nodes(owner.node)]
    graphs = [model.graph, *(graph for node in nodes for graph in subgraphs(node))]
    tensors = [t for node in nodes for a in node.attribute for t in (a.t, *a.tensors)]
    tensors += [tensor for graph in graphs for tensor in graph.initializer]
    tensors += [t for g in graphs for s in g.sparse_initializer for t in (s.values, s.indices)]
    return filter(onnx.external_data_helper.uses_external_data, tensors)


def _placement(tensor: onnx.TensorProto) -> dict[str, str]:
    return {"location": ""} | {entry.key: entry.value for entry in tensor.external_data}


def _read_external_data(tensor: onnx.TensorProto, path: Path) -> None:
    """Follows links as ONNX Runtime does. The onnx package refuses all, and so a model hub's cache,
    where the model and its data are both links into one other folder."""
    placement = _placement(tensor)
    fault = f"{path}: not a valid ONNX file: the external data of {tensor.name}"
    with malformed_as(f"{fault} is misnamed"):
        file = Path(os.path.realpath(path.parent / placement["location"]))
    if not any(map(file.is_relative_to, [path.parent.resolve(), path.resolve().parent])):
        raise ValueError(f"{fault} is outside the model's folder: copy {file} into it")
    if not file.is_file():
        raise ValueError(f"{fault} is missing: put {placement['location']} beside the model")
    with malformed_as(f"{fault} is malformed"):
        offset = int(placement.get("offset", 0))
        length = int(placement.get("length", 0)) or _bytes_of(tensor)
    if min(offset, length) < 0 or offset + length > file.stat().st_size:
        raise ValueError(f"{fault} lies past the end of {file}, which may be truncated")
    with file.open("rb") as stream:
        stream.seek(offset)
        tensor.raw_data = stream.read(length)
    tensor.data_location = onnx.TensorProto.DEFAULT
    del tensor.external_data[:]


def _bytes_of(tensor: onnx.TensorProto) -> int:
    """The name of each type gives its bits, as in INT4 and FLOAT8E5M2, or else NumPy does."""
    named = re.search(r"\d+", onnx.TensorProto.DataType.Name(tensor.data_type))
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
    return -(-math.prod(tensor.dims) * (int(named[0]) if named else 8 * dtype.itemsize) // 8)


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
