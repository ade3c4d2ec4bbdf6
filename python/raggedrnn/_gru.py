"""A stack of GRU layers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from raggedrnn import _arrays, _core, _options
from raggedrnn._arrays import Array, Tensor
from raggedrnn._stream import Stream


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

    def __repr__(self) -> str:
        shapes = f"{list(self.input_weights.shape)}, {list(self.recurrent_weights.shape)}"
        return f"GruCell({shapes}, reset={self.reset!r}, activation={self.activation!r})"


@dataclass(frozen=True)
class Layer:
    """One or both directions. An output row is the forward state, then the backward state."""

    forward: GruCell | None = None
    backward: GruCell | None = None

    def __post_init__(self) -> None:
        for name, cell in vars(self).items():
            if not isinstance(cell, GruCell | None):
                raise TypeError(f"{name}: expected a GruCell or None, got {type(cell).__name__}")


def _native_cell(cell: GruCell | None) -> _core.Cell | None:
    if cell is None:
        return None
    return _core.Cell(
        cell.input_weights,
        cell.recurrent_weights,
        cell.bias,
        cell.recurrent_bias,
        _core.Reset[cell.reset],
        _core.Activation[cell.activation],
    )


class Gru:
    """A stack of layers with its weights packed. Immutable, and safe to call from many threads.

    Args:
        layers: From the input to the output.
        precision: "f32", "bf16" or "int8": how the matrix products are computed.
        isa: One of `isas()`. The default is RAGGEDRNN_ISA, or else the best.
    """

    def __init__(
        self, layers: Iterable[Layer], precision: str = "f32", isa: str | None = None
    ) -> None:
        if not isinstance(layers, Iterable):
            raise TypeError(f"layers: expected a list of Layer, got {type(layers).__name__}")
        self._layers = tuple(layers)
        for layer in self._layers:
            if not isinstance(layer, Layer):
                raise TypeError(f"layers: expected each to be a Layer, got {type(layer).__name__}")
        self._precision = precision
        self._native = _core.Gru(
            [(_native_cell(each.forward), _native_cell(each.backward)) for each in self._layers],
            _options.choice("precision", precision, _core.Precision),
            _options.isa_name(isa),
        )

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self._layers

    @property
    def precision(self) -> str:
        return self._precision

    @property
    def isa(self) -> str:
        return self._native.isa

    @property
    def input_size(self) -> int:
        return self._native.input_size

    @property
    def output_size(self) -> int:
        return self._native.output_size

    @property
    def state_size(self) -> int:
        """The widths of all cells together."""
        return self._native.state_size

    def __call__(
        self,
        x: Tensor,
        lengths: Tensor | None = None,
        *,
        offsets: Tensor | None = None,
        state: Tensor | None = None,
        out: Tensor | None = None,
        threads: int | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Runs a batch of N sequences, in any order and of any lengths, 0 included.

        Args:
            x: [rows, C] with the sequences end to end, or padded [N, S, C]; f32 or bf16.
            lengths: [N]. Without lengths or offsets, every row of x counts.
            offsets: [N + 1], from 0 to rows, in place of lengths. Not for padded input.
            state: [N, state_size]: each layer's forward and then backward state. Zeros by default.
            out: Receives y. It must not overlap x or state.
            threads: The most to use. The result does not depend on it.

        Returns:
            y, in the form and type of x and zero past a padded sequence's end, and the final
            state in f32.
        """
        if lengths is not None and offsets is not None:
            raise ValueError("lengths and offsets: expected one of them, got both")
        rows = _arrays.input_array("x", x)
        if rows.ndim not in (2, 3):
            raise ValueError(f"x: expected shape [rows, C] or [N, S, C], got {list(rows.shape)}")
        sequences = len(rows) if rows.ndim == 3 else 1
        if lengths is not None:
            lengths = _arrays.index_array("lengths", lengths)
            sequences = len(lengths)
        if offsets is not None:
            offsets = _arrays.index_array("offsets", offsets)
            sequences = max(len(offsets) - 1, 0)
        if state is not None:
            state = _arrays.f32_array("state", state)
            if state.ndim != 2:
                expected = [sequences, self.state_size]
                raise ValueError(f"state: expected shape {expected}, got {list(state.shape)}")

        y = _arrays.output_array(out, (*rows.shape[:-1], self.output_size), rows.dtype)
        final = np.empty((sequences, self.state_size), np.float32)
        self._native.run(
            _arrays.native(rows),
            lengths,
            offsets,
            _arrays.native(y),
            state,
            final,
            _options.thread_count(threads),
        )
        return _arrays.like(x, y) if out is None else out, _arrays.like(x, final)

    def stream(self, batch: int = 1) -> Stream:
        """A stream of `batch` independent slots, all starting from zeros. Forward layers only."""
        return Stream(self._native, batch)

    def __repr__(self) -> str:
        return (
            f"<Gru {self.input_size} -> {self.output_size}, {len(self._layers)} layer(s), "
            f"{self.precision} on {self.isa}>"
        )
