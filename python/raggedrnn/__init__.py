"""Trained recurrent networks on CPUs: whole streaming models, and layers without padding."""

import importlib

# Names are imported on first use, so that the command can prepare for Ctrl-C before the slow ones.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from raggedrnn import lac as lac
    from raggedrnn import onnx as onnx
    from raggedrnn import paddle
    from raggedrnn import torch as torch
    from raggedrnn._cell import Dense, ElmanCell, GruCell, HardSigmoid, Layer, LstmCell
    from raggedrnn._framing import Context, Stft
    from raggedrnn._ops import add_n, cast, layer_norm
    from raggedrnn._options import isas
    from raggedrnn._program import Program, ProgramStream
    from raggedrnn._rnn import Gru, Lstm, Rnn, load
    from raggedrnn._stream import Stream

    __version__: str

__all__ = [
    "Context",
    "Dense",
    "ElmanCell",
    "Gru",
    "GruCell",
    "HardSigmoid",
    "Layer",
    "Lstm",
    "LstmCell",
    "Program",
    "ProgramStream",
    "Rnn",
    "Stft",
    "Stream",
    "add_n",
    "cast",
    "isas",
    "layer_norm",
    "load",
    "paddle",
]

_SUBMODULES = ("lac", "onnx", "paddle", "torch")
_HOMES = {
    **dict.fromkeys(["Dense", "ElmanCell", "GruCell", "HardSigmoid", "Layer", "LstmCell"], "_cell"),
    **dict.fromkeys(["Gru", "Lstm", "Rnn", "load"], "_rnn"),
    **dict.fromkeys(["Context", "Stft"], "_framing"),
    **dict.fromkeys(["Program", "ProgramStream"], "_program"),
    **dict.fromkeys(["add_n", "cast", "layer_norm"], "_ops"),
    "Stream": "_stream",
    "__version__": "_core",
    "isas": "_options",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return importlib.import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
