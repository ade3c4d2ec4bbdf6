"""Resize, to the nearest element. Positions are found in float32, so that ties fall as they do in
ONNX Runtime."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from raggedrnn._arrays import Array
from raggedrnn._graph import Value, check_size
from raggedrnn._onnx.compiler.movement import take
from raggedrnn._onnx.compiler.operators import Node, ints, operator


class _Axis(NamedTuple):
    size: np.float32
    new_size: np.float32
    scale: np.float32
    start: np.float32  # The region of interest, from 0 to 1.
    end: np.float32


def _half_pixel(i: Array, a: _Axis) -> Array:
    return (i + 0.5) / a.scale - 0.5


def _centred(i: Array, a: _Axis) -> Array:
    offset = a.size / 2 * (1 - a.new_size / (a.scale * a.size))
    return np.asarray(offset + (i.astype(float) + 0.5) / a.scale - 0.5, np.float32)


def _cropped(i: Array, a: _Axis) -> Array:
    if a.new_size == 1:
        return i + (a.start + a.end) * (a.size - 1) / 2
    return a.start * (a.size - 1) + i * (a.end - a.start) * (a.size - 1) / (a.new_size - 1)


# Where in the input each position of the output lies.
_POSITIONS: dict[str, Callable[[Array, _Axis], Array]] = {
    "half_pixel": _half_pixel,
    "half_pixel_symmetric": _centred,
    "pytorch_half_pixel": lambda i, a: _half_pixel(i, a) if a.new_size > 1 else i,
    "align_corners": lambda i, a: i * (a.size - 1) / max(a.new_size - 1, np.float32(1)),
    "asymmetric": lambda i, a: i / a.scale,
    "tf_half_pixel_for_nn": lambda i, a: (i + 0.5) / a.scale,
    "tf_crop_and_resize": _cropped,
}
_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda p: np.ceil(p - 0.5),
    "round_prefer_ceil": lambda p: np.floor(p + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


@operator(
    "Resize",
    "Upsample",
    computed=1,
    folds=True,
    mode=("nearest",),
    antialias=(0,),
    coordinate_transformation_mode=_POSITIONS,
    nearest_mode=_ROUNDINGS,
    keep_aspect_ratio_policy=("stretch", "not_larger", "not_smaller"),
)
def resize(
    x: Value,
    roi: Any = None,
    scales: Any = None,
    sizes: Any = None,
    *,
    axes: list[int] | None = None,
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    keep_aspect_ratio_policy: str = "stretch",
    extrapolation_value: float = 0,
    mode: str = "nearest",
    antialias: int = 0,
    cubic_coeff_a: float = 0,  # These two are for other modes.
    exclude_outside: int = 0,
    node: Node,
) -> Value:
    if is_old := node.opset < 11:
        scales, coordinate_transformation_mode = roi if scales is None else scales, "asymmetric"
    crops = coordinate_transformation_mode == "tf_crop_and_resize"
    axes = axes or list(range(x.ndim))
    old = np.array([x.shape[axis] for axis in axes], np.float32)
    starts, ends = roi.astype(np.float32).reshape(2, -1) if crops else (0 * old, 0 * old + 1)
    if sizes is None or not sizes.size:
        scales = np.asarray(scales, np.float32)
        new = np.floor(old * scales)
    elif keep_aspect_ratio_policy == "stretch":
        scales = (new := sizes.astype(np.float32)) / old
    else:
        choose = min if keep_aspect_ratio_policy == "not_larger" else max
        scales = np.full_like(old, choose(sizes.astype(np.float32) / old))
        new = np.floor(old * scales + 0.5)
    check_size(*ints(new))

    for axis, *fields in zip(axes, old, new, scales, starts, ends, strict=True):
        each = _Axis(*fields)
        positions = np.arange(each.new_size, dtype=np.float32)
        positions = _POSITIONS[coordinate_transformation_mode](positions, each)
        rounding = ("ceil" if each.scale < 1 else "floor") if is_old else nearest_mode
        indices = np.clip(_ROUNDINGS[rounding](positions), 0, each.size - 1).astype(int)
        if crops:
            indices[(positions < 0) | (positions > each.size - 1)] = x.shape[axis]
        x = take(x, indices, axis, np.float32(extrapolation_value) if crops else None)
    return x
