"""The JSON files of guitar amp models: RTNeural's and AIDA-X's, GuitarML's, and NAM's."""

import json
import math
import re
from contextlib import suppress
from typing import Any

import numpy as np

from raggedrnn import _core, _formats, _layouts
from raggedrnn._arrays import Array
from raggedrnn._cell import Dense, GruCell, Layer, LstmCell
from raggedrnn._saving import is_text
from raggedrnn._warnings import warn

_DENSE_ACTIVATIONS = ("linear", "tanh", "relu", "sigmoid")
_SILENT_DECIBELS = -90
_NAM_VERSIONS = ((0, 5), (0, 7))  # Those whose layout we know: the first and the last.
# A file states a skip, a gain or a lone activation in a few bytes, and each becomes a matrix.
_MOST_IMPLIED_WEIGHTS = 1 << 22


class _Object:
    """A JSON object whose faults are reported with their place."""

    def __init__(self, value: object, place: str) -> None:
        if not isinstance(value, dict):
            raise ValueError(f"{place or 'the file'}: expected a JSON object")
        self.fields: dict[str, Any] = value
        self._prefix = place and f"{place}."

    def fault(self, key: str, text: str) -> ValueError:
        return ValueError(f"{self._prefix}{key}: {text}")

    def __getitem__(self, key: str) -> Any:
        if key not in self.fields:
            raise self.fault(key, "this key is missing")
        return self.fields[key]

    def child(self, key: str) -> "_Object":
        return _Object(self[key], self._prefix + key)

    def items(self, key: str) -> list[Any]:
        if not isinstance(items := self[key], list) or not items:
            raise self.fault(key, "expected a list with something in it")
        return items

    def choice(self, key: str, *choices: Any, absent: Any = None) -> Any:
        value = self[key] if absent is None else self.fields.get(key) or absent
        if value not in choices:
            raise self.fault(
                key, f"{value!r:.60} is not supported; expected {' or '.join(map(repr, choices))}"
            )
        return value

    def size(self, key: str, absent: int | None = None, most: int = _core.MAX_WIDTH) -> int:
        """Of a list, the last entry."""
        value = self[key] if absent is None else self.fields.get(key, absent)
        value = value[-1] if isinstance(value, list) and value else value
        if type(value) not in (int, float) or value not in range(1, most + 1):
            raise self.fault(key, f"expected an integer from 1 to {most}, got {value!r:.60}")
        return int(value)

    def number(self, key: str) -> float:
        """Anything else counts as 0, as it does in AIDA-X."""
        if type(value := self.fields.get(key)) in (int, float):
            return value  # type: ignore[return-value]
        if value not in (None, "", "0", False):
            warn(f"{self._prefix}{key}: {value!r:.60} is no number, so as in AIDA-X it counts as 0")
        return 0

    def rate(self, key: str) -> float | None:
        value = self.fields.get(key)
        try:
            rate = None if value in (None, "", -1) else float(str(value))
        except ValueError:
            raise self.fault(key, f"expected a number of Hz, got {value!r:.60}") from None
        return rate

    def array(self, key: str, value: object, *shapes: tuple[int, ...]) -> Array:
        array = np.array(value, object)  # Left to itself, NumPy would take true for 1.
        kinds = set(map(type, array.ravel()))
        if list in kinds:
            raise self.fault(key, "expected an array, got rows of different lengths")
        if not kinds <= {int, float}:
            other = next(each for each in array.ravel() if type(each) not in (int, float))
            raise self.fault(key, f"expected an array of numbers, got {json.dumps(other):.30}")
        if shapes and array.shape not in shapes:
            raise self.fault(key, f"expected shape {list(shapes[0])}, got {list(array.shape)}")
        with suppress(OverflowError):
            if (np.abs(array := array.astype(float)) <= np.finfo(np.float32).max).all():
                return array.astype(np.float32)
        raise self.fault(key, "expected finite numbers")


class _Implied:
    """Makes the matrices that a file implies, up to a limit for them all."""

    def __init__(self) -> None:
        self._weights = 0

    def identity(self, rows: int, columns: int) -> Array:
        self._count(rows * columns)
        return np.eye(rows, columns, dtype=np.float32)

    def first_to_all(self, rows: int, columns: int) -> Array:
        self._count(rows * columns)
        return np.eye(rows, 1, dtype=np.float32).repeat(columns, 1)

    def _count(self, weights: int) -> None:
        self._weights += weights
        if self._weights > _MOST_IMPLIED_WEIGHTS:
            raise ValueError(
                f"its skip, gain and activation layers need {self._weights:,} weights or more, "
                f"and the limit is {_MOST_IMPLIED_WEIGHTS:,}"
            )


