"""Times a whole model in PyTorch and in each precision, and leaves it as it was."""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from numbers import Number
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils._pytree import tree_map_only

from raggedrnn._torch.drop_in import classes, modules
from raggedrnn._torch.drop_in.patching import Patch, usual_voice
from raggedrnn._warnings import warn

_PRECISIONS = ("f32", "int16", "bf16", "int8")
_LEAST_ROUNDS, _MOST_ROUNDS = 3, 9
_TURN_SECONDS = 0.01
_ENOUGH_SECONDS = 10


@dataclass(frozen=True)
class Row:
    precision: str  # "pytorch" for its own.
    seconds: float  # Of a call of the whole model.
    gain: float  # PyTorch's seconds over these.
    error: float  # The largest difference from PyTorch's output; infinite if not one of numbers.


class Comparison(list[Row]):
    """PyTorch's own row, and then one for each precision. It prints as a table."""

    recurrent_share: float  # Of PyTorch's time.

    def __repr__(self) -> str:
        lines = [f"{'precision':<9} {'ms':>10} {'gain':>7} {'error':>8}"]
        lines += [
            f"{row.precision:<9} {row.seconds * 1e3:>10.3f} {row.gain:>6.2f}x {row.error:>8.1e}"
            for row in self
        ]
        return "\n".join([*lines, f"{self.recurrent_share:.0%} of PyTorch's time is recurrent."])


class _Stopwatch(Patch):
    """Leaves every call to PyTorch, and adds up their time."""

    seconds = 0.0

    def _serve(self, module: nn.Module, theirs: Callable[[], Any], input: Any, hx: Any) -> Any:
        start = time.perf_counter()
        result = theirs()
        self.seconds += time.perf_counter() - start
        return result


def compare(model: Callable[..., Any], args: Any, kwargs: Any) -> Comparison:
    voice = usual_voice()
    stopwatch = _Stopwatch(None, voice)
    patches: dict[str, Patch] = {"pytorch": stopwatch, **{p: Patch(p, voice) for p in _PRECISIONS}}
    owner = getattr(model, "__self__", model)
    with _borrowed(list(owner.modules()) if isinstance(owner, nn.Module) else []) as rewind:

        def call(patch: Patch) -> tuple[float, Any]:
            rewind()
            own_args, own_kwargs = tree_map_only(torch.Tensor, torch.clone, (args, kwargs))
            patch.__enter__()
            try:
                with torch.no_grad(), torch.random.fork_rng([]):
                    start = time.perf_counter()
                    output = model(*own_args, **own_kwargs)
                    return time.perf_counter() - start, output
            finally:
                patch._suspend()

        outputs = {name: list(_leaves(call(patch)[1], ())) for name, patch in patches.items()}
        if not stopwatch.seconds:
            warn(
                "raggedrnn has nothing to run: the call reaches no nn.GRU, nn.LSTM, nn.RNN or cell"
            )
        if (drift := _error(list(_leaves(call(stopwatch)[1], ())), outputs["pytorch"])) > 0:
            warn(
                f"raggedrnn cannot tell errors from a model's own change between calls: {drift:.1e}"
            )
        stopwatch.seconds = 0
        turns = _take_turns({name: lambda p=patch: call(p)[0] for name, patch in patches.items()})
    for patch in patches.values():
        patch.undo()

    seconds = {name: statistics.median(map(min, each)) for name, each in turns.items()}
    rows = Comparison(
        Row(name, each, seconds["pytorch"] / each, _error(outputs[name], outputs["pytorch"]))
        for name, each in seconds.items()
    )
    rows.recurrent_share = min(stopwatch.seconds / sum(map(sum, turns["pytorch"])), 1)
    return rows


def _take_turns(contenders: Mapping[str, Callable[..., float]]) -> dict[str, list[list[float]]]:
    """The seconds of each call in each turn. Noise then falls on all contenders alike."""
    turns: dict[str, list[list[float]]] = {name: [] for name in contenders}
    start = time.perf_counter()
    for number in range(_MOST_ROUNDS):
        if number >= _LEAST_ROUNDS and time.perf_counter() - start > _ENOUGH_SECONDS:
            break
        for name, timed in contenders.items():
            deadline = time.perf_counter() + _TURN_SECONDS
            turns[name].append(turn := [timed()])
            while time.perf_counter() < deadline:
                turn.append(timed())
    return turns


