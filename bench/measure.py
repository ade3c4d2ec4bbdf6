"""Times the entries of one workload in interleaved rounds, and checks what they compute."""

import random
import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.contenders import Entry
from bench.onnx_model import save_onnx_model
from bench.problem import Problem
from bench.worker import Worker, WorkerError
from bench.workloads import Workload

TOLERANCE = 1e-5  # Absolute, against the float64 reference. Outputs lie within [-1, 1].

# After these rounds, a variant goes on only while it is near its contender's best.
_QUALIFYING_ROUNDS = 3
_QUALIFYING_RATIO = 1.15


@dataclass(frozen=True)
class Method:
    build: Path  # Holds the worker programs and the reference's outputs.
    rounds: int
    turn_seconds: float


@dataclass
class Timing:
    entry: Entry
    library: str
    turns: list[list[float]] = field(default_factory=list)  # Seconds per call, of each run.
    error: float = 0.0

    @property
    def minimum(self) -> float:
        return min(map(min, self.turns))

    @property
    def median(self) -> float:
        return statistics.median(self._runs())

    @property
    def spread(self) -> float:
        """The interquartile range over the median."""
        lower, upper = np.percentile(self._runs(), [25, 75])
        return float(upper - lower) / self.median

    def _runs(self) -> list[float]:
        return [seconds for turn in self.turns for seconds in turn]


def best_variants(timings: list[Timing]) -> dict[tuple[str, int], Timing]:
    """The timing with the least minimum for each contender and thread count, in their order."""
    best: dict[tuple[str, int], Timing] = {}
    for timing in timings:
        key = (timing.entry.contender.name, timing.entry.threads)
        if key not in best or timing.minimum < best[key].minimum:
            best[key] = timing
    return best


def measure(
    workload: Workload, entries: list[Entry], method: Method, advance: Callable[[], None]
) -> list[Timing]:
    """Calls `advance` after each round. Raises WorkerError at the first wrong result."""
    problem = Problem.generate(workload)
    expected = problem.expected(method.build / "expected")
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        problem.save(directory)
        save_onnx_model(problem, directory)

        workers: dict[Entry, Worker] = {}
        for entry in entries:
            command = entry.command(method.build / "workers", directory)
            worker = Worker(f"{workload.name}: {entry}", command, entry.environment())
            workers[entry] = stack.enter_context(closing(worker))

        timings = [Timing(entry, worker.description) for entry, worker in workers.items()]
        output = np.empty(expected.shape, np.float32)
        for order in _rounds(timings, method.rounds):
            for timing in order:
                times = workers[timing.entry].take_turn(method.turn_seconds, output)
                timing.turns.append([seconds / workload.calls for seconds in times])
                error = _check(f"{workload.name}: {timing.entry}", output, expected)
                timing.error = max(timing.error, error)
            advance()
    return timings


def _rounds(timings: list[Timing], count: int) -> Iterator[list[Timing]]:
    """Who runs in each round. The order changes, so that none always follows the same rival."""
    rng = random.Random(0)
    for index in range(count):
        running = timings if index < _QUALIFYING_ROUNDS else _qualified(timings)
        yield rng.sample(running, len(running))


def _qualified(timings: list[Timing]) -> list[Timing]:
    best = best_variants(timings)
    return [
        timing
        for timing in timings
        if timing.minimum
        <= _QUALIFYING_RATIO * best[timing.entry.contender.name, timing.entry.threads].minimum
    ]


def _check(name: str, output: NDArray[np.float32], expected: NDArray[np.float64]) -> float:
    error = float(np.abs(output - expected).max())
    if np.isnan(error) or error > TOLERANCE:
        raise WorkerError(f"{name} is {error:.2g} from the reference; the limit is {TOLERANCE}")
    return error
