"""Times entries in interleaved rounds, and checks what they compute."""

import math
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.cases import Case
from bench.contenders import OURS, Entry
from bench.results import Method, Timing
from bench.worker import Pool, Worker, WorkerError

# After round k, a variant goes on only while it is within this factor of its contender's best.
_QUALIFYING_RATIOS = (2.0, 1.4, 1.25)
_SLOW_RUN_SECONDS = 1.0  # A slower run must be that near the fastest peer, from the start.
LEAST_ROUNDS = 12  # Before the deadline counts: slow peers can spend it all in the first round.
# A peer this many times slower than the fastest runs in only one of _SPARSE_ROUNDS, which leaves
# more rounds for the comparisons that are close.
_FAR_BEHIND = 2.0
_SPARSE_ROUNDS = 3
# A first run is a warm-up. One that is longer than this counts too: its cold start is negligible.
_LONG_RUN_SECONDS = 0.25


class _Trial:
    """One entry on one case. A peer's failure ends its trial; ours ends the benchmark."""

    def __init__(self, case: Case, entry: Entry, worker: Worker, scratch: Path) -> None:
        self._case, self.entry, self._worker = case, entry, worker
        self.cell = (case.name, entry.precision, entry.threads)
        self.turns: dict[int, list[float]] = {}  # By round: seconds per call, of each run.
        self.failure = self._library = ""
        self.unchecked = False  # Whether the worker holds an output that has not been checked.
        self._error = 0.0
        directory, self._check = case.prepare(entry, scratch)
        with self._recording_failure():
            self._library = worker.load(directory)

    @property
    def minimum(self) -> float:
        return math.inf if self.failure else min(map(min, self.turns.values()), default=math.inf)

    def take_turn(self, number: int, seconds: float) -> None:
        with self._recording_failure():
            times = []
            if not self.turns:
                times = [first for first in self._worker.run(0) if first > _LONG_RUN_SECONDS]
                self.check()
            if not self.failure:
                runs = times or self._worker.run(seconds)
                self.turns[number] = [run / self._case.calls for run in runs]
                self.unchecked = not times

    def check(self) -> None:
        with self._recording_failure():
            error = self._check.error(self._worker.output())
            if math.isnan(error) or error > self._check.tolerance:
                raise WorkerError(f"wrong: off by {error:.2g}, over {self._check.tolerance:.2g}")
            self._error = max(self._error, error)

    def timing(self) -> Timing:
        turns = {} if self.failure else self.turns
        runs = [seconds for turn in turns.values() for seconds in turn]
        lower, median, upper = map(float, np.percentile(runs, [25, 50, 75])) if runs else (0, 0, 0)
        return Timing(
            case=self._case.name,
            contender=self.entry.contender.name,
            precision=self.entry.precision,
            threads=self.entry.threads,
            variant=self.entry.variant,
            library=self._library,
            stand_in=self._check.stand_in,
            failure=self.failure,
            rounds=list(turns),
            round_minima=[min(turn) for turn in turns.values()],
            median=median,
            spread=(upper - lower) / median if runs else 0,
            error=self._error,
        )

    @contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            yield
        except WorkerError as error:
            if self.entry.contender.name.startswith(OURS):  # An older commit may lack a cell.
                raise RuntimeError(f"{self._case.name}: {self.entry}: {error}") from error
            self.failure = str(error)


@dataclass(frozen=True)
class Timer:
    pool: Pool
    method: Method

    def measure(self, pairs: list[tuple[Case, Entry]]) -> list[Timing]:
        """All pairs share rounds. The first and the last output of each are checked."""
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
            trials = [
                _Trial(case, entry, stack.enter_context(self.pool.borrow(entry)), Path(scratch))
                for case, entry in pairs
            ]
            for number, order in enumerate(self._rounds(trials)):
                for trial in order:
                    trial.take_turn(number, self.method.turn_seconds)
            for trial in trials:
                if trial.unchecked and not trial.failure:
                    trial.check()
            return [trial.timing() for trial in trials]

    def _rounds(self, trials: list[_Trial]) -> Iterator[list[_Trial]]:
        """Who runs in each round. The order changes, so that none always follows the same rival."""
        rng = random.Random(0)
        deadline = time.monotonic() + self.method.case_seconds
        running = [trial for trial in trials if not trial.failure]
        for index in range(self.method.rounds):
            if index >= LEAST_ROUNDS and time.monotonic() > deadline:
                return
            yield rng.sample(running, len(running))
            running = [trial for trial in trials if _runs_again(trial, trials, index)]


def _runs_again(trial: _Trial, trials: list[_Trial], last_round: int) -> bool:
    if trial.failure or trial.entry.contender.ours:
        return not trial.failure
    peers = [t for t in trials if t.cell == trial.cell and not t.entry.contender.ours]
    behind = trial.minimum / min(peer.minimum for peer in peers)
    if trial.minimum > _SLOW_RUN_SECONDS:
        return behind <= _QUALIFYING_RATIOS[-1]
    if behind > _FAR_BEHIND and last_round % _SPARSE_ROUNDS:
        return False
    best = min(peer.minimum for peer in peers if peer.entry.contender == trial.entry.contender)
    return trial.minimum <= _QUALIFYING_RATIOS[min(last_round, len(_QUALIFYING_RATIOS) - 1)] * best
