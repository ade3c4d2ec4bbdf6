"""The recurrent operators of a saved model, each with its weights and attributes."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from raggedrnn import _arrays, _core
from raggedrnn._arrays import Array
from raggedrnn._cell import Cell, ElmanCell, GruCell, Layer, LstmCell
from raggedrnn._found import Found
from raggedrnn._paddle import origins
from raggedrnn._paddle.layout import cell_from_paddle
from raggedrnn._paddle.program import Operator
from raggedrnn._paddle.saved_model import SavedModel, damaged_as
from raggedrnn._paddle.weights import cell_of_operator
from raggedrnn._torch.weights import find as find_by_pytorchs_keys

_GRUS = ("fusion_gru", "gru", "multi_gru")
_LSTMS = ("fusion_lstm", "lstm")
_LACKING = (
    *("attention_lstm", "cudnn_lstm", "fused_embedding_fc_lstm", "gru_unit", "lstm_unit", "lstmp"),
    "recurrent",
)
_MODES: dict[Any, type[Cell]] = {
    "GRU": GruCell,
    "LSTM": LstmCell,
    "RNN_TANH": ElmanCell,
    "RNN_RELU": ElmanCell,
}


@dataclass(frozen=True)
class Recurrent:
    """Its methods raise ValueError with the reason if we cannot compute it exactly."""

    name: str  # Its type and its number among those, such as "gru_0".
    operator: Operator
    model: SavedModel

    @property
    def is_gru_operator(self) -> bool:
        return self.operator.type in _GRUS

    def found(self) -> Found:
        kind, mode = self.operator.type, str(self.operator.attributes.get("mode"))
        cell = _MODES.get(mode, LstmCell if "lstm" in kind else GruCell)
        precision = {"int8": "int8", "bfloat16": "bf16"}.get(self._data_type(), "f32")
        return Found(self.name, cell, self.layers, self.caveats, precision=precision)

    def arguments(self) -> dict[str, Any]:
        """Those of a FusionGru or a MultiGru."""
        operator, given = self.operator, self.operator.attributes
        names = ("is_reverse", "origin_mode", "activation", "gate_activation", "force_fp32_output")
        arguments = {name: given[name] for name in names if name in given}
        if operator.type == "gru":
            w, bias = self._with_product()
            return arguments | {"weight_x": w, "weight_h": self._constant("Weight"), "bias": bias}
        read: Any = self._constants if operator.type == "multi_gru" else self._constant
        arguments |= {"weight_x": read("WeightX"), "weight_h": read("WeightH")}
        arguments |= {"bias": read("Bias") if operator.input("Bias") else None}
        if operator.type == "multi_gru" and len(arguments["weight_x"]) != 2 * given.get(
            "layers", 1
        ):
            raise ValueError(f"it has {given.get('layers')} layers, and weights for another number")
        arguments["data_type"] = self._data_type()
        if arguments["data_type"] == "int8":
            scales = given.get("scale_weights") or self._constants("Scale_weights")
            if "scale_data" not in given or not scales:
                raise ValueError(
                    "it is int8, and was saved without its scales: save it with clip_extra=False"
                )
            arguments |= {
                "scale_data": given["scale_data"],
                "shift_data": given.get("shift_data", 0),
            }
            arguments["scale_weights"] = scales
        return arguments

    def layers(self) -> list[Layer]:
        with damaged_as("it is malformed"):
            if self.operator.type in _LACKING:
                raise ValueError(f"the operator {self.operator.type} is not supported")
            if (gates := self.operator.attributes.get("gate_activation", "sigmoid")) != "sigmoid":
                raise ValueError(f"the gate activation {gates} is not supported")
            if self.operator.type == "rnn":
                return self._stack()
            cells = self._gru_cells() if self.is_gru_operator else [self._lstm_cell()]
            if self.operator.type == "multi_gru":
                return list(map(Layer, cells[::2], cells[1::2]))
            return [
                Layer(None, *cells) if self.operator.attributes.get("is_reverse") else Layer(*cells)
            ]

    def caveats(self) -> dict[str, str]:
        states = [
            v for slot in ("H0", "C0", "PreState") for v in self.operator.inputs.get(slot, [])
        ]
        if all(map(origins.is_zero_or_fed, states)):
            return {}
        return {"state": "has a stored or computed initial state, and here starts from zeros"}

    def _data_type(self) -> str:
        """Paddle picks the kernel by the type of X. Its passes also mark operators that they then
        leave in float32, and do not declare the type of what they quantize."""
        x, given = self.operator.input("X"), self.operator.attributes
        if x and x.maker and x.maker.type in ("quantize", "requantize"):
            return "bfloat16" if x.maker.attributes.get("bfloat16") else "int8"
        if x and x.type:
            return "int8" if x.type == "uint8" else x.type
        is_marked = "int8" in (given.get("mkldnn_data_type"), given.get("onednn_data_type"))
        return "int8" if is_marked and given.get("scale_data", 1) != 1 else "float32"

    def _gru_cells(self) -> list[GruCell]:
        given = self.arguments()
        activation = _activation(given.get("activation", "tanh"))

        def cell(w: Array, u: Array, bias: Array | None, scales: Any) -> GruCell:
            if w.dtype == np.int8 and scales is None:
                raise ValueError("its weights are int8 codes without scales")
            steps = 1 / np.ravel(scales) if w.dtype == np.int8 else 1
            w, u = w.astype(np.float32), u.astype(np.float32)
            plain = cell_from_paddle(w, u, bias, origin_mode=bool(given.get("origin_mode")))
            w, u = plain.input_weights * steps, plain.recurrent_weights * steps
            return GruCell(w, u, plain.bias, reset="before", activation=activation)

        parts: list[Any] = list(map(given.get, ("weight_x", "weight_h", "bias", "scale_weights")))
        if self.operator.type != "multi_gru":
            return [cell(*parts)]
        absent = [None] * len(parts[0])
        return [cell(*each) for each in zip(*(part or absent for part in parts), strict=True)]

    def _lstm_cell(self) -> Any:
        given = self.operator.attributes
        if self._data_type() != "float32":
            raise ValueError(f"it is {self._data_type()}, which only the GRU operators may be")
        functions = {given.get(f"{part}_activation", "tanh") for part in ("cell", "candidate")}
        if len(functions) > 1:
            raise ValueError("its cell and its candidate have different activations")
        if self.operator.type == "lstm":
            (w, bias), u = self._with_product(), self._constant("Weight")
        else:
            w, u, bias = map(self._constant, ("WeightX", "WeightH", "Bias"))
        length = len(u) * (7 if given.get("use_peepholes", True) else 4)
        if bias.size < length:
            raise ValueError(f"Bias: expected {length} values, got {bias.size}")
        return cell_of_operator([w, u, bias.ravel()[:length]], _activation(functions.pop()), False)

    def _stack(self) -> list[Layer]:
        """Each cell's two matrices, layer by layer, and then in that order any biases."""
        given, arrays = self.operator.attributes, self._constants("WeightList")
        mode, depth = str(given.get("mode")), given.get("num_layers", 1)
        if mode not in _MODES:
            raise ValueError(f"the mode {mode} is not supported")
        sides = ["", "_reverse"][: 1 + bool(given.get("is_bidirec"))]
        if len(arrays) not in (2 * depth * len(sides), 4 * depth * len(sides)):
            raise ValueError(f"it has {len(arrays)} weights, which do not fit {depth} layer(s)")
        keys = [
            f"{part}_{product}_l{layer}{side}"
            for part in ("weight", "bias")
            for layer in range(depth)
            for side in sides
            for product in ("ih", "hh")
        ]
        activation = {"RNN_RELU": "relu", "RNN_TANH": "tanh"}.get(mode)
        (found,) = find_by_pytorchs_keys(dict(zip(keys, arrays, strict=False)), activation)
        if found.kind is not _MODES[mode]:
            raise ValueError(f"its weights are not those of the mode {mode}")
        return found.layers()

    def _with_product(self) -> tuple[Array, Array]:
        """The weights of the product before it, and its Bias with the product's added."""
        width = self._constant("Weight").shape[-1]
        w, added = origins.product_behind(self.model, self.operator.input("Input"), width)
        own = self._constant("Bias") if self.operator.input("Bias") else np.zeros(width)
        bias = _arrays.weight_array("Bias", own).reshape(1, -1).copy()
        with _core.NearestRounding(), np.errstate(all="ignore"):
            for each in added:
                bias[0, :width] += each
        return w, bias

    def _constants(self, slot: str) -> list[Array]:
        return origins.constants(self.model, self.operator, slot)

    def _constant(self, slot: str) -> Array:
        return origins.constant(self.model, self.operator, slot)


def find(model: SavedModel) -> list[Recurrent]:
    counts: Counter[str] = Counter()
    found = []
    for operator in model.program.operators:
        if operator.type in (*_GRUS, *_LSTMS, "rnn", *_LACKING):
            found.append(Recurrent(f"{operator.type}_{counts[operator.type]}", operator, model))
            counts[operator.type] += 1
    if not found:
        raise ValueError(
            f"{model.path}: the model has no recurrent operator. paddle.nn.RNN, the cells and an "
            "LSTM with proj_size are saved as plain arithmetic: pass such a layer itself to "
            "Rnn.from_paddle"
        )
    return found


def _activation(name: str) -> Any:
    if name not in ("tanh", "relu", "identity"):
        raise ValueError(f"the activation {name} is not supported")
    return name.replace("identity", "linear")
