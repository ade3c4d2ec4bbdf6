"""Framings: the operations that make a program take samples, and perhaps give them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from raggedrnn import _arrays, _options
from raggedrnn._arrays import F32, Array, Tensor
from raggedrnn._fourier import inverse_real_fourier, real_fourier
from raggedrnn._graph import Computed, Value

AUDIO = "audio"
HISTORY, NEXT_HISTORY = "framing", "framing_out"

_MOST_SAMPLES = 1 << 16
_MOST_FACTOR = 512  # A prime factor p of an Stft's size takes about 32 p^2 bytes of weights.
_WINDOWS = {"hann": 1.0, "sqrt_hann": 0.5}  # Powers of the periodic Hann window.
_LEAST_OVERLAP = 1e-10  # Of the largest sum of squares. Less would amplify rounding 100,000 times.


class Stft:
    """For a model whose one input and one output are a frame's unscaled real DFT.

    The program takes and gives `hop` samples as `audio`, `size - hop` samples late. The window is
    applied both ways, and the overlapped sum is divided by that of its squares.

    Args:
        window: "hann" or "sqrt_hann", both periodic, or an array of `size` values.
    """

    __module__ = "raggedrnn"

    def __init__(self, size: int, hop: int, window: str | Tensor) -> None:
        self._size = size = _options.integer("size", size, 2, _MOST_SAMPLES)
        if (rest := _without_small_factors(size)) > 1:
            raise ValueError(
                f"size: {size} has the prime factor {rest}, and the limit is {_MOST_FACTOR}"
            )
        self._hop = hop = _options.integer("hop", hop, 1, size)
        self._window = _window_of(window, size)
        phases = np.arange(size) % hop
        overlap = np.bincount(phases, self._window**2)
        if overlap.min() <= _LEAST_OVERLAP * overlap.max():
            raise ValueError(
                f"window: with a hop of {hop}, the sum of its squares vanishes at sample "
                f"{overlap.argmin()}, which could then not be restored"
            )
        self._synthesis = self._window / overlap[phases]

    @property
    def delay(self) -> int:
        return self._size - self._hop

    def __repr__(self) -> str:
        return f"<Stft of {self._size} samples, every {self._hop}>"

    def _shapes(self, name: str, shape: Sequence[int]) -> tuple[list[int], list[int]]:
        """Of the samples and the history, for the model's input of this name and shape."""
        self._check("input", name, shape)
        return [self._hop], [2, self.delay]

    def _input(self, audio: Value, history: Value) -> Value:
        spectrum = real_fourier(np.concatenate([history[0], audio]) * self._window)
        # A sign of zero decides a phase, so these are no sums that merely come to zero.
        is_zero = (2 * np.arange(spectrum.shape[0]) % self._size == 0)[:, None] & [False, True]
        return np.where(is_zero, np.float32(0), spectrum)

    def _outputs(
        self, audio: Value, history: Value, results: Mapping[str, Value]
    ) -> dict[str, Value]:
        """The history is the latest samples, and the sums that later frames will add to."""
        if len(results) != 1:
            raise ValueError(
                f"framing: an Stft needs one output besides the states, and the model has "
                f"{', '.join(results) or 'none'}"
            )
        ((name, spectrum),) = results.items()
        self._check("output", name, spectrum.shape)
        bins = Computed(audio.graph, audio.graph.elements_of(spectrum)).reshape(-1, 2)
        frame = inverse_real_fourier(bins, self._size) * self._synthesis
        sums = np.concatenate([history[1] + frame[: self.delay], frame[self.delay :]])
        latest = np.concatenate([history[0], audio])[self._hop :]
        return {AUDIO: sums[: self._hop], NEXT_HISTORY: np.stack([latest, sums[self._hop :]])}

    def _check(self, side: str, name: str, shape: Sequence[int]) -> None:
        bins = self._size // 2 + 1
        if [n for n in shape if n != 1] != [bins, 2] or shape[-1] != 2:
            raise ValueError(
                f"framing: an Stft of {self._size} needs a spectrum of shape [..., {bins}, ..., "
                f"2], and the model's {side} {name} has {list(shape)}. Frame such a model "
                "yourself, as docs/framing.md shows"
            )


class Context:
    """For a model whose input starts with the last `n` samples of the frame before.

    The program takes only the new ones, as `audio`.
    """

    __module__ = "raggedrnn"
    delay = 0

    def __init__(self, n: int) -> None:
        self._count = _options.integer("n", n, 0, _MOST_SAMPLES)

    def __repr__(self) -> str:
        return f"Context({self._count})"

    def _shapes(self, name: str, shape: Sequence[int]) -> tuple[list[int], list[int]]:
        size = math.prod(shape)
        if size != max(shape, default=1) or size <= self._count:
            raise ValueError(
                f"framing: a Context of {self._count} needs one row of more samples than that, and "
                f"the model's input {name} has the shape {list(shape)}"
            )
        return [size - self._count], [self._count]

    def _input(self, audio: Value, history: Value) -> Value:
        return np.concatenate([history, audio])

    def _outputs(
        self, audio: Value, history: Value, results: Mapping[str, Value]
    ) -> dict[str, Value]:
        return {**results, NEXT_HISTORY: self._input(audio, history)[audio.size :]}


Framing = Stft | Context


def _without_small_factors(size: int) -> int:
    for factor in range(2, _MOST_FACTOR + 1):
        while size % factor == 0:
            size //= factor
    return size


def _window_of(window: str | Tensor, size: int) -> Array:
    if isinstance(window, str):
        power = _WINDOWS[_options.one_of("window", window, _WINDOWS)]
        return (np.sin(np.pi * np.arange(size) / size) ** 2) ** power  # type: ignore[no-any-return]
    values = _arrays.as_numpy("window", window)
    if values.dtype.kind not in "fiu":
        raise TypeError(f"window: expected a name or an array of numbers, got {values.dtype}")
    if values.shape != (size,):
        raise ValueError(f"window: expected shape [{size}], got {list(values.shape)}")
    if not (np.abs(values) <= np.finfo(F32).max).all():
        raise ValueError("window: expected finite values")
    return values.astype(np.float64)
