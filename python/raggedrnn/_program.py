"""A whole model, compiled for frames of one shape, and its streams."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from raggedrnn import _arrays, _core, _options
from raggedrnn._arrays import Array, Tensor
from raggedrnn._warnings import warn

Feed = Mapping[str, Tensor]

_BOOL = "tensor(bool)"


@dataclass(frozen=True)
class Port:
    """An input or an output, described as ONNX Runtime would."""

    name: str
    shape: list[int]
    type: str = "tensor(float)"


class Blueprint(NamedTuple):
    """What a front end makes of a model."""

    graph: _core.Graph
    inputs: list[Port]
    outputs: list[Port]
    fixed: dict[str, Array]  # The inputs that are constants of the graph.
    states: dict[str, str]  # Outputs by input, in the order of the inputs.
    origins: list[str]  # What the graph's operations were made from.
    likely_states: dict[str, str]  # A guess, if there are none.
    warning: str  # For whoever streams it.


class Program:
    """A whole model for frames of one shape, which `raggedrnn.onnx.compile` makes.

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
    ) -> None:
        if not isinstance(blueprint, Blueprint):
            raise TypeError("a Program is made by raggedrnn.onnx.compile")
        self._blueprint, self._precision = blueprint, precision
        self._sample_rate, self._delay = sample_rate, delay
        self._plan = _core.Plan.of(
            blueprint.graph, _core.Precision[precision], _options.isa_name(isa)
        )
        self._idle: list[_core.Runner] = []

        states = blueprint.states
        self._shapes = {p.name: tuple(p.shape) for p in blueprint.inputs}
        self._frame_inputs = [
            n for n in self._shapes if n not in states and n not in blueprint.fixed
        ]
        self._run_inputs = [name for name in self._shapes if name not in blueprint.fixed]
        self._outputs = [port.name for port in blueprint.outputs]
        self._truths = {port.name for port in blueprint.outputs if port.type == _BOOL}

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
            runner = _core.Runner(self._run_plan, 1)
        try:
            if self._truths or (outputs := runner.step(feed)) is None:
                values = self._pick(feed, self._run_inputs)
                outputs = self._advance(runner, self._run_inputs, values, ())
        finally:
            self._idle.append(runner)
        return [outputs[name] for name in names]

    def stream(self, batch: int = 1, *, threads: int | None = 1) -> ProgramStream:
        """`batch` independent slots, which carry their states from frame to frame."""
        stream = ProgramStream(self, batch, threads)
        if self._blueprint.warning:
            warn(self._blueprint.warning)
        return stream

    def __deepcopy__(self, memo: object) -> Program:
        return self

    def __repr__(self) -> str:
        carried = self._blueprint.states.values()
        inputs = ", ".join(self._frame_inputs)
        outputs = ", ".join(name for name in self._outputs if name not in carried)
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
        self, runner: _core.Runner, names: list[str], values: list[Any], axes: tuple[int, ...]
    ) -> dict[str, Array]:
        """For values that may need a conversion, or deserve an error."""
        if (outputs := runner.advance(dict(zip(names, values, strict=True)), axes)) is None:
            outputs = runner.advance(
                dict(zip(names, self._dense(names, values, axes), strict=True)), axes
            )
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
    which a stream of one slot may leave out; its results then do too.
    """

    def __init__(self, program: Program, batch: int, threads: int | None) -> None:
        self._program, self._threads = program, threads
        self._batch = _options.integer("batch", batch, 1, _core.MAX_SLOTS)
        _options.thread_count(threads)
        self._runner = _core.Runner(program._plan, self._batch)
        self._names = program._frame_inputs

    @property
    def batch(self) -> int:
        return self._batch

    @property
    def state(self) -> dict[str, Array]:
        """A copy of each state, [batch, *shape], by the name of its input."""
        return dict(zip(self._program._blueprint.states, self._runner.get_states(), strict=True))

    def step(self, feed: Feed) -> dict[str, Array]:
        """Advances every slot by one frame."""
        if self._program._truths or (outputs := self._runner.step(feed)) is None:
            values = self._program._pick(feed, self._names)
            self._runner.step_axes = list(axes := self._axes_of(values, has_frames=False))
            return self._program._advance(self._runner, self._names, values, axes)
        return outputs

    def process(self, feed: Feed) -> dict[str, Array]:
        """Many frames, with the bits of single steps. Their axis follows that of the slots."""
        values = self._program._pick(feed, self._names)
        if not values:
            raise ValueError("feed: this program has no input but its states, so use step")
        return self._program._advance(
            self._runner, self._names, values, self._axes_of(values, has_frames=True)
        )

    def set_state(self, state: Feed, slot: int | None = None) -> None:
        """Restores all slots from what `state` gave, or one from arrays without the slots' axis."""
        names = list(self._program._blueprint.states)
        if not isinstance(state, Mapping):
            raise TypeError(f"state: expected a dict of arrays by name, got {type(state).__name__}")
        if state.keys() != set(names):
            raise ValueError(f"state: expected the names {names}, got {list(state)}")
        values, (first, count) = [state[name] for name in names], self._slots(slot)
        axes = self._axes_of(values, has_frames=False, names=names) if slot is None else ()
        self._runner.set_states(self._program._dense(names, values, axes), first, count)

    def reset(self, slot: int | None = None) -> None:
        """Returns the states of all slots, or of one, to zero."""
        self._runner.reset(*self._slots(slot))

    def __copy__(self) -> ProgramStream:
        twin = ProgramStream(self._program, self._batch, self._threads)
        twin.set_state(self.state)
        return twin

    def __deepcopy__(self, memo: object) -> ProgramStream:
        return self.__copy__()

    def _slots(self, slot: int | None) -> tuple[int, int]:
        if slot is None:
            return 0, self._batch
        return _options.integer("slot", slot, 0, self._batch - 1), 1

    def _axes_of(
        self, values: list[Any], *, has_frames: bool, names: list[str] | None = None
    ) -> tuple[int, ...]:
        """Those that the first value has before its own shape, which the others must have too."""
        if not values:
            return (self._batch,) * (self._batch > 1)
        name = (names or self._names)[0]
        given, own = _arrays.as_numpy(name, values[0]).shape, self._program._shapes[name]
        axes = given[: max(len(given) - len(own), 0)]
        slots = axes[:-1] if has_frames else axes
        has_slots = slots == (self._batch,) or (not slots and self._batch == 1)
        if not has_slots or len(axes) < has_frames or given[len(axes) :] != own:
            rest = ["frames"] * has_frames + list(map(str, own))
            shapes = [rest] * (self._batch == 1) + [[str(self._batch), *rest]]
            expected = " or ".join(f"[{', '.join(shape)}]" for shape in shapes)
            raise ValueError(f"{name}: expected shape {expected}, got {list(given)}")
        return tuple(axes)


def not_among(name: object, kind: str, names: Collection[str]) -> str:
    return f"the model has no {kind} {name!r}, only {', '.join(names) or 'none'}"


def seconds_by_origin(program: Program, feed: Feed, frames: int) -> dict[str, float]:
    """Where the time of a frame goes. The copies that end it are listed under ""."""
    stream = ProgramStream(program, 1, 1)
    stream.step(feed)
    totals: dict[str, float] = {}
    for origin, seconds in zip(program._plan.origins, stream._runner.profile(frames), strict=True):
        name = program._blueprint.origins[origin] if origin >= 0 else ""
        totals[name] = totals.get(name, 0) + seconds
    return totals
