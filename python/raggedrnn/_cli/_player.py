"""A program or an amp as something that takes samples, with a slot for each channel."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from raggedrnn._arrays import F32, Array
from raggedrnn._framing import HISTORY
from raggedrnn._program import Program
from raggedrnn._rnn import Rnn
from raggedrnn._warnings import warn

_BLOCK_SAMPLES = 1 << 16


class Player:
    """It takes blocks of [block_samples, channels], of which the last may be shorter.

    Where an output is not finite it gives zeros, and resets that slot.
    """

    def __init__(self, stream: Any, hop: int, sizes: dict[str, int], delay: int) -> None:
        self._stream, self.channels, self.hop, self.delay = stream, stream.batch, hop, delay
        self.sizes = sizes  # Of a frame's outputs, which lie end to end.
        self.block_samples = max(_BLOCK_SAMPLES // hop, 1) * hop
        self.first_fault: int | None = None  # The first sample of that frame.
        self._played = 0

    def frames(self, blocks: Iterable[Array]) -> Iterator[tuple[int, Array]]:
        """Each one's first sample less the delay, and its outputs for one channel after another."""
        for block in blocks:
            start = self._played - self.delay
            for i, outputs in enumerate(np.concatenate(self._play(block), 1)):
                yield start + i * self.hop, outputs

    def sound(self, blocks: Iterable[Array], columns: slice) -> Iterator[Array]:
        """Those outputs, in step with the input. Silence after its end brings out the rest."""
        taken = 0

        def sound_of(block: Array) -> Array:
            start = self._played - self.delay
            y = self._play(block)[..., columns].reshape(self.channels, -1).T
            return y[max(-start, 0) : max(taken - start, 0)]

        for block in blocks:
            taken += len(block)
            yield sound_of(block)
        while taken and (lacking := taken + self.delay - self._played) > 0:
            yield sound_of(np.zeros((min(lacking, self.block_samples), self.channels), F32))

    def _process(self, frames: Array, slots: list[int] | None) -> Array:
        """[slots, frames, hop] to [slots, frames, the sum of `sizes`]."""
        raise NotImplementedError

    def _play(self, block: Array) -> Array:
        padded = np.pad(block.T, [(0, 0), (0, -len(block) % self.hop)])
        y = self._process(frames := padded.reshape(self.channels, -1, self.hop), None)
        for slot in np.flatnonzero(~np.isfinite(y).all((1, 2))):
            self._mend(frames[slot], y[slot], int(slot))
        self._played += padded.shape[1]
        return y

    def _mend(self, frames: Array, y: Array, slot: int) -> None:
        """All after a fault is played again, in stretches that double so that many cost little."""
        start, end = 0, len(frames)
        while start < len(frames):
            if (faults := np.flatnonzero(~np.isfinite(y[start:end]).all(1))).size:
                fault = start + int(faults[0])
                if self.first_fault is None or self._played + fault * self.hop < self.first_fault:
                    self.first_fault = self._played + fault * self.hop
                y[fault] = 0
                self._stream.reset(slot)
                start, end = fault + 1, fault + 2
            else:
                start, end = end, end + 2 * (end - start)
            y[start:end] = self._process(frames[None, start:end], [slot])[0]


class AmpPlayer(Player):
    def __init__(
        self, amp: Rnn, channels: int, knobs: Sequence[float], threads: int | None
    ) -> None:
        if amp.input_size != 1 + len(knobs):
            raise ValueError(
                f"--knob: the model has {amp.input_size - 1} input(s) besides the sound, and "
                f"needs a value for each; got {len(knobs)}"
            )
        if not all(abs(knob) <= float(np.finfo(F32).max) for knob in knobs):
            raise ValueError(f"--knob: expected finite values in float32, got {list(knobs)}")
        super().__init__(amp.stream(channels, threads=threads), 1, {"y": amp.output_size}, 0)
        self._knobs = np.array(knobs, F32)

    def _process(self, frames: Array, slots: list[int] | None) -> Array:
        knobs = np.broadcast_to(self._knobs, (*frames.shape[:2], len(self._knobs)))
        y: Array = self._stream.process(np.concatenate([frames, knobs], 2), slots=slots)
        return y


class ProgramPlayer(Player):
    def __init__(self, program: Program, channels: int, threads: int | None) -> None:
        blueprint = program._blueprint
        ports = blueprint.frame_inputs()
        hop = math.prod(ports[0].shape) if len(ports) == 1 else 0
        if not hop or hop != max(ports[0].shape, default=1):
            takes = ", ".join(f"{port.name} {port.shape}" for port in ports) or "nothing"
            raise ValueError(
                f"the program takes {takes}, and not one row of samples: convert it with its "
                "--state, and with --stft if it takes a spectrum"
            )
        sizes = {port.name: math.prod(port.shape) for port in blueprint.frame_outputs()}
        if not sum(sizes.values()):
            raise ValueError("the program has no output but its states")
        if HISTORY not in blueprint.states and program.sample_rate is None:
            warn(
                f"the program has no framing and no sample rate, so its input {ports[0].name} is "
                f"taken for {hop} new samples. If that is right, convert it with "
                "--sample-rate, and otherwise with --context or --stft"
            )
        elif HISTORY not in blueprint.states and hop > 32 and (hop - 1).bit_count() == 1:
            warn(
                f"the program takes {hop} values, as many as a spectrum has, and is played as if "
                "they were samples"
            )
        super().__init__(program.stream(channels, threads=threads), hop, sizes, program.delay)
        self._input = ports[0]

    def _process(self, frames: Array, slots: list[int] | None) -> Array:
        axes = frames.shape[:2]
        feed = {self._input.name: frames.reshape(*axes, *self._input.shape)}
        y = self._stream.process(feed, slots=slots)
        parts = [y[name].reshape(*axes, size) for name, size in self.sizes.items()]
        return np.concatenate(parts, 2, dtype=F32)
