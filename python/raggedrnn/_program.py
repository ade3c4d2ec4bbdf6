"""A whole model, compiled for frames of one shape, and its streams."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from raggedrnn import _arrays, _core, _options, _pickling
from raggedrnn._arrays import Array, Tensor
from raggedrnn._blueprint import TRUTH, Blueprint, Port, not_among, program_arguments
from raggedrnn._saving import Saveable, checked_metadata
from raggedrnn._warnings import warn

Feed = Mapping[str, Tensor]


class Program(Saveable):
    """A whole model for frames of one shape, which `raggedrnn.onnx.compile` or `load` makes.

    It is immutable. Any number of threads may run it, and any number of streams may share it.
    """

    __module__ = "raggedrnn"

    def __init__(
        self,
        blueprint: Blueprint,
        precision: str = "f32",
        isa: str | None = None,
        sample_rate: float | None = None,
        delay: int = 0,
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        if not isinstance(blueprint, Blueprint):
            raise TypeError("a Program is made by raggedrnn.onnx.compile or raggedrnn.load")
        self._blueprint, self._precision = blueprint, precision
        self._sample_rate, self._delay = sample_rate, delay
        self.metadata = metadata or {}
        self._plan = _core.Plan.of(
            blueprint.graph,
            _options.precision(precision),
            _options.isa_name(isa),
        )
        self._idle: list[_core.Runner] = []

        self._shapes = {p.name: tuple(p.shape) for p in blueprint.inputs}
        self._frame_inputs = [port.name for port in blueprint.frame_inputs()]
        self._run_inputs = [name for name in self._shapes if name not in blueprint.fixed]
        self._outputs = [port.name for port in blueprint.outputs]
        self._truths = {port.name for port in blueprint.outputs if port.type == TRUTH}

    @property
    def precision(self) -> str:
        return self._precision

    @property
    def isa(self) -> str:
        return self._plan.isa

    @property
    def sample_rate(self) -> float | None:
        return self._sample_rate

    @property
    def delay(self) -> int:
        """By how many samples the output lags the input."""
        return self._delay

    def get_inputs(self) -> list[Port]:
        return [Port(p.name, [*p.shape], p.type) for p in self._blueprint.inputs]

    def get_outputs(self) -> list[Port]:
        return [Port(p.name, [*p.shape], p.type) for p in self._blueprint.outputs]

    def run(
        self,
        output_names: Sequence[str] | None,
        feed: Feed | None = None,
        run_options: None = None,
        *,
        input_feed: Feed | None = None,
    ) -> list[Array]:
        """One frame, as InferenceSession.run gives it. States are ordinary inputs and outputs.

        `input_feed` is ONNX Runtime's name for `feed`. Its `run_options` can only be None.
        """
        if run_options is not None:
            raise TypeError(f"run_options: a program takes none, got {run_options!r}")
        if input_feed is not None:
            if feed is not None:
                raise TypeError("feed and input_feed: expected one of them, got both")
            feed = input_feed
        names = self._checked_outputs(output_names) if output_names else self._outputs
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = _core.Runner(self._run_plan, 1, 1)
        try:
            if self._truths or (outputs := runner.step(feed)) is None:
                values = self._pick(feed, self._run_inputs)
                outputs = self._advance(runner, self._run_inputs, values, ())
        finally:
            self._idle.append(runner)
        return [outputs[name] for name in names]

    def stream(self, batch: int = 1, *, threads: int | None = 1) -> ProgramStream:
        """`batch` independent slots, which carry their states from frame to frame.

        More `threads` share the slots, with the same results. None means all.
        """
        stream = ProgramStream(self, batch, threads)
        if self._blueprint.warning:
            warn(self._blueprint.warning)
        return stream

    def to_bytes(self) -> bytes:
        options = _core.Precision[self._precision], self._sample_rate, self._delay
        return _core.program_file(
            checked_metadata(self.metadata), *options, *self._blueprint.fields()
        )

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.pack(_pickling.WITH_PROGRAMS, file=self.to_bytes())

    def __setstate__(self, state: dict[str, Any]) -> None:
        _, fields, metadata = _core.read_model(_pickling.unpack(state)["file"])
        Program.__init__(self, **program_arguments(fields, metadata))

    def __copy__(self) -> Program:
        twin = object.__new__(type(self))  # It shares the plan, which is immutable.
        vars(twin).update(vars(self), _metadata=dict(self.metadata))
        return twin

    def __deepcopy__(self, memo: object) -> Program:
        return self.__copy__()

    def __repr__(self) -> str:
        inputs = ", ".join(self._frame_inputs)
        outputs = ", ".join(port.name for port in self._blueprint.frame_outputs())
        return (
            f"<Program {inputs} -> {outputs}, {len(self._blueprint.states)} state(s), "
            f"{self.precision} on {self.isa}>"
        )

    @cached_property
    def _run_plan(self) -> _core.Plan:
        """A stream lays its states out as suits it, and to transpose them in every call would take
        up to ten times as long as the frame."""
        if not self._blueprint.states:
            return self._plan
        graph = self._blueprint.graph.without_states()
        return _core.Plan.of(graph, _core.Precision[self._precision], self.isa)

    def _checked_outputs(self, names: Sequence[str]) -> Sequence[str]:
        if isinstance(names, str):
            raise TypeError(f"output_names: expected a list of names or None, got {names!r}")
        if unknown := [name for name in names if name not in self._outputs]:
            raise ValueError(f"output_names: {not_among(unknown[0], 'output', self._outputs)}")
        return names

    def _advance(
        self,
        runner: _core.Runner,
        names: list[str],
        values: list[Any],
        axes: tuple[int, ...],
        frames: int = 1,
        slots: list[int] | None = None,
    ) -> dict[str, Array]:
        """For values that may need a conversion, or deserve an error."""
        outputs = runner.advance(dict(zip(names, values, strict=True)), axes, frames, slots)
        if outputs is None:
            dense = self._dense(names, values, axes)
            outputs = runner.advance(dict(zip(names, dense, strict=True)), axes, frames, slots)
        assert outputs is not None
        return outputs | {name: outputs[name].astype(bool) for name in self._truths}

    def _pick(self, feed: Any, names: list[str]) -> list[Any]:
        """The values of these names. Any other name must be that of a fixed input, at its value."""
        if type(feed) is not dict and not isinstance(feed, Mapping):
            raise TypeError(f"feed: expected a dict of arrays by name, got {type(feed).__name__}")
        try:
            values = [feed[name] for name in names]
        except KeyError:
            values = []
        if len(values) != len(feed) or len(values) != len(names):
            for name in feed:
                if name not in names:
                    self._check_extra(name, feed[name])
            if len(values) != len(names):
                raise ValueError(f"feed: it lacks {', '.join(n for n in names if n not in feed)}")
        return values

    def _check_extra(self, name: str, value: Tensor) -> None:
        if name in self._blueprint.states:
            raise ValueError(f"feed: {name} is a state, which the stream carries; see set_state")
        if (fixed := self._blueprint.fixed.get(name)) is None:
            raise ValueError(f"feed: {not_among(name, 'input', self._shapes)}")
        given = _arrays.as_numpy(name, value)
        if given.tolist() != fixed.tolist() and given.ravel().tolist() != fixed.ravel().tolist():
            raise ValueError(
                f"{name}: this program is compiled for {fixed}, got {given}; compile another with "
                "that value in its example"
            )

    def _dense(self, names: list[str], values: list[Any], axes: tuple[int, ...]) -> list[Array]:
        """As the native module takes them. Each has these axes before its own shape."""
        arrays = [_arrays.f32_array(name, value) for name, value in zip(names, values, strict=True)]
        for name, array in zip(names, arrays, strict=True):
            if array.shape != (shape := (*axes, *self._shapes[name])):
                raise ValueError(f"{name}: expected shape {list(shape)}, got {list(array.shape)}")
        return [np.asarray(array, order="C") for array in arrays]


class ProgramStream:
    """The states of a program's slots, which start at zero. It serves one thread at a time.

    Feeds and results are dicts by name, without the states. Each array has an axis of slots first,
    which a stream of one slot may leave out; its results then do too. A copy or a pickle of it goes
    on independently.
    """

    __module__ = "raggedrnn"

    def __init__(self, program: Program, batch: int, threads: int | None) -> None:
        self._program, self._threads = program, threads
        self._batch = _options.integer("batch", batch, 1, _core.MAX_SLOTS)
        self._runner = _core.Runner(program._plan, self._batch, _options.thread_count(threads))
        self._names = program._frame_inputs

    @property
    def batch(self) -> int:
        return self._batch

    @property
    def state(self) -> dict[str, Array]:
        """A copy of each state, [batch, *shape], by the name of its input."""
        return dict(zip(self._program._blueprint.states, self._runner.get_states(), strict=True))

    def step(self, feed: Feed, *, slots: Tensor | None = None) -> dict[str, Array]:
        """Advances every slot by one frame.

        With `slots` only those advance, and the arrays have a row for each, in that order.
        """
        if slots is not None:
            return self._step_some(feed, _arrays.slot_list(slots))
        if self._program._truths or (outputs := self._runner.step(feed)) is None:
            values = self._program._pick(feed, self._names)
            self._runner.step_axes = list(axes := self._axes_of(self._names, values))
            return self._program._advance(self._runner, self._names, values, axes)
        return outputs

    def _step_some(self, feed: Feed, slots: list[int]) -> dict[str, Array]:
        program, runner = self._program, self._runner
        if program._truths or (outputs := runner.advance(feed, [len(slots)], 1, slots)) is None:
            values = program._pick(feed, self._names)
            axes = self._axes_of(self._names, values, slots)
            return program._advance(runner, self._names, values, axes, 1, slots)
        return outputs

    def process(self, feed: Feed, *, slots: Tensor | None = None) -> dict[str, Array]:
        """Many frames, with the bits of single steps. Their axis follows that of the slots."""
        values = self._program._pick(feed, self._names)
        if not values:
            raise ValueError("feed: this program has no input but its states, so use step")
        chosen = None if slots is None else _arrays.slot_list(slots)
        axes = self._axes_of(self._names, values, chosen, has_frames=True)
        return self._program._advance(self._runner, self._names, values, axes, axes[-1], chosen)

    def set_state(self, state: Feed, slot: int | None = None) -> None:
        """Restores all slots from what `state` gave, or one from arrays without the slots' axis."""
        names = list(self._program._blueprint.states)
        if not isinstance(state, Mapping):
            raise TypeError(f"state: expected a dict of arrays by name, got {type(state).__name__}")
        if state.keys() != set(names):
            raise ValueError(f"state: expected the names {names}, got {list(state)}")
        values, (first, count) = [state[name] for name in names], self._slots(slot)
        axes = self._axes_of(names, values) if slot is None else ()
        self._runner.set_states(self._program._dense(names, values, axes), first, count)

    def reset(self, slot: int | None = None) -> None:
        """Returns the states of all slots, or of one, to zero."""
        self._runner.reset(*self._slots(slot))

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.pack(
            _pickling.WITH_PROGRAMS,
            model=self._program,
            batch=self._batch,
            threads=self._threads,
            state=self.state,
        )

    def __setstate__(self, stored: dict[str, Any]) -> None:
        fields = _pickling.unpack(stored)
        ProgramStream.__init__(self, fields["model"], fields["batch"], fields["threads"])
        self.set_state(fields["state"])

    def __deepcopy__(self, memo: object) -> ProgramStream:
        return copy.copy(self)

    def _slots(self, slot: int | None) -> tuple[int, int]:
        if slot is None:
            return 0, self._batch
        return _options.integer("slot", slot, 0, self._batch - 1), 1

    def _axes_of(
        self,
        names: list[str],
        values: list[Any],
        slots: list[int] | None = None,
        *,
        has_frames: bool = False,
    ) -> tuple[int, ...]:
        """Those that the first value has before its own shape, which the others must have too."""
        count = self._batch if slots is None else len(slots)
        is_one = count == self._batch == 1
        if not values:
            return () if is_one else (count,)
        name = names[0]
        given, own = _arrays.as_numpy(name, values[0]).shape, self._program._shapes[name]
        axes = given[: max(len(given) - len(own), 0)]
        of_slots = axes[:-1] if has_frames else axes
        has_slots = of_slots == (count,) or (not of_slots and is_one)
        if not has_slots or len(axes) < has_frames or given[len(axes) :] != own:
            rest = ["frames"] * has_frames + list(map(str, own))
            shapes = [rest] * is_one + [[str(count), *rest]]
            expected = " or ".join(f"[{', '.join(shape)}]" for shape in shapes)
            raise ValueError(f"{name}: expected shape {expected}, got {list(given)}")
        return tuple(axes)


def replanned(program: Program, precision: str | None, sample_rate: float | None = None) -> Program:
    """The same program, but for those of these that are given."""
    wanted = precision or program.precision, sample_rate or program.sample_rate
    if wanted == (program.precision, program.sample_rate):
        return program
    return Program(
        program._blueprint, wanted[0], program.isa, wanted[1], program.delay, program.metadata
    )


def seconds_by_origin(program: Program, feed: Feed, frames: int) -> dict[str, float]:
    """Where the time of a frame goes. The copies that end it are listed under ""."""
    stream = ProgramStream(program, 1, 1)
    stream.step(feed)
    totals: dict[str, float] = {}
    for origin, seconds in zip(program._plan.origins, stream._runner.profile(frames), strict=True):
        name = program._blueprint.origins[origin] if origin >= 0 else ""
        totals[name] = totals.get(name, 0) + seconds
    return totals
