"""Runs the recurrent nodes of an ONNX model on raggedrnn, and the rest on ONNX Runtime as usual."""

from __future__ import annotations

import os
import threading
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from raggedrnn import _core, _extras, _options

if TYPE_CHECKING:  # The provider needs no onnx package, so each function imports what it needs.
    import onnx

    from raggedrnn._onnx.file import Loaded, Source

__all__ = ["Conversion", "Node", "add_provider", "convert", "library_path", "session"]

_PROVIDER = "raggedrnn"
_registering = threading.Lock()


@dataclass(frozen=True)
class Node:
    """What became of a recurrent node or loop. `reason` says why one was left as it was."""

    name: str
    taken: bool
    reason: str = ""


@dataclass(frozen=True)
class Conversion:
    model: onnx.ModelProto
    nodes: list[Node]  # GRU nodes come first.


def add_provider(sess_options: Any, precision: str = "f32") -> None:
    """Makes sessions with these options run the GRU, LSTM and RNN nodes of an unchanged model.

    Give such a session no `providers`, which would replace this one. A node that is left to ONNX
    Runtime gets a warning in its log.
    """
    with _extras.needs("onnx"):
        import onnxruntime

    _options.choice("precision", precision, _core.Precision)
    if not isinstance(sess_options, onnxruntime.SessionOptions):
        raise TypeError(f"sess_options: expected SessionOptions, got {type(sess_options).__name__}")
    if _version_of(onnxruntime) < (1, 24):
        raise RuntimeError(
            f"add_provider needs ONNX Runtime 1.24 or later, not {onnxruntime.__version__}: "
            "upgrade it, or use raggedrnn.onnx.session"
        )

    def devices() -> list[Any]:
        return [device for device in onnxruntime.get_ep_devices() if device.ep_name == _PROVIDER]

    with _registering:
        if not devices():
            onnxruntime.register_execution_provider_library(_PROVIDER, str(library_path()))
    sess_options.add_provider_for_devices(devices(), {"precision": precision})


def convert(
    source: Source,
    precision: str = "f32",
    *,
    output: str | os.PathLike[str] | None = None,
) -> Conversion:
    """Rewrites the recurrent nodes and loops that we compute exactly, wherever they are.

    The result holds plain f32 weights, so it runs on any CPU, in a session that has the plug-in.

    Args:
        source: A path, the bytes of a file, or a model. It is never changed.
        output: Where to save the result, if anywhere. A failure leaves an existing file as it was.
            External data of more than 64 MiB goes beside it, with ".data" added to the name.
        precision: As for `Rnn`.
    """
    from raggedrnn._onnx import rewriting
    from raggedrnn._onnx.file import files_of

    loaded, nodes = _converted(source, precision)
    if output is None:
        rewriting.store(loaded, None, [])
    else:
        rewriting.store(loaded, Path(output), files_of(source))
    return Conversion(loaded.model, nodes)


def session(
    source: Source | None = None,
    precision: str = "f32",
    *,
    sess_options: Any = None,
    providers: Any = None,
    path: Source | None = None,
) -> Any:
    """An onnxruntime.InferenceSession whose recurrent layers run on raggedrnn, on its threads.

    One warning names the nodes that are left to ONNX Runtime, with the causes.

    Args:
        source: A path, the bytes of a file, or a model.
        precision: As for `Rnn`. Nodes that are already converted keep their own.
        sess_options: The plug-in is registered in them, and the folder of any external data.
        providers: As for InferenceSession, for the other nodes. By default the CPU's.
        path: Another name for `source`.
    """
    with _extras.needs("onnx"):
        import onnxruntime
    from raggedrnn._onnx.data import external_tensors, resolve_all

    if source is None and path is not None:
        source = path
    elif source is None or path is not None:
        raise TypeError("source: expected one model, as a path, bytes or a ModelProto")
    loaded, nodes = _converted(source, precision)
    options = onnxruntime.SessionOptions() if sess_options is None else sess_options
    options.register_custom_ops_library(str(library_path()))
    if loaded.path and external_tensors(loaded.model):
        # Older runtimes lack this entry, and newer ones refuse absolute paths.
        folder = resolve_all(loaded.model, loaded.path, absolute=_version_of(onnxruntime) < (1, 21))
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(folder)
        )
    serialized = loaded.model.SerializeToString()
    del loaded  # The runtime is about to make its own copy.
    result = onnxruntime.InferenceSession(
        serialized, options, providers=["CPUExecutionProvider"] if providers is None else providers
    )
    _warn_if_idle(nodes, precision)
    return result


def library_path() -> Path:
    """The plug-in, which holds the custom operators and the provider, for use from any language."""
    return next(Path(_core.__file__).parent.glob("*raggedrnn_onnxruntime.*"))


def _version_of(module: Any) -> tuple[int, ...]:
    return tuple(map(int, module.__version__.split(".")[:2]))


def _converted(source: Source, precision: str) -> tuple[Loaded, list[Node]]:
    from raggedrnn._onnx import rewriting
    from raggedrnn._onnx.file import load

    _options.choice("precision", precision, _core.Precision)
    loaded = load(source)
    reasons = rewriting.rewrite(loaded, precision)
    return loaded, [Node(name, not reason, reason) for name, reason in reasons]


def _warn_if_idle(nodes: list[Node], precision: str) -> None:
    from raggedrnn._onnx.nodes import NONE_FOUND
    from raggedrnn._onnx.rewriting import ALREADY

    if not nodes:
        message = "raggedrnn runs no part of this model, so use a plain InferenceSession"
        warnings.warn(f"{message}: {NONE_FOUND}", stacklevel=3)
    # The default precision asks nothing of a converted node.
    harmless = ALREADY if precision == "f32" else ALREADY + precision
    left: dict[str, list[str]] = {}
    for node in nodes:
        if not node.taken and not node.reason.startswith(harmless):
            left.setdefault(node.reason, []).append(repr(node.name))
    if left:
        causes = "; ".join(f"{', '.join(names)} ({reason})" for reason, names in left.items())
        warnings.warn(
            f"raggedrnn leaves these nodes as they are: {causes}. "
            "To speed them up, export the model again with plain float32 layers",
            stacklevel=3,
        )
