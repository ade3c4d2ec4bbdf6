"""A model that takes one frame at a time."""

import copy
from typing import Any

import numpy as np

from raggedrnn import _arrays, _core, _options, _pickling
from raggedrnn._arrays import Array, Tensor
from raggedrnn._model import Model
from raggedrnn._results import Result
from raggedrnn._tracing import untraced


class Stream:
    """The states of a batch of independent slots, which advance one frame a call.

    `Rnn.stream` makes one. Its steps give the same bits as the model over the whole sequences.
    It serves one thread at a time. A copy or a pickle of it goes on independently.
    """

    __module__ = "raggedrnn"

    def __init__(self, gru: Model, batch: int = 1, *, threads: int | None = 1) -> None:
        self._gru = gru
        self._batch = _options.integer("batch", batch, 1, _core.MAX_SLOTS)
        self._threads = threads
        self._native = _core.Stream(gru._native, self._batch, _options.thread_count(threads))
        self._outputs = gru.output_size
        self._state_shape = (self._batch, gru.state_size)

    @property
    def batch(self) -> int:
        return self._batch

    @property
    def state(self) -> Array:
        """A copy of all slots' states, [batch, state_size]."""
        state = np.empty(self._state_shape, np.float32)
        self._native.get_state(state)
        return state

    def step(self, x: Tensor, out: Tensor | None = None, *, slots: Tensor | None = None) -> Tensor:
        """Advances every slot: x [batch, C] gives [batch, H] of the same type.

        With `slots` only those advance, and the arrays have a row for each, in that order.
        """
        if type(x) is not np.ndarray:
            output = None
        elif slots is None:
            output = self._native.step_f32(x, out)
        else:
            output = self._native.step_slots_f32(x, out, _arrays.slot_list(slots))
        return self._step_any(x, out, slots) if output is None else output

    @untraced
    def _step_any(self, x: Tensor, out: Tensor | None, slots: Tensor | None) -> Tensor:
        frame = _arrays.input_array("x", x)
        chosen = None if slots is None else _arrays.slot_list(slots)
        rows = self._batch if chosen is None else len(chosen)
        result = Result(x, (rows, self._outputs), frame.dtype, out)
        with result as y:
            self._native.step(_arrays.native(frame), y, chosen)
        return result.tensor

    @untraced
    def process(
        self, x: Tensor, out: Tensor | None = None, *, slots: Tensor | None = None
    ) -> Tensor:
        """Many steps, with the bits of single ones: x [batch, S, C], or [S, C] for one slot."""
        frames = _arrays.input_array("x", x)
        chosen = None if slots is None else _arrays.slot_list(slots)
        result = Result(x, (*frames.shape[:-1], self._outputs), frames.dtype, out)
        with result as y:
            self._native.process(_arrays.native(frames), y, chosen)
        return result.tensor

    @untraced
    def set_state(self, state: Tensor, slot: int | None = None) -> None:
        """Restores all slots from [batch, state_size], or one from [state_size]."""
        self._native.set_state(_arrays.f32_array("state", state), self._slot(slot))

    def reset(self, slot: int | None = None) -> None:
        """Returns all slots, or one, to the model's initial state."""
        self._native.reset(self._slot(slot))

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.pack(model=self._gru, state=self.state, threads=self._threads)

    def __setstate__(self, stored: dict[str, Any]) -> None:
        fields = _pickling.unpack(stored)
        threads = fields.get("threads", 1)
        Stream.__init__(self, fields["model"], len(fields["state"]), threads=threads)
        self.set_state(fields["state"])

    def __deepcopy__(self, memo: object) -> "Stream":
        return copy.copy(self)  # The model is immutable, so it need not be packed again.

    def _slot(self, slot: int | None) -> int | None:
        return None if slot is None else _options.integer("slot", slot, 0, self._batch - 1)
