"""PaddlePaddle's GRU operators, with Paddle's tensors, attributes and rounding, and no Paddle.

Arrays must have the types that Paddle's operators take: nothing is converted.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from raggedrnn import _arrays, _core, _options
from raggedrnn._arrays import Array, Tensor
from raggedrnn._paddle import operators
from raggedrnn._paddle.saved_model import DamageError, SavedModel, damaged_as
from raggedrnn._paddle.tensor_file import read_tensor, read_tensors
from raggedrnn._results import Result
from raggedrnn._rnn import Rnn
from raggedrnn._tracing import untraced
from raggedrnn._warnings import warn

__all__ = [
    "FusionGru",
    "MultiGru",
    "calibrate",
    "dequantize",
    "load",
    "quantize",
    "read_tensor",
    "read_tensors",
    "weight_scales",
]

_PRECISIONS = {
    "float32": _core.Precision.f32,
    "bfloat16": _core.Precision.bf16,
    "int8": _core.Precision.int8,
}
_ELEMENT_TYPES = ("float32", "bfloat16", "uint8", "int8")


def _tensor(name: str, value: Tensor) -> Array:
    """The native module decides which of the element types suits the mode."""
    return _arrays.typed_array(name, value, _ELEMENT_TYPES)


def _weights(
    weight_x: Tensor, weight_h: Tensor, bias: Tensor | None, scales: Tensor | None, suffix: str = ""
) -> _core.PaddleWeights:
    scale_list = []
    if scales is not None:
        name = f"scale_weights{suffix}"
        array = _arrays.as_numpy(name, scales)
        if array.dtype.kind not in "fiu":
            raise TypeError(f"{name}: expected numbers, got {array.dtype}")
        if not array.size:
            raise ValueError(f"{name}: expected 1 or 3H values, got 0")
        scale_list = _arrays.rounded_to_f32(array).ravel().tolist()
    return _core.PaddleWeights(
        _arrays.native(_tensor(f"weight_x{suffix}", weight_x)),
        _arrays.native(_tensor(f"weight_h{suffix}", weight_h)),
        None if bias is None else _arrays.native(_tensor(f"bias{suffix}", bias)),
        scale_list,
    )


def _f32(name: str, value: float) -> float:
    return _arrays.f32_number(_options.real(name, value))


def _mode(data_type: str, force_fp32_output: bool, scale: float, shift: float) -> _core.PaddleMode:
    return _core.PaddleMode(
        _PRECISIONS[_options.one_of("data_type", data_type, _PRECISIONS)],
        _options.flag("force_fp32_output", force_fp32_output),
        _f32("scale_data", scale),
        _f32("shift_data", shift),
    )


def _offsets(offsets: Tensor) -> Array:
    """Takes the offsets themselves, or a LoD of one level."""
    if offsets is None:
        raise ValueError("offsets: expected N + 1 row indices (Paddle's LoD), got None")
    if isinstance(offsets, list | tuple) and offsets and np.ndim(offsets[0]) > 0:
        if len(offsets) > 1:
            raise ValueError(f"offsets: expected one level, got {len(offsets)}")
        offsets = offsets[0]
    return _arrays.index_array("offsets", offsets)


def _output_type(data_type: str, force_fp32_output: bool) -> np.dtype[Any]:
    if force_fp32_output or data_type == "float32":
        return _arrays.F32
    return np.dtype(np.uint8) if data_type == "int8" else _arrays.bf16()


def _numerics(*values: Any) -> dict[str, Any]:
    names = ("data_type", "force_fp32_output", "scale_data", "shift_data", "scale_weights")
    return dict(zip(names, values, strict=True))


def _hidden(x: Tensor, rows: Array, width: int, dtype: np.dtype[Any], out: Tensor | None) -> Result:
    if rows.ndim not in (2, 3):
        raise ValueError(f"x: expected shape [T, C] or [T, 1, C], got {list(rows.shape)}")
    return Result(x, (len(rows), width), dtype, out)


class _Operator:
    _native: Any
    _attributes: dict[str, Any]

    @property
    def attributes(self) -> Mapping[str, Any]:
        """Its attributes under the names of their arguments, such as `scale_data`."""
        return MappingProxyType(self._attributes)


class FusionGru(_Operator):
    """Paddle's `fusion_gru`: one direction of one layer. Immutable and thread-safe.

    Args:
        weight_x: [C, 3H], float32 or bfloat16; or int8 codes, with `scale_weights`.
        weight_h: [H, 3H] in the same type, holding (Uz | Ur) and then Uc, end to end.
        bias: float32 [1, 3H].
        is_reverse: Runs each sequence from its last row to its first.
        origin_mode: Whether z weighs the old state, and not the candidate.
        activation: "tanh", or "relu" outside int8.
        gate_activation: "sigmoid".
        use_seq: Has no effect on the result, in Paddle or here.
        data_type: "float32", "bfloat16" or "int8". x is then float32, bfloat16 or uint8.
        force_fp32_output: Gives float32 instead of the type of x.
        scale_data: With `shift_data`, the grid of the input, state and output; see `calibrate`.
        shift_data: From 0 to 255.
        scale_weights: 3H values, or one for all columns. By default `weight_scales`.
        isa: One of `raggedrnn.isas()`.
    """

    def __init__(
        self,
        weight_x: Tensor,
        weight_h: Tensor,
        bias: Tensor | None = None,
        *,
        is_reverse: bool = False,
        origin_mode: bool = False,
        activation: str = "tanh",
        gate_activation: str = "sigmoid",
        use_seq: bool = True,
        data_type: str = "float32",
        force_fp32_output: bool = False,
        scale_data: float = 1.0,
        shift_data: float = 0.0,
        scale_weights: Tensor | None = None,
        isa: str | None = None,
    ) -> None:
        _options.one_of("gate_activation", gate_activation, ["sigmoid"])
        _options.flag("use_seq", use_seq)
        self._native = _core.FusionGru(
            _weights(weight_x, weight_h, bias, scale_weights),
            _options.flag("is_reverse", is_reverse),
            _options.flag("origin_mode", origin_mode),
            _core.Activation[_options.one_of("activation", activation, ["tanh", "relu"])],
            _mode(data_type, force_fp32_output, scale_data, shift_data),
            _options.isa_name(isa),
        )
        self._output_type = _output_type(data_type, force_fp32_output)
        self._attributes = {
            "is_reverse": is_reverse,
            "origin_mode": origin_mode,
            "activation": activation,
            **_numerics(data_type, force_fp32_output, scale_data, shift_data, scale_weights),
        }

    @untraced
    def __call__(
        self,
        x: Tensor,
        offsets: Tensor,
        h0: Tensor | None = None,
        *,
        out: Tensor | None = None,
        threads: int | None = None,
    ) -> Tensor:
        """Maps x, [T, C] or [T, 1, C] with N + 1 offsets, to [T, H].

        h0 [N, H] is float32 or bfloat16, or in int8 float32 or uint8.
        """
        rows = _tensor("x", x)
        result = _hidden(x, rows, self._native.output_size, self._output_type, out)
        with result as hidden:
            self._native.run(
                _arrays.native(rows),
                _offsets(offsets),
                hidden,
                h0=None if h0 is None else _arrays.native(_tensor("h0", h0)),
                threads=_options.thread_count(threads),
            )
        return result.tensor


class MultiGru(_Operator):
    """Paddle's `multi_gru`: a stack of L bidirectional layers. Immutable and thread-safe.

    `weight_x`, `weight_h`, `bias` and `scale_weights` are lists of 2L entries: each layer's forward
    and then backward direction. Entries of the last two may be None. All else is as for
    `FusionGru`, but `activation` is "tanh" only.
    """

    def __init__(
        self,
        weight_x: Sequence[Tensor],
        weight_h: Sequence[Tensor],
        bias: Sequence[Tensor | None] | None = None,
        *,
        origin_mode: bool = False,
        activation: str = "tanh",
        gate_activation: str = "sigmoid",
        data_type: str = "float32",
        force_fp32_output: bool = False,
        scale_data: float = 1.0,
        shift_data: float = 0.0,
        scale_weights: Sequence[Tensor | None] | None = None,
        isa: str | None = None,
    ) -> None:
        _options.one_of("activation", activation, ["tanh"])
        _options.one_of("gate_activation", gate_activation, ["sigmoid"])
        absent = [None] * len(weight_x)
        lists = {
            "weight_x": weight_x,
            "weight_h": weight_h,
            "bias": absent if bias is None else bias,
            "scale_weights": absent if scale_weights is None else scale_weights,
        }
        for name, entries in lists.items():
            if len(entries) != len(weight_x):
                raise ValueError(
                    f"{name}: expected {len(weight_x)} entries like weight_x, got {len(entries)}"
                )
        self._native = _core.MultiGru(
            [
                _weights(w, u, b, scales, f"[{i}]")
                for i, (w, u, b, scales) in enumerate(zip(*lists.values(), strict=True))
            ],
            _options.flag("origin_mode", origin_mode),
            _mode(data_type, force_fp32_output, scale_data, shift_data),
            _options.isa_name(isa),
        )
        self._output_type = _output_type(data_type, force_fp32_output)
        self._attributes = {
            "origin_mode": origin_mode,
            "activation": activation,
            **_numerics(data_type, force_fp32_output, scale_data, shift_data, scale_weights),
        }

    @untraced
    def __call__(
        self, x: Tensor, offsets: Tensor, *, out: Tensor | None = None, threads: int | None = None
    ) -> Tensor:
        """Maps x, [T, C] or [T, 1, C] with N + 1 offsets, to [T, 2H] for the last layer's H."""
        rows = _tensor("x", x)
        result = _hidden(x, rows, self._native.output_size, self._output_type, out)
        with result as hidden:
            self._native.run(
                _arrays.native(rows),
                _offsets(offsets),
                hidden,
                threads=_options.thread_count(threads),
            )
        return result.tensor


