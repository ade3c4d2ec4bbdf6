"""The model files and options that several commands take."""

import argparse
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from raggedrnn import _formats, _options, _settling
from raggedrnn._arrays import Array
from raggedrnn._cell import Cell, Dense, GruCell, Layer, cells_of
from raggedrnn._found import Found, LeftLoop, require_any, select
from raggedrnn._model import options_of
from raggedrnn._options import PRECISIONS
from raggedrnn._paddle import operators as paddle_operators
from raggedrnn._paddle import saved_model
from raggedrnn._program import Program
from raggedrnn._rnn import Rnn, load_with_usual_rate
from raggedrnn._warnings import warn


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        type=Path,
        metavar="MODEL",
        help="an .rrnn, .onnx or .safetensors file, an amp's JSON, or a saved Paddle model",
    )


def add_name(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--name", help=f"one of the names that inspect lists (default: {default})")


def add_activation(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--activation", choices=["tanh", "relu"], help="of a plain RNN in a .safetensors file"
    )


def add_precision(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--precision",
        choices=PRECISIONS,
        help="the products' arithmetic (default: f32, int8 if quantized, or an .rrnn file's own)",
    )


def add_amp(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--settle",
        action="store_true",
        help="start in the state that silence leads to, so that an amp does not click",
    )
    parser.add_argument(
        "--knob",
        type=float,
        action="append",
        default=[],
        metavar="VALUE",
        help="the setting of an amp's next input after the sound; it may be repeated",
    )


def add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads",
        type=int,
        metavar="N",
        help="the most threads to use (default: RAGGEDRNN_THREADS, or one for each CPU)",
    )


def add_whole_inputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--batch", type=int, default=1, metavar="N", help="sequences in a call (default: 1)")
    add("--steps", type=int, default=100, metavar="S", help="the length of each (default: 100)")
    add("--feed", type=Path, metavar="FEED.npz", help="real inputs of a whole ONNX model, by name")


def check_whole_inputs(arguments: argparse.Namespace) -> None:
    for flag in ("batch", "steps"):
        _options.integer(f"--{flag}", getattr(arguments, flag), 1, 10**7)
    if arguments.feed and not is_onnx(arguments.model):
        warn("--feed is left unused: it is for ONNX models, and bench takes --input for any")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")


def is_onnx(path: Path) -> bool:
    """A file without a telling name, as in a model hub's cache, is taken for ONNX."""
    is_other = path.suffix.lower() in (".safetensors", *_formats.WHOLE_MODELS)
    return not (is_other or saved_model.names_a_model(path))


class Survey(NamedTuple):
    found: list[Found]
    loops: list[LeftLoop]  # Those of an ONNX model that are left alone.
    onnx: Any = None  # An ONNX model, as it was loaded.
    program: Program | None = None  # That of an .rrnn file, in which nothing else is found.
    usual_rate: str = ""  # What a guitar model's own players assume.


def survey(path: Path, activation: str | None = None, *, as_program: bool = False) -> Survey:
    """`as_program` lets an ONNX model have no recurrent layer."""
    if activation and path.suffix.lower() != ".safetensors":
        raise ValueError("--activation: expected only with a .safetensors file")
    if saved_model.names_a_model(path):
        operators = paddle_operators.find(saved_model.SavedModel(path))
        return Survey([each.found() for each in operators], [])
    if path.suffix.lower() in _formats.WHOLE_MODELS:
        model, usual_rate = load_with_usual_rate(path)
        if isinstance(model, Program):
            return Survey([], [], program=model)
        cells = [cell for layer in model.layers for cell in cells_of(layer)]
        kind: Any = type(cells[0]) if cells else Dense
        whole = Found(path.stem, kind, lambda: list(model.layers), whole=options_of(model))
        return Survey([whole], [], usual_rate=usual_rate)
    if is_onnx(path):
        _formats.refuse_others(path, ".onnx")  # Before asking for a package that would not help.
        from raggedrnn._onnx import file, nodes

        loaded = file.load(path)
        return Survey(*nodes.survey(loaded, may_be_empty=as_program), loaded)
    from raggedrnn._torch import weights

    return Survey(weights.find(path, activation), [])


def only_one(surveyed: Survey, name: str | None) -> Found:
    return choose(require_any(surveyed.found, surveyed.loops), name)


