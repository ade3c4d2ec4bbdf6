"""Files that hold a whole model, as the arguments of an `Rnn` or a `Program`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from raggedrnn import _core, _formats, _guitar
from raggedrnn._blueprint import program_arguments
from raggedrnn._cell import Dense, ElmanCell, GruCell, HardSigmoid, Layer, LstmCell
from raggedrnn._model import OPTIONS

Source = str | os.PathLike[str] | bytes

_MAGIC = b"RRNN"
_MOST_JSON_BYTES = 64 << 20
_CELLS = {
    "GRU": (GruCell, "input_weights recurrent_weights bias recurrent_bias reset activation slope"),
    "LSTM": (
        LstmCell,
        "input_weights recurrent_weights bias peepholes projection clip activation slope",
    ),
    "RNN": (ElmanCell, "input_weights recurrent_weights bias activation"),
    "Dense": (Dense, "weights bias activation"),
}


@contextmanager
def named(source: Source) -> Iterator[None]:
    """Puts a file's name before the message of each fault in it."""
    if not isinstance(source, str | os.PathLike):
        yield
        return
    _formats.refuse_others(Path(source), *_formats.WHOLE_MODELS)
    with _formats.naming_placeholders(Path(source)):
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{os.fspath(source)}: {error}") from None


def read(source: Source) -> tuple[dict[str, Any], str]:
    """With the arguments comes the rate that a guitar model's own players assume, in words."""
    if isinstance(source, bytes | bytearray | memoryview):
        data = bytes(source)
        if _MAGIC.startswith(data[:4]):
            return _from_ours(data), ""
    elif isinstance(source, str | os.PathLike):
        with (path := Path(source)).open("rb") as file:
            if file.peek(4).startswith(_MAGIC) or path.suffix.lower() == ".rrnn":
                return _from_ours(path), ""
            data = file.read(_MOST_JSON_BYTES + 1)
    else:
        raise TypeError(f"source: expected a path or bytes, got {type(source).__name__}")
    if len(data) > _MOST_JSON_BYTES:
        raise ValueError(
            "not an .rrnn file, and too large for a guitar model's JSON, of 64 MiB at most"
        )
    return _guitar.read(data)


def _from_ours(source: Path | bytes) -> dict[str, Any]:
    is_program, fields, metadata = _core.read_model(source)
    if is_program:
        return program_arguments(fields, metadata)
    layers, *options = fields
    return {
        "layers": [_layer(*each) for each in layers],
        **dict(zip(OPTIONS, [*options, metadata], strict=True)),
    }


def _layer(forward: Any, backward: Any, *precisions: str | None) -> Layer | Dense:
    cells = [fields and _cell(*fields) for fields in (forward, backward)]
    if not any(isinstance(cell, Dense) for cell in cells):
        return Layer(*cells, *precisions)
    if backward or any(precisions):
        raise ValueError("expected a Dense as a layer of its own, in the model's precision")
    return cells[0]  # type: ignore[no-any-return]


def _cell(name: str, *values: Any) -> Any:
    kind, names = _CELLS[name]
    arguments = dict(zip(names.split(), values, strict=True))
    if (slope := arguments.pop("slope", None)) is not None:
        arguments["gate_activation"] = HardSigmoid(slope)
    return kind(**arguments)