@contextmanager
def _borrowed(parts: list[nn.Module]) -> Iterator[Callable[[], None]]:
    """Has these modules in eval mode and not accelerated. It gives a function that takes back what
    a call has changed, such as a state that a module keeps in a buffer or an attribute."""
    if any(isinstance(each, nn.modules.lazy.LazyModuleMixin) for each in parts):
        raise ValueError("model: it has lazy modules, so call it once first")
    put_back = _snapshot(parts)
    accelerated = [(each, type(each)) for each in parts if isinstance(each, modules.Accelerated)]
    modes = [(each, each.training) for each in parts]  # A scripted module keeps its own elsewhere.
    try:
        for each, _ in accelerated:
            classes.uninstall(each)
        for each in parts:
            each.training = False
        yield _snapshot(parts)
    finally:
        for each, cls in accelerated:
            each.__class__, modules.BY_ID[id(each)] = cls, each
        for each, mode in modes:
            each.training = mode
        put_back()


def _snapshot(parts: list[nn.Module]) -> Callable[[], None]:
    """Of their attributes, and the containers and tensors within those, but not parameters."""
    containers: list[tuple[Any, list[Any]]] = []
    tensors, seen = [], set()
    pending: list[Any] = [vars(each) for each in parts]
    while pending:
        if id(each := pending.pop()) in seen:
            continue
        seen.add(id(each))
        if type(each) is torch.Tensor and each.layout is torch.strided:
            tensors.append((each, each.detach().clone()))
        elif isinstance(each, dict | list | set | deque | tuple):
            containers.append((each, _entries(each)))
            pending += _entries(each)

    def put_back() -> None:
        for container, entries in containers:
            if list(map(id, _entries(container))) == list(map(id, entries)):
                continue
            container.clear()
            if isinstance(container, dict):
                container.update(dict(zip(entries[::2], entries[1::2], strict=True)))
            else:
                (container.update if isinstance(container, set) else container.extend)(entries)
        for tensor, value in tensors:
            if not torch.equal(tensor, value):
                tensor.data.resize_as_(value).copy_(value)

    return put_back


def _entries(container: Any) -> list[Any]:
    return list(
        chain.from_iterable(container.items()) if isinstance(container, dict) else container
    )


def _leaves(output: Any, within: tuple[int, ...]) -> Iterator[Any]:
    """Copies of the arrays, numbers and texts of an output, from any containers or objects."""
    if isinstance(output, torch.Tensor):
        yield (
            output.detach()
            .cpu()
            .to(torch.complex128 if output.is_complex() else float)
            .numpy()
            .copy()
        )
    elif isinstance(output, Number | np.ndarray | np.generic):
        array = np.array(output)
        yield array + 0.0 if array.dtype.kind in "biufc" else str(array.tolist())
    elif isinstance(output, str | bytes):
        yield output
    elif id(output) not in within:
        within += (id(output),)
        if not isinstance(output, Mapping | list | tuple):
            output = getattr(output, "__dict__", ())
        for each in output.values() if isinstance(output, Mapping) else output:
            yield from _leaves(each, within)


def _error(ours: list[Any], theirs: list[Any]) -> float:
    def difference(a: Any, b: Any) -> float:
        if type(a) is not type(b) or np.shape(a) != np.shape(b):
            return math.inf
        if isinstance(a, str | bytes):
            return 0 if a == b else math.inf
        differs = (a != b) & ~(np.isnan(a) & np.isnan(b))
        gaps = np.abs(np.asarray(a)[differs] - np.asarray(b)[differs])
        return math.inf if np.isnan(gaps).any() else float(gaps.max(initial=0))

    if len(ours) != len(theirs):
        return math.inf
    return max(map(difference, ours, theirs), default=math.nan)