def load(
    path: str | os.PathLike[str], precision: str = "f32", *, isa: str | None = None
) -> dict[str, FusionGru | MultiGru | Rnn]:
    """Reads the recurrent operators of a saved inference model, in order, by names such as "gru_0".

    `fusion_gru` and `gru` become a `FusionGru`, `multi_gru` a `MultiGru`, and `rnn`, `lstm` and
    `fusion_lstm` an `Rnn`. `gru` and `lstm` include the product before them, and take its input.
    One warning names those that we cannot run.

    Args:
        path: The model's folder, its `__model__`, .pdmodel or .json file, or their prefix.
        precision: As for `Rnn`, for the operators that take float32, which they still do. Those
            that were saved in int8 or bfloat16 keep Paddle's own arithmetic.

    Raises:
        ValueError: A file is damaged, or the model has no operator that we can run.
    """
    _options.precision(precision)
    _options.isa_name(isa)
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path: expected a str or a Path, got {type(path).__name__}")
    loaded, left = {}, []
    for each in operators.find(SavedModel(Path(path))):
        try:
            with damaged_as("it is malformed"):
                loaded[each.name] = _runnable(each, precision, isa)
        except DamageError:
            raise
        except ValueError as error:
            left.append(f"{each.name} ({error})")
    if not loaded:
        raise ValueError(f"{os.fspath(path)}: raggedrnn cannot run {', '.join(left)}")
    if left:
        warn(f"raggedrnn leaves out what it cannot run: {', '.join(left)}")
    return loaded