def read(data: bytes) -> tuple[dict[str, Any], str]:
    """The arguments of an `Rnn`, and what its own players do if it states no rate."""
    try:
        file = _Object(json.loads(data), "")
    except (RecursionError, ValueError) as error:
        if (other := _formats.described(data)) and "JSON" not in other:
            raise ValueError(f"this is {other}") from None
        raise ValueError(f"neither an .rrnn file nor a guitar model's JSON: {error}") from None
    for key, reader, usual_rate in [
        ("architecture", _nam, "NAM's players assume 48000 Hz"),
        ("model_data", _guitarml, "Proteus assumes 44100 Hz, and NeuralSeed 48000 Hz"),
        ("layers", _rtneural, "AIDA-X assumes 48000 Hz, and RTNeural itself no rate"),
    ]:
        if key in file.fields:
            return reader(file) | {"metadata": _metadata(file)}, usual_rate
    if "base_code" in file.fields:
        raise ValueError(f"this is {_formats.described(data)}")
    raise ValueError(
        "expected the key layers (RTNeural, AIDA-X), model_data (GuitarML) or architecture (NAM); "
        "a bare state dict does not describe its network, so for its recurrent layers call "
        "Rnn.from_torch(json.load(file))"
    )


def _metadata(file: _Object) -> dict[str, str]:
    """Under the file's own keys. What is no text, or none that C can read, is kept as JSON."""

    def text(value: object) -> str:
        return str(value) if is_text(value) else json.dumps(value)

    entries = {key: file.fields.get(key) for key in ("name", "author", "license", "licence")}
    if isinstance(given := file.fields.get("metadata"), dict):
        entries |= {key: value for key, value in given.items() if value is not None}
    return {text(key): text(value) for key, value in entries.items() if value is not None}


def _nam(file: _Object) -> dict[str, Any]:
    file.choice("architecture", "LSTM")
    version = file.fields.get("version")
    numbers = tuple(map(int, re.findall(r"\d{1,9}", str(version))[:2]))
    if version is not None and not _NAM_VERSIONS[0] <= numbers <= _NAM_VERSIONS[1]:
        warn(f"version: {version!r:.60} is read as if it were 0.5 to 0.7, and may sound wrong")
    config = file.child("config")
    width, units = config.size("input_size"), config.size("hidden_size")
    if config.size("in_channels", width) != width:
        raise config.fault("in_channels", f"expected the input_size, {width}")
    depth, outputs = (
        config.size("num_layers", most=_core.MAX_LAYERS),
        config.size("out_channels", 1),
    )
    widths = [width] + [units] * (depth - 1)
    sizes = [n for c in widths for n in (4 * units * (c + units), 4 * units, 2 * units)]
    sizes += [outputs * units, outputs]
    weights = file.array("weights", file["weights"])
    if weights.shape != (sum(sizes),):
        extra = weights.size - sum(sizes)
        fault = f", so {extra} are left over" if extra > 0 else ""
        raise file.fault(
            "weights", f"expected a list of {sum(sizes)}, got {list(weights.shape)}{fault}"
        )
    *parts, head, head_bias = np.split(weights, np.cumsum(sizes)[:-1])
    layers: list[Layer | Dense] = []
    for matrix, bias in zip(parts[0::3], parts[1::3], strict=True):
        rows = matrix.reshape(4 * units, -1).T
        layers.append(Layer(LstmCell(rows[:-units], rows[-units:], bias)))
    layers.append(Dense(head.reshape(outputs, units).T, head_bias))
    state = np.concatenate(parts[2::3])
    return {"layers": layers, "initial_state": state, "sample_rate": file.rate("sample_rate")}


