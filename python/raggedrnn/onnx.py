"""Runs the GRU nodes of an ONNX model on raggedrnn, and all the rest on ONNX Runtime as usual."""

from __future__ import annotations

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from raggedrnn import _core, _extras, _files, _onnx_rewriting, _options
from raggedrnn._importers import onnx_file
from raggedrnn._importers.onnx import DOMAIN, NO_GRU, RecurrentNode, gru_nodes
from raggedrnn._importers.onnx_graph import onnx

__all__ = ["Conversion", "Node", "convert", "library_path", "session"]

_CONVERTED = "it is already converted, to "


@dataclass(frozen=True)
class Node:
    """What became of a GRU node. `reason` says why one was left as it was."""

    name: str
    taken: bool
    reason: str = ""


@dataclass(frozen=True)
class Conversion:
    model: onnx.ModelProto
    nodes: list[Node]


def convert(
    source: onnx_file.Source,
    precision: str = "f32",
    *,
    output: str | os.PathLike[str] | None = None,
) -> Conversion:
    """Rewrites the GRU nodes that we compute exactly, in subgraphs and functions too.

    The result holds plain f32 weights, so it runs on any CPU, in a session that has the plug-in.

    Args:
        source: A path, the bytes of a file, or a model. It is never changed.
        output: Where to save the result, if anywhere. A failure leaves an existing file as it was.
        precision: As for `Gru`.
    """
    conversion = _converted(source, precision, to_store=True)
    if output is not None:
        with _files.replacing(Path(output), *onnx_file.files_of(source)) as path:
            path.write_bytes(conversion.model.SerializeToString())
    return conversion


def session(
    source: onnx_file.Source | None = None,
    precision: str = "f32",
    *,
    sess_options: Any = None,
    providers: Any = None,
    path: onnx_file.Source | None = None,
) -> Any:
    """An onnxruntime.InferenceSession whose GRUs run on raggedrnn, on that session's threads.

    One warning names the nodes that are left to ONNX Runtime, with the causes.

    Args:
        source: A path, the bytes of a file, or a model.
        precision: As for `Gru`. Nodes that are already converted keep their own.
        sess_options: The plug-in is registered in them.
        providers: As for InferenceSession, for the other nodes. By default the CPU's.
        path: Another name for `source`.
    """
    with _extras.needs("onnx"):
        import onnxruntime

    if source is None and path is not None:
        source = path
    elif source is None or path is not None:
        raise TypeError("source: expected one model, as a path, bytes or a ModelProto")
    conversion = _converted(source, precision, to_store=False)
    options = onnxruntime.SessionOptions() if sess_options is None else sess_options
    options.register_custom_ops_library(str(library_path()))
    result = onnxruntime.InferenceSession(
        conversion.model.SerializeToString(),
        options,
        providers=["CPUExecutionProvider"] if providers is None else providers,
    )
    _warn_if_idle(conversion, precision)
    return result


def library_path() -> Path:
    """The plug-in, for `SessionOptions.register_custom_ops_library` in any language."""
    return Path(_core.__file__).with_name("libraggedrnn_onnxruntime.so")


def _converted(source: onnx_file.Source, precision: str, *, to_store: bool) -> Conversion:
    _options.choice("precision", precision, _core.Precision)
    model = onnx_file.load(source)
    if (size := model.ByteSize()) > onnx.checker.MAXIMUM_PROTOBUF:
        raise ValueError(f"source: expected at most 2 GB with its weights, got {size:,} bytes")
    nodes = [_verdict(gru, precision) for gru in gru_nodes(model, use_defaults=False)]
    taken = {node.name for node in nodes if node.taken}
    _onnx_rewriting.rewrite(model, taken, precision, to_store=to_store)
    return Conversion(model, nodes)


def _verdict(gru: RecurrentNode, precision: str) -> Node:
    if gru.node.domain == DOMAIN:
        precision = gru.attributes.get("precision", b"f32").decode()
        return Node(gru.name, False, _CONVERTED + precision)
    reason = gru.reason_to_leave(precision)
    return Node(gru.name, not reason, reason)


def _warn_if_idle(conversion: Conversion, precision: str) -> None:
    if not conversion.nodes:
        message = f"raggedrnn runs no part of this model, so use a plain InferenceSession: {NO_GRU}"
        warnings.warn(message, stacklevel=3)
    # The default precision asks nothing of a converted node.
    harmless = _CONVERTED if precision == "f32" else _CONVERTED + precision
    left: dict[str, list[str]] = {}
    for node in conversion.nodes:
        if not node.taken and not node.reason.startswith(harmless):
            left.setdefault(node.reason, []).append(repr(node.name))
    if left:
        causes = "; ".join(f"{', '.join(names)} ({reason})" for reason, names in left.items())
        warnings.warn(
            f"raggedrnn leaves these GRU nodes as they are: {causes}. "
            "To speed them up, export the model again with plain float32 GRUs",
            stacklevel=3,
        )