def refuse_for_programs(arguments: argparse.Namespace, *flags: str) -> None:
    for flag in (flag for flag in flags if getattr(arguments, flag[2:]) not in (None, False)):
        raise ValueError(f"{flag}: it is for one recurrent layer, and a program is a whole model")


def build(found: Found, precision: str | None = None, sample_rate: float | None = None) -> Rnn:
    given = {"precision": precision, "sample_rate": sample_rate}
    options: dict[str, Any] = {name: value for name, value in given.items() if value}
    return Rnn(found.layers(), **(found.whole or {"precision": found.precision}) | options)


def settled(model: Rnn, knobs: list[float]) -> Rnn:
    if len(knobs) >= model.input_size or not np.isfinite(knobs).all():
        raise ValueError(
            f"--knob: expected at most {model.input_size - 1} finite values, got {knobs}"
        )
    return _settling.settled(model, knobs)


def own_precisions(layer: Layer | Dense) -> dict[str, str]:
    keys = ("input_precision", "recurrent_precision")
    return {key: name for key in keys if (name := getattr(layer, key, None))}


def remarks_on(model: Rnn, usual_rate: str) -> dict[str, str]:
    """What a player of a whole stack should know, by its key in the JSON."""
    remarks = {}
    if usual_rate and model.sample_rate is None:
        remarks["usual_rate"] = f"It states no rate. {usual_rate}. convert takes --sample-rate."
    is_amp = _settling.runs_forward(model) and model.output_size <= min(model.input_size, 2)
    if is_amp and (click := _settling.click_of(model)) >= _settling.AUDIBLE:
        remarks["needs_settling"] = (
            f"On silence it starts with a click of {click:.2g}, and again after each reset: "
            "convert it with --settle."
        )
    return remarks


def files_of(path: Path) -> list[Path]:
    if saved_model.names_a_model(path):
        return saved_model.SavedModel(path).files()
    if not is_onnx(path):
        return [path]
    from raggedrnn._onnx.file import files_of

    return files_of(path)


def choose(found: list[Found], name: str | None) -> Found:
    """Without a name, a model's GRU comes before its other kinds."""
    if found[0].whole and name in (None, found[0].name):
        return found[0]
    has_gru = name is None and any(each.kind is GruCell for each in found)
    return select(found, name, "--name", GruCell if has_gru else Cell)


def by_kind(found: list[Found], records: list[dict[str, Any]]) -> dict[str, Any]:
    """Each one's record, under the JSON key for its kind."""
    pairs = list(zip(found, records, strict=True))
    keys = {"GRU": "grus", "LSTM": "lstms", "RNN": "rnns", "Dense": "dense"}
    lists = {key: [r for each, r in pairs if kind == each.kind._KIND] for kind, key in keys.items()}
    return {key: listed for key, listed in lists.items() if listed or key != "dense"}


def read_arrays(path: Path) -> dict[str, Array]:
    with path.open("rb") as file, _formats.naming_placeholders(path):
        if file.peek(6).startswith(np.lib.format.MAGIC_PREFIX):
            raise ValueError(f"{path}: this is one array without a name: save it with np.savez")
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                _check_members(archive.zip)
                return {name: np.asarray(archive[name]) for name in archive.files}
        except Exception as error:  # A damaged archive fails in many ways.
            raise ValueError(f"{path}: not a valid .npz file: {error}") from None


def _check_members(archive: Any) -> None:
    """Damage that would hide a member, or change its values, without any error."""
    members = archive.infolist()
    if any(member.comment for member in members):  # A wrong length swallows the next entry.
        raise ValueError("its list of members is damaged")
    names = [member.filename.removesuffix(".npy") for member in members]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"it has {repeated[0]} twice")
    if damaged := archive.testzip():
        raise ValueError(f"{damaged} is damaged")


def read_batch(path: Path) -> dict[str, Any]:
    """The arguments of a call of a model."""
    arrays = read_arrays(path)
    if "x" not in arrays or not arrays.keys() <= {"x", "lengths", "offsets", "state"}:
        raise ValueError(
            f"{path}: expected the array x, and optionally lengths, offsets and state, "
            f"got {', '.join(arrays) or 'none'}"
        )
    return arrays
