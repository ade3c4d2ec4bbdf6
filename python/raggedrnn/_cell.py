"""The weights of a model, in the one layout that everything else is converted to."""

from dataclasses import dataclass
from typing import Any, Literal

from raggedrnn import _arrays, _core, _options, _pickling
from raggedrnn._arrays import Array, Tensor


@dataclass(frozen=True, eq=False, init=False, repr=False)
class GruCell:
    """One direction of one layer, holding read-only f32 copies of its weights.

    Columns are three blocks of H: update z, reset r, candidate c. With W, U, b and d for the four
    arrays and g for the activation::

        z  = sigmoid(x Wz + bz + h Uz + dz)
        r  = sigmoid(x Wr + br + h Ur + dr)
        c  = g(x Wc + bc + (r * h) Uc + dc)     reset="before"
        c  = g(x Wc + bc + r * (h Uc + dc))     reset="after"
        h' = z * h + (1 - z) * c

    Shapes and values are checked when a `Gru` is built.

    Args:
        input_weights: [C, 3H]
        recurrent_weights: [H, 3H]
        bias: [3H]
        recurrent_bias: [3H]
        reset: "after" for PyTorch and today's Keras, "before" for Paddle and ONNX's default.
        activation: "tanh" or "relu".
    """

    __module__ = "raggedrnn"

    input_weights: Array
    recurrent_weights: Array
    bias: Array | None
    recurrent_bias: Array | None
    reset: str
    activation: str

    def __init__(
        self,
        input_weights: Tensor,
        recurrent_weights: Tensor,
        bias: Tensor | None = None,
        recurrent_bias: Tensor | None = None,
        *,
        reset: Literal["before", "after"],
        activation: Literal["tanh", "relu"] = "tanh",
    ) -> None:
        def optional(name: str, value: Tensor | None) -> Array | None:
            return None if value is None else _arrays.weight_array(name, value)

        vars(self).update(
            input_weights=_arrays.weight_array("input_weights", input_weights),
            recurrent_weights=_arrays.weight_array("recurrent_weights", recurrent_weights),
            bias=optional("bias", bias),
            recurrent_bias=optional("recurrent_bias", recurrent_bias),
            reset=_options.choice("reset", reset, _core.Reset).name,
            activation=_options.choice("activation", activation, _core.Activation).name,
        )

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.pack(**vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        GruCell.__init__(self, **_pickling.unpack(state))

    def __repr__(self) -> str:
        shapes = f"{list(self.input_weights.shape)}, {list(self.recurrent_weights.shape)}"
        return f"GruCell({shapes}, reset={self.reset!r}, activation={self.activation!r})"


@dataclass(frozen=True)
class Layer:
    """One or both directions. An output row is the forward state, then the backward state."""

    __module__ = "raggedrnn"

    forward: GruCell | None = None
    backward: GruCell | None = None

    def __post_init__(self) -> None:
        for name, cell in vars(self).items():
            if not isinstance(cell, GruCell | None):
                raise TypeError(f"{name}: expected a GruCell or None, got {type(cell).__name__}")

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.pack(**vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        Layer.__init__(self, **_pickling.unpack(state))
