"""The geometry of convolutions and pools, from the attributes that they share."""

from collections.abc import Sequence

import numpy as np

from raggedrnn._arrays import Array
from raggedrnn._graph import Window, check_size

AUTO_PADS = ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")


def per_axis(given: Sequence[int] | None, count: int, default: int) -> list[int]:
    if given and len(given) != count:
        raise ValueError(f"expected {count} values for its axes, got {list(given)}")
    return list(given or [default] * count)


def share_before(total: int, auto_pad: str) -> int:
    """The part of a padding that goes at the start of an axis."""
    return total // 2 if auto_pad == "SAME_UPPER" else total - total // 2


def windows_of(
    sizes: Sequence[int],
    kernel: Sequence[int],
    auto_pad: str,
    pads: Sequence[int] | None,
    strides: Sequence[int] | None,
    dilations: Sequence[int] | None,
    ceil_mode: int = 0,
) -> list[tuple[Window, int]]:
    """Each axis's window, and the padding after its end."""
    rank = len(sizes)
    pads = per_axis(pads if auto_pad == "NOTSET" else None, 2 * rank, 0)
    steps = per_axis(strides, rank, 1), per_axis(dilations, rank, 1)
    windows = []
    for axis, (size, taps, stride, dilation) in enumerate(zip(sizes, kernel, *steps, strict=True)):
        reach, before, after = (taps - 1) * dilation + 1, pads[axis], pads[rank + axis]
        if auto_pad.startswith("SAME"):
            total = max((size - 1) // stride * stride + reach - size, 0)
            after = total - (before := share_before(total, auto_pad))
        last, rest = divmod(before + size + after - reach, stride)
        # A window that would start in the padding at the end is never added.
        last += bool(ceil_mode and rest and (last + 1) * stride < before + size)
        if last < 0:
            raise ValueError(f"its window of {reach} is longer than the padded input")
        windows.append((Window(size, last + 1, taps, stride, dilation, before), after))
    return windows


def positions_of(window: Window, outside: int | None = None) -> Array:
    """[outputs, taps] in the input. `outside`, if given, stands for each one in the padding."""
    check_size(window.outputs, window.taps)
    starts = np.arange(window.outputs) * window.stride - window.before
    at = starts[:, None] + np.arange(window.taps) * window.dilation
    return at if outside is None else np.where((at < 0) | (at >= window.inputs), outside, at)