def _runnable(
    saved: operators.Recurrent, precision: str, isa: str | None
) -> FusionGru | MultiGru | Rnn:
    result: FusionGru | MultiGru | Rnn
    if saved.is_gru_operator:
        kind = MultiGru if saved.operator.type == "multi_gru" else FusionGru
        result = kind(**saved.arguments(), isa=isa)
        if precision != "f32" and result.attributes["data_type"] == "float32":
            result._native = _InPrecision(Rnn(saved.layers(), precision, isa))
    else:
        result = Rnn(saved.layers(), precision, isa)
    for argument, caveat in saved.caveats().items():
        warn(f"{saved.name} {caveat}: pass it as {'h0' if saved.is_gru_operator else argument}=")
    return result


class _InPrecision:
    """Stands in for a native operator, with our own arithmetic in place of Paddle's."""

    def __init__(self, model: Rnn) -> None:
        self._model, self.output_size = model, model.output_size

    def run(
        self, x: Array, offsets: Array, hidden: Array, *, h0: Array | None = None, threads: int
    ) -> None:
        rows = x[:, 0] if x.ndim == 3 and x.shape[1] == 1 else x
        if rows.ndim != 2:
            raise ValueError(f"x: expected shape [T, C] or [T, 1, C], got {list(x.shape)}")
        self._model(rows, offsets=offsets, state=h0, out=hidden, threads=threads or None)


def weight_scales(weight_x: Tensor, weight_h: Tensor) -> Array:
    """127 over the largest magnitude (at least 1e-12) in each of the 3H columns of both."""
    matrices = _tensor("weight_x", weight_x), _tensor("weight_h", weight_h)
    return np.array(_core.weight_scales(*map(_arrays.native, matrices)), np.float32)


def calibrate(x: Tensor) -> tuple[float, float]:
    """The `scale_data` and `shift_data` that cover this sample input, and the state's [-1, 1]."""
    return _core.calibrate(_arrays.f32_array("x", x).ravel())


@untraced
def quantize(x: Tensor, scale: float, shift: float) -> Tensor:
    """clamp(round(x * scale + shift), 0, 255) as uint8. Ties go to even, and NaN counts as 0."""
    values = _arrays.f32_array("x", x)
    codes = Result(x, values.shape, np.dtype(np.uint8))
    _core.quantize(values.ravel(), _f32("scale", scale), _f32("shift", shift), codes.array.ravel())
    return codes.tensor


@untraced
def dequantize(codes: Tensor, scale: float, shift: float) -> Tensor:
    """(codes - shift) / scale as float32."""
    array = _arrays.typed_array("codes", codes, ["uint8"])
    values = Result(codes, array.shape, _arrays.F32)
    _core.dequantize(
        array.ravel(), _f32("scale", scale), _f32("shift", shift), values.array.ravel()
    )
    return values.tensor
