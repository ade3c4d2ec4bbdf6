"""ONNX models: compiled whole, or with their recurrent nodes on raggedrnn in ONNX Runtime."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from raggedrnn import _core, _options
from raggedrnn._onnx.precisions import Precisions
from raggedrnn._warnings import warn

if TYPE_CHECKING:  # The provider needs no onnx package, so each function imports what it needs.
    import onnx

    from raggedrnn._framing import Framing
    from raggedrnn._onnx.file import Loaded, Source
    from raggedrnn._program import Feed, Program

__all__ = ["Conversion", "Node", "add_provider", "compile", "convert", "library_path", "session"]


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
    Runtime gets a warning in its log. Of several calls with the same options, the last counts.
    """
    from raggedrnn._onnx import runtime

    _options.precision(precision)
    if not isinstance(sess_options, runtime.onnxruntime.SessionOptions):
        raise TypeError(f"sess_options: expected SessionOptions, got {type(sess_options).__name__}")
    if runtime.version() < (1, 24):
        if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
            cure = "there is none for Intel Macs, so"
        elif sys.version_info < (3, 11):
            cure = "there is none for Python 3.10, so"
        else:
            cure = "upgrade it, or"
        raise RuntimeError(
            "add_provider needs ONNX Runtime 1.24 or later, not "
            f"{runtime.onnxruntime.__version__}: {cure} use raggedrnn.onnx.session"
        )
    runtime.add_provider(sess_options, precision, library_path())


def compile(
    source: Source,
    example: Feed | None = None,
    *,
    state: Mapping[str, str] | None = None,
    precision: str | None = None,
    isa: str | None = None,
    framing: Framing | None = None,
    sample_rate: float | None = None,
    delay: int = 0,
) -> Program:
    """Compiles a whole streaming model for frames of one shape. It needs no ONNX Runtime.

    Args:
        source: A path, the bytes of a file, or a model. It is never changed.
        example: A feed. It is needed only for inputs whose shape is open, and for integer and
            boolean inputs, which are fixed at their values.
        state: For streams: the output that feeds each input on the next frame, by name. One "*"
            stands for the same text on both sides, as in {"*_cache": "*_cache_out"}.
        precision: For the products that it makes faster. The others stay f32. By default all
            are f32, but those of a DynamicQuantizeLSTM, which are int8.
        isa: One of `isas()`. By default the environment's RAGGEDRNN_ISA, or else the best.
        framing: An `Stft` or a `Context`. The program then takes samples, as "audio".
        sample_rate: In Hz. It is only kept, for the host to read.
        delay: Likewise: by how many samples the model's output lags its input. The program's
            delay adds the framing's.

    Raises:
        ValueError: With every node that a program cannot have, or with what is to be passed.
    """
    from raggedrnn._framing import Framing
    from raggedrnn._onnx.compiler.model import blueprint_of, within_limits
    from raggedrnn._onnx.file import load
    from raggedrnn._program import Program
    from raggedrnn._saving import is_text

    _options.precision("f32" if precision is None else precision)
    _options.isa_name(isa)
    rate = None if sample_rate is None else _options.positive("sample_rate", sample_rate)
    if framing is not None and not isinstance(framing, Framing):
        raise TypeError(f"framing: expected an Stft, a Context or None, got {framing!r}")
    added = framing.delay if framing else 0
    delay = _options.integer("delay", delay, 0, 2**31 - 1 - added) + added
    with _core.NearestRounding(), within_limits():
        loaded = load(source)
        entries = [(each.key, each.value) for each in loaded.model.metadata_props]
        metadata = dict(entry for entry in entries if all(map(is_text, entry)))
        blueprint = blueprint_of(
            loaded,
            {} if example is None else example,
            {} if state is None else state,
            framing,
            precision,
        )
        return Program(blueprint, precision or "f32", isa, rate, delay, metadata)


