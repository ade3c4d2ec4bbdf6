"""The tensors that an ONNX model keeps in other files. They are read only when needed."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from raggedrnn import _formats
from raggedrnn._onnx.graph import all_nodes, malformed_as, onnx, subgraphs

_PIECE_BYTES = 1 << 20
_PAGE_BYTES = 4096  # ONNX Runtime maps a tensor that starts on one.


@dataclass(frozen=True)
class Extent:
    file: Path
    offset: int
    length: int

    def pieces(self) -> Iterator[bytes]:
        with self.file.open("rb") as stream:
            stream.seek(self.offset)
            for done in range(0, self.length, _PIECE_BYTES):
                yield stream.read(min(_PIECE_BYTES, self.length - done))


def external_tensors(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    nodes = [node for owner in (model.graph, *model.functions) for node in all_nodes(owner.node)]
    graphs = [model.graph, *(graph for node in nodes for graph in subgraphs(node))]
    tensors = [t for node in nodes for a in node.attribute for t in (a.t, *a.tensors)]
    tensors += [tensor for graph in graphs for tensor in graph.initializer]
    tensors += [t for g in graphs for s in g.sparse_initializer for t in (s.values, s.indices)]
    return list(filter(onnx.external_data_helper.uses_external_data, tensors))


def extent_of(tensor: onnx.TensorProto, path: Path | None) -> Extent:
    """Where a tensor of the model at `path` lies.

    It follows links as ONNX Runtime does. The onnx package refuses all, and so a model hub's cache,
    where the model and its data are both links into one other folder.
    """
    if path is None:
        raise ValueError(f"the external data of {tensor.name} is not loaded: give the model's path")
    placement = {"location": ""} | {entry.key: entry.value for entry in tensor.external_data}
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
        with _formats.naming_placeholders(file):
            raise ValueError(f"{fault} lies past the end of {file}, which may be truncated")
    return Extent(file, offset, length)


def embed(tensor: onnx.TensorProto, path: Path | None) -> None:
    tensor.raw_data = b"".join(extent_of(tensor, path).pieces())
    tensor.data_location = onnx.TensorProto.DEFAULT
    del tensor.external_data[:]


def copy_all(model: onnx.ModelProto, path: Path, to: BinaryIO, location: str) -> None:
    """Copies the external data to one file, a piece at a time, and points the model there."""
    offsets: dict[Extent, int] = {}
    for tensor in external_tensors(model):
        extent = extent_of(tensor, path)
        if extent not in offsets:
            to.write(bytes(-to.tell() % _PAGE_BYTES))
            offsets[extent] = to.tell()
            to.writelines(extent.pieces())
        _point(tensor, Extent(Path(location), offsets[extent], extent.length))


def resolve_all(model: onnx.ModelProto, path: Path, *, absolute: bool) -> Path:
    """Points the model past any links, and returns the folder that holds all of its data."""
    extents = [(tensor, extent_of(tensor, path)) for tensor in external_tensors(model)]
    folder = Path(os.path.commonpath([extent.file.parent for _, extent in extents]))
    for tensor, extent in extents:
        file = extent.file if absolute else extent.file.relative_to(folder)
        _point(tensor, Extent(file, extent.offset, extent.length))
    return folder


def _point(tensor: onnx.TensorProto, extent: Extent) -> None:
    del tensor.external_data[:]
    placement = {
        "location": extent.file.as_posix(),
        "offset": extent.offset,
        "length": extent.length,
    }
    for key, value in placement.items():
        tensor.external_data.add(key=key, value=str(value))


def _bytes_of(tensor: onnx.TensorProto) -> int:
    """The name of each type gives its bits, as in INT4 and FLOAT8E5M2, or else NumPy does."""
    named = re.search(r"\d+", onnx.TensorProto.DataType.Name(tensor.data_type))
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
    return -(-math.prod(tensor.dims) * (int(named[0]) if named else 8 * dtype.itemsize) // 8)