def _guitarml(file: _Object) -> dict[str, Any]:
    config = file.child("model_data")
    config.choice("model", "SimpleRNN", absent="SimpleRNN")
    kind = {"GRU": GruCell, "LSTM": LstmCell}[config.choice("unit_type", "GRU", "LSTM")]
    weights, places = file.child("state_dict"), _layouts.TORCH[kind]
    unread = set(weights.fields)

    def take(key: str, *shape: int) -> Array:
        unread.discard(key)
        return weights.array(key, weights[key], shape)

    inputs, units = config.size("input_size"), config.size("hidden_size")
    outputs, rows = config.size("output_size", 1), len(places) * units
    layers: list[Layer | Dense] = []
    for k in range(config.size("num_layers", 1, _core.MAX_LAYERS)):
        shapes = {"weight_ih": (rows, units if k else inputs), "weight_hh": (rows, units)}
        arrays = [take(f"rec.{name}_l{k}", *shape) for name, shape in shapes.items()]
        arrays += [take(f"rec.{name}_l{k}", rows) for name in ("bias_ih", "bias_hh")]
        w, u, *biases = (_layouts.to_ours("", each, places) for each in arrays)
        options = {"reset": "after"} if kind is GruCell else {}
        layers.append(Layer(_layouts.cell_of(kind, w, u, biases, **options)))
    bias = take("lin.bias", outputs) if config.fields.get("bias_fl", True) else None
    layers.append(Dense(take("lin.weight", outputs, units).T, bias))
    if unread:
        raise file.fault("state_dict", f"these weights are left over: {', '.join(sorted(unread))}")

    # The training code adds the first `skip` inputs, and one of them goes to every output.
    count = config.fields.get("skip", 1)
    if count not in (0, 1, outputs) or count > inputs:
        raise config.fault("skip", f"expected 0, 1 or the output_size, got {count!r:.60}")
    skip = _Implied().first_to_all if count == 1 else _Implied().identity
    rate = config.rate("sample_rate")
    return {"layers": layers, "skip": skip(inputs, outputs) if count else None, "sample_rate": rate}


def _rtneural(file: _Object) -> dict[str, Any]:
    inputs = width = file.size("in_shape")
    layers: list[Any] = []
    implied, entries = _Implied(), file.items("layers")
    if len(entries) > _core.MAX_LAYERS:
        raise file.fault("layers", f"expected at most {_core.MAX_LAYERS}, got {len(entries)}")
    gain_in, gain_out = (_factor(file, key) for key in ("in_gain", "out_gain"))
    input_scales = np.r_[gain_in, np.ones(inputs - 1)][:, None]  # The knobs are not scaled.
    for i, entry in enumerate(entries):
        layer = _Object(entry, f"layers[{i}]")
        layers.append(_rtneural_layer(layer, width, input_scales if i == 0 else 1, implied))
        width = layer.size("shape", width)
    if gain_out != 1:
        layers.append(Dense(gain_out * implied.identity(width, width)))
    if (skips := file.number("in_skip")) not in (0, 1):
        raise file.fault("in_skip", f"expected 0 or 1, got {skips}")
    skip = gain_in * gain_out * implied.first_to_all(inputs, width) if skips else None
    has_metadata = isinstance(file.fields.get("metadata"), dict)
    rate = (file.child("metadata").rate("samplerate") if has_metadata else None) or file.rate(
        "samplerate"
    )
    return {"layers": layers, "skip": skip, "sample_rate": rate}


def _factor(file: _Object, key: str) -> float:
    if not -math.inf < (decibels := file.number(key)) < 700:
        raise file.fault(key, f"expected a number of decibels, got {decibels}")
    return 10 ** (decibels / 20) if decibels > _SILENT_DECIBELS else 0


def _rtneural_layer(
    layer: _Object, inputs: int, input_scales: Any, implied: _Implied
) -> Layer | Dense:
    kind = layer.choice("type", "gru", "lstm", "dense", "time-distributed-dense", "activation")
    is_cell = kind in ("gru", "lstm")
    choices = ("tanh",) if is_cell else _DENSE_ACTIVATIONS
    activation = layer.choice("activation", *choices, absent=choices[0])
    if kind == "activation":
        if layer.size("shape", inputs) != inputs:
            raise layer.fault("shape", f"expected the width before it, {inputs}")
        return Dense(input_scales * implied.identity(inputs, inputs), activation=activation)
    units, given = layer.size("shape"), layer.items("weights")
    columns = units * {"gru": 3, "lstm": 4}.get(kind, 1)
    bias_shapes = [(2, columns), (columns,)] if kind == "gru" else [(columns,)]
    shapes = [[(inputs, columns)], *[[(units, columns)]] * is_cell, bias_shapes]
    if len(given) > len(shapes) or (is_cell and len(given) < len(shapes)):
        fault = ": some are left over" if len(given) > len(shapes) else ""
        raise layer.fault("weights", f"expected {len(shapes)} arrays, got {len(given)}{fault}")
    w, *others = (layer.array(f"weights[{i}]", each, *shapes[i]) for i, each in enumerate(given))
    w = input_scales * w
    if not is_cell:
        return Dense(w, *others, activation=activation)
    u, bias = others
    if kind == "lstm":
        return Layer(LstmCell(w, u, bias))
    return Layer(
        GruCell(w, u, *bias, reset="after")
        if bias.ndim == 2
        else GruCell(w, u, bias, reset="before")
    )