def convert(
    source: Source,
    precision: str | Mapping[str, str] | None = None,
    *,
    output: str | os.PathLike[str] | None = None,
) -> Conversion:
    """Rewrites the recurrent nodes and loops that we compute exactly, wherever they are.

    The result holds plain f32 weights, so it runs on any CPU, in a session that has the plug-in.

    Args:
        source: A path, the bytes of a file, or a model. It is never changed.
        output: Where to save the result, if anywhere. A failure leaves an existing file as it was.
            External data of more than 64 MiB goes beside it, with ".data" added to the name.
        precision: As for `Rnn`. Or one for each node, by its name, and "*" for the others. By
            default a DynamicQuantizeLSTM gets int8, and any other node f32.
    """
    from raggedrnn._onnx import rewriting
    from raggedrnn._onnx.file import files_of

    loaded, nodes = _converted(source, Precisions(precision))
    if output is None:
        rewriting.store(loaded, None, [])
    else:
        rewriting.store(loaded, Path(output), files_of(source))
    return Conversion(loaded.model, nodes)


def session(
    source: Source | None = None,
    precision: str | Mapping[str, str] | None = None,
    *,
    sess_options: Any = None,
    providers: Any = None,
    path: Source | None = None,
) -> Any:
    """An onnxruntime.InferenceSession whose recurrent layers run on raggedrnn, on its threads.

    A model that takes a frame a call spends most of its time in other nodes, and gains little:
    `compile` it instead. One warning names the nodes that are left to ONNX Runtime, with the
    causes.

    Args:
        source: A path, the bytes of a file, or a model.
        precision: As for `convert`. Nodes that are already converted keep their own.
        sess_options: The plug-in is registered in them.
        providers: As for InferenceSession, for the other nodes. By default the CPU's.
        path: Another name for `source`.
    """
    from raggedrnn._onnx import runtime
    from raggedrnn._onnx.file import serialized

    if source is None and path is not None:
        source = path
    elif source is None or path is not None:
        raise TypeError("source: expected one model, as a path, bytes or a ModelProto")
    precisions = Precisions(precision)
    loaded, nodes = _converted(source, precisions)
    options = runtime.onnxruntime.SessionOptions() if sess_options is None else sess_options
    options.register_custom_ops_library(str(library_path()))
    model, folder = serialized(loaded, runtime.version())
    del loaded  # The runtime is about to make its own copy.
    providers = ["CPUExecutionProvider"] if providers is None else providers
    result = runtime.open_session(model, folder, options, providers)
    _warn_if_idle(nodes, precisions)
    return result


def library_path() -> Path:
    """The plug-in, which holds the custom operators and the provider, for use from any language."""
    return next(Path(_core.__file__).parent.glob("*raggedrnn_onnxruntime.*"))


def _converted(source: Source, precisions: Precisions) -> tuple[Loaded, list[Node]]:
    from raggedrnn._onnx import rewriting
    from raggedrnn._onnx.file import load

    loaded = load(source)
    reasons = rewriting.rewrite(loaded, precisions)
    return loaded, [Node(name, not reason, reason) for name, reason in reasons]


def _warn_if_idle(nodes: list[Node], precisions: Precisions) -> None:
    from raggedrnn._onnx.nodes import NONE_FOUND
    from raggedrnn._onnx.rewriting import ALREADY

    if not nodes:
        message = "raggedrnn runs no part of this model, so use a plain InferenceSession"
        warn(f"{message}: {NONE_FOUND}")
    left: dict[str, list[str]] = {}
    for node in nodes:
        # A converted node is fine as it is, unless another precision is asked of it.
        asked = precisions.of(node.name) if precisions.asks_for(node.name) else ""
        if not node.taken and not node.reason.startswith(ALREADY + asked):
            left.setdefault(node.reason, []).append(repr(node.name))
    if left:
        causes = "; ".join(f"{', '.join(names)} ({reason})" for reason, names in left.items())
        cure = ". To speed those up, export the model in float32" if "not float32" in causes else ""
        warn(f"raggedrnn leaves these nodes as they are: {causes}{cure}")
