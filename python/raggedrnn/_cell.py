"""The weights of a model, in the one layout that everything else is converted to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias, get_args

from raggedrnn import _arrays, _core, _options, _pickling
from raggedrnn._arrays import Array, Tensor

Activation: TypeAlias = Literal["tanh", "relu", "linear"]


def check_widths(name: str, shape: Sequence[int], gates: int = 1) -> None:
    """For weights [inputs, gates * units], before anything is copied: they may be only mapped."""
    if len(shape) == 2 and max(shape[0], shape[1] / gates) > _core.MAX_WIDTH:
        raise ValueError(
            f"{name}: expected widths H and C from 1 to {_core.MAX_WIDTH}, got {shape[0]} inputs "
            f"and {shape[1] // gates} units"
        )


class _Stored:
    """Pickled as the arguments that make it, so that loading checks them again."""

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.pack(**vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        ours: Any = next(cls for cls in type(self).__mro__ if cls.__module__ == "raggedrnn")
        ours.__init__(self, **_pickling.unpack(state))


@dataclass(frozen=True)
class HardSigmoid(_Stored):
    """min(max(slope * a + 0.5, 0), 1). The slope is 0.2 in Keras 2, and 1/6 in Keras 3."""

    __module__ = "raggedrnn"

    slope: float

    def __post_init__(self) -> None:
        vars(self).update(slope=_options.positive("slope", self.slope))


GateActivation: TypeAlias = Literal["sigmoid"] | HardSigmoid


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Cell(_Stored):
    """What every kind of cell has."""

    _KIND: ClassVar[str]  # As other frameworks name it.
    _GATES: ClassVar[int]

    input_weights: Array
    recurrent_weights: Array
    bias: Array | None
    activation: str

    def __init__(
        self, input_weights: Tensor, recurrent_weights: Tensor, activation: str, **more: Tensor
    ) -> None:
        given = {"input_weights": input_weights, "recurrent_weights": recurrent_weights, **more}
        arrays = {
            k: _arrays.as_numpy(k, v) for k, v in given.items() if k not in more or v is not None
        }
        for name, array in arrays.items():
            check_widths(name, array.shape, 1 if name == "projection" else self._GATES)
        vars(self).update(
            dict.fromkeys(given) | {k: _arrays.weight_array(k, v) for k, v in arrays.items()},
            activation=_options.one_of("activation", activation, get_args(Activation)),
        )

    def _native(self) -> _core.Cell:
        raise NotImplementedError

    def __repr__(self) -> str:
        shapes = f"{list(self.input_weights.shape)}, {list(self.recurrent_weights.shape)}"
        usual = {"activation": self.activation} | {
            name: value
            for name, value in vars(self).items()
            if isinstance(value, str | float | HardSigmoid) and value != "sigmoid"
        }
        options = ", ".join(f"{name}={usual[name]!r}" for name in sorted(usual, reverse=True))
        return f"{type(self).__name__}({shapes}, {options})"


def _checked_gates(value: object) -> object:
    if isinstance(value, HardSigmoid) or (isinstance(value, str) and value == "sigmoid"):
        return value
    raise ValueError(f"gate_activation: expected 'sigmoid' or a HardSigmoid, got {value!r}")


def _in_f32(value: float | None) -> float | None:
    return None if value is None else _arrays.f32_number(value)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class GruCell(Cell):
    """One direction of one layer, holding read-only f32 copies of its weights.

    Columns are three blocks of H: update z, reset r, candidate c. With W, U, b and d for the four
    arrays, g for the activation and s for the gate activation::

        z  = s(x Wz + bz + h Uz + dz)
        r  = s(x Wr + br + h Ur + dr)
        c  = g(x Wc + bc + (r * h) Uc + dc)     reset="before"
        c  = g(x Wc + bc + r * (h Uc + dc))     reset="after"
        h' = z * h + (1 - z) * c

    Shapes and values are checked when a model is built.

    Args:
        input_weights: [C, 3H]
        recurrent_weights: [H, 3H]
        bias: [3H]
        recurrent_bias: [3H]
        reset: "after" for PyTorch and today's Keras, "before" for Paddle and ONNX's default.
        activation: "tanh", "relu" or "linear".
        gate_activation: "sigmoid", or a `HardSigmoid`.
    """

    __module__ = "raggedrnn"
    _KIND = "GRU"
    _GATES = 3

    recurrent_bias: Array | None
    reset: str
    gate_activation: GateActivation

    def __init__(
        self,
        input_weights: Tensor,
        recurrent_weights: Tensor,
        bias: Tensor | None = None,
        recurrent_bias: Tensor | None = None,
        *,
        reset: Literal["before", "after"],
        activation: Activation = "tanh",
        gate_activation: GateActivation = "sigmoid",
    ) -> None:
        super().__init__(
            input_weights, recurrent_weights, activation, bias=bias, recurrent_bias=recurrent_bias
        )
        vars(self).update(
            reset=_options.choice("reset", reset, _core.Reset).name,
            gate_activation=_checked_gates(gate_activation),
        )

    def _native(self) -> _core.Cell:
        return _core.gru_cell(
            self.input_weights,
            self.recurrent_weights,
            self.bias,
            self.recurrent_bias,
            _core.Reset[self.reset],
            _core.Activation[self.activation],
            _in_f32(getattr(self.gate_activation, "slope", None)),
        )


@dataclass(frozen=True, eq=False, init=False, repr=False)
class LstmCell(Cell):
    """One direction of one layer, holding read-only f32 copies of its weights.

    Columns are four blocks of H: input i, forget f, candidate g, output o. With W, U, b, p and M
    for the arrays, a for the activation and s for the gate activation::

        i  = s(x Wi + h Ui + bi + pi * c)
        f  = s(x Wf + h Uf + bf + pf * c)
        g  = a(x Wg + h Ug + bg)
        c' = f * c + i * g
        o  = s(x Wo + h Uo + bo + po * c')
        h' = (o * a(c')) M

    Its state is h [P], then c [H]. Without a projection, P = H.

    Args:
        input_weights: [C, 4H]
        recurrent_weights: [P, 4H]
        bias: [4H]
        peepholes: [3H], for i, f and o.
        projection: [H, P]
        clip: Limits the sums of i, f, g and o, but never c, as in ONNX Runtime.
        activation: "tanh", "relu" or "linear".
        gate_activation: "sigmoid", or a `HardSigmoid`.
    """

    __module__ = "raggedrnn"
    _KIND = "LSTM"
    _GATES = 4

    peepholes: Array | None
    projection: Array | None
    clip: float | None
    gate_activation: GateActivation

    def __init__(
        self,
        input_weights: Tensor,
        recurrent_weights: Tensor,
        bias: Tensor | None = None,
        *,
        peepholes: Tensor | None = None,
        projection: Tensor | None = None,
        clip: float | None = None,
        activation: Activation = "tanh",
        gate_activation: GateActivation = "sigmoid",
    ) -> None:
        optional = {"bias": bias, "peepholes": peepholes, "projection": projection}
        super().__init__(input_weights, recurrent_weights, activation, **optional)
        vars(self).update(
            clip=None if clip is None else _options.positive("clip", clip),
            gate_activation=_checked_gates(gate_activation),
        )

    def _native(self) -> _core.Cell:
        return _core.lstm_cell(
            self.input_weights,
            self.recurrent_weights,
            self.bias,
            self.peepholes,
            self.projection,
            _in_f32(self.clip),
            _core.Activation[self.activation],
            _in_f32(getattr(self.gate_activation, "slope", None)),
        )


@dataclass(frozen=True, eq=False, init=False, repr=False)
class ElmanCell(Cell):
    """The plain recurrent cell, h' = activation(x W + h U + b), with read-only f32 weights.

    Args:
        input_weights: [C, H]
        recurrent_weights: [H, H]
        bias: [H]
        activation: "tanh", "relu" or "linear".
    """

    __module__ = "raggedrnn"
    _KIND = "RNN"
    _GATES = 1

    def __init__(
        self,
        input_weights: Tensor,
        recurrent_weights: Tensor,
        bias: Tensor | None = None,
        *,
        activation: Activation = "tanh",
    ) -> None:
        super().__init__(input_weights, recurrent_weights, activation, bias=bias)

    def _native(self) -> _core.Cell:
        activation = _core.Activation[self.activation]
        return _core.elman_cell(self.input_weights, self.recurrent_weights, self.bias, activation)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Dense(_Stored):
    """A layer without a state: y = activation(x W + b) for each row, with read-only f32 weights.

    Args:
        weights: [C, O]
        bias: [O]
        activation: "linear", "tanh", "relu" or "sigmoid".
    """

    __module__ = "raggedrnn"
    _KIND: ClassVar[str] = "Dense"

    weights: Array
    bias: Array | None
    activation: str

    def __init__(
        self,
        weights: Tensor,
        bias: Tensor | None = None,
        *,
        activation: Activation | Literal["sigmoid"] = "linear",
    ) -> None:
        check_widths("weights", (weights := _arrays.as_numpy("weights", weights)).shape)
        vars(self).update(
            weights=_arrays.weight_array("weights", weights),
            bias=None if bias is None else _arrays.weight_array("bias", bias),
            activation=_options.choice("activation", activation, _core.Activation).name,
        )

    def _native(self) -> _core.Cell:
        return _core.dense(self.weights, self.bias, _core.Activation[self.activation])

    def __repr__(self) -> str:
        return f"Dense({list(self.weights.shape)}, activation={self.activation!r})"


@dataclass(frozen=True)
class Layer(_Stored):
    """One or both directions. An output row is the forward cell's h, then the backward cell's.

    Args:
        input_precision: For this layer's product x W, in place of the model's precision.
        recurrent_precision: Likewise for its products of the state.
    """

    __module__ = "raggedrnn"

    # Any, so that a type checker lets a caller read the fields of the kind that it put here.
    forward: Any = None
    backward: Any = None
    input_precision: str | None = None
    recurrent_precision: str | None = None

    def __post_init__(self) -> None:
        for name in ("forward", "backward"):
            if not isinstance(cell := getattr(self, name), Cell | None):
                raise TypeError(
                    f"{name}: expected a cell such as GruCell, or None, got {type(cell).__name__}"
                )
        for name in ("input_precision", "recurrent_precision"):
            if (precision := getattr(self, name)) is not None:
                _options.precision(precision, name)


def cells_of(layer: Layer | Dense) -> list[Any]:
    if isinstance(layer, Dense):
        return []
    return [cell for cell in (layer.forward, layer.backward) if cell is not None]
