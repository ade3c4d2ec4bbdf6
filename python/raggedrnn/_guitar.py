"""The JSON files of guitar amp models: RTNeural's and AIDA-X's, GuitarML's, and NAM's."""

import json
import math
from typing import Any

import numpy as np

from raggedrnn import _layouts
from raggedrnn._arrays import Array
from raggedrnn._cell import Dense, GruCell, Layer, LstmCell

_DENSE_ACTIVATIONS = ("linear", "tanh", "relu", "sigmoid")
_SILENT_DECIBELS = -90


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

    def size(self, key: str, absent: int | None = None, least: int = 1) -> int:
        """Of a list, the last entry."""
        value = self[key] if absent is None else self.fields.get(key, absent)
        value = value[-1] if isinstance(value, list) and value else value
        if not isinstance(value, int | float) or value not in range(least, 65537):
            raise self.fault(key, f"expected an integer from {least} to 65536, got {value!r:.60}")
        return int(value)

    def number(self, key: str) -> float:
        """Anything else counts as 0, as it does in AIDA-X."""
        value = self.fields.get(key)
        return value if type(value) in (int, float) else 0  # type: ignore[return-value]

    def rate(self, key: str) -> float | None:
        value = self.fields.get(key)
        try:
            rate = None if value in (None, "", -1) else float(str(value))
        except ValueError:
            raise self.fault(key, f"expected a number of Hz, got {value!r:.60}") from None
        return rate

    def array(self, key: str, value: object, *shapes: tuple[int, ...]) -> Array:
        try:
            array = np.array(value)
        except ValueError:
            raise self.fault(key, "expected an array, got rows of different lengths") from None
        if array.dtype.kind not in "if":
            raise self.fault(key, "expected an array of numbers")
        if shapes and array.shape not in shapes:
            raise self.fault(key, f"expected shape {list(shapes[0])}, got {list(array.shape)}")
        if not (np.abs(array) <= np.finfo(np.float32).max).all():
            raise self.fault(key, "expected finite numbers")
        return array.astype(np.float32)


def read(data: bytes) -> dict[str, Any]:
    """The arguments of an `Rnn`."""
    try:
        file = _Object(json.loads(data), "")
    except (RecursionError, ValueError) as error:
        raise ValueError(f"neither an .rrnn file nor a guitar model's JSON: {error}") from None
    for key, reader in [("architecture", _nam), ("model_data", _guitarml), ("layers", _rtneural)]:
        if key in file.fields:
            return reader(file)
    raise ValueError(
        "expected the key layers (RTNeural, AIDA-X), model_data (GuitarML) or architecture (NAM); "
        "a bare state dict does not describe its network, so pass that to Rnn.from_torch"
    )


def _nam(file: _Object) -> dict[str, Any]:
    file.choice("architecture", "LSTM")
    config = file.child("config")
    width, units = config.size("input_size"), config.size("hidden_size")
    if config.size("in_channels", width) != width:
        raise config.fault("in_channels", f"expected the input_size, {width}")
    depth, outputs = config.size("num_layers"), config.size("out_channels", 1)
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
    for k in range(config.size("num_layers", 1)):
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
    count = config.size("skip", 1, least=0)
    if count not in (0, 1, outputs) or count > inputs:
        raise config.fault("skip", f"expected 0, 1 or the output_size, got {count}")
    skip = np.eye(inputs, 1).repeat(outputs, 1) if count == 1 else np.eye(inputs, outputs)
    return {"layers": layers, "skip": skip if count else None}


def _rtneural(file: _Object) -> dict[str, Any]:
    inputs = width = file.size("in_shape")
    layers: list[Any] = []
    gain_in, gain_out = (_factor(file, key) for key in ("in_gain", "out_gain"))
    input_scales = np.r_[gain_in, np.ones(inputs - 1)][:, None]  # The knobs are not scaled.
    for i, entry in enumerate(file.items("layers")):
        layer = _Object(entry, f"layers[{i}]")
        layers.append(_rtneural_layer(layer, width, input_scales if i == 0 else 1))
        width = layer.size("shape", width)
    if gain_out != 1:
        layers.append(Dense(gain_out * np.eye(width)))
    if (skips := file.number("in_skip")) not in (0, 1):
        raise file.fault("in_skip", f"expected 0 or 1, got {skips}")
    skip = gain_in * gain_out * np.eye(inputs, 1).repeat(width, 1) if skips else None
    has_metadata = isinstance(file.fields.get("metadata"), dict)
    rate = (file.child("metadata").rate("samplerate") if has_metadata else None) or file.rate(
        "samplerate"
    )
    return {"layers": layers, "skip": skip, "sample_rate": rate}


def _factor(file: _Object, key: str) -> float:
    if not -math.inf < (decibels := file.number(key)) < 700:
        raise file.fault(key, f"expected a number of decibels, got {decibels}")
    return 10 ** (decibels / 20) if decibels > _SILENT_DECIBELS else 0


def _rtneural_layer(layer: _Object, inputs: int, input_scales: Any) -> Layer | Dense:
    kind = layer.choice("type", "gru", "lstm", "dense", "time-distributed-dense", "activation")
    is_cell = kind in ("gru", "lstm")
    choices = ("tanh",) if is_cell else _DENSE_ACTIVATIONS
    activation = layer.choice("activation", *choices, absent=choices[0])
    if kind == "activation":
        if layer.size("shape", inputs) != inputs:
            raise layer.fault("shape", f"expected the width before it, {inputs}")
        return Dense(input_scales * np.eye(inputs), activation=activation)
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
