"""Times raggedrnn.torch.accelerate beside nn.GRU and the first release, on one thread.

Two releases cannot share a process, so each has its own. They take turns on one CPU.
"""

import copy
import multiprocessing
import os
import sys
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import rich
import torch

from bench.paths import DROP_IN, FIRST_RELEASE
from bench.tables import Loss, Table, duration, times
from bench.workloads import WORKLOADS, Workload

_ROUNDS = 100
_LEAST_SPEED = {"tagger": 2.5, "stream-small": 2.0}
_MOST_SECONDS_ADDED = 3e-6  # To one step, since the first release.


def use_release(folder: Path) -> None:
    sys.meta_path = [f for f in sys.meta_path if "raggedrnn" not in f.__module__]  # The editable.
    sys.path.insert(0, str(folder))
    import raggedrnn

    assert Path(raggedrnn.__file__).is_relative_to(folder)


@cache
def calls_of(name: str) -> list[Callable[[], object]]:
    """nn.GRU's, and the drop-in's."""
    from raggedrnn.torch import accelerate

    torch.set_num_threads(1)
    torch.manual_seed(0)
    (workload,) = (each for each in WORKLOADS if each.name == name)
    plain = torch.nn.GRU(
        workload.input_size,
        workload.hidden_size,
        workload.layers,
        bidirectional=workload.directions == 2,
    )
    if workload.streaming:
        state = torch.randn(workload.layers, 1, workload.hidden_size)
        arguments = [torch.randn(1, 1, workload.input_size), state]
    else:
        sequences = [torch.randn(length, workload.input_size) for length in workload.lengths]
        arguments = [torch.nn.utils.rnn.pack_sequence(sequences, enforce_sorted=False)]
    ours = accelerate(copy.deepcopy(plain))
    with torch.inference_mode():
        torch.testing.assert_close(ours(*arguments), plain(*arguments), rtol=0, atol=1e-5)
    return [partial(module, *arguments) for module in (plain, ours)]


def turn(workload: Workload, accelerated: bool) -> float:
    """Seconds a call."""
    call, number = calls_of(workload.name)[accelerated], 200 if workload.streaming else 1
    with torch.inference_mode():
        return timeit.timeit(call, number=number) / number


def row_of(workload: Workload, first_release: ProcessPoolExecutor) -> list[str]:
    turns: list[Callable[[], float]] = [
        partial(turn, workload, False),
        partial(turn, workload, True),
        lambda: first_release.submit(turn, workload, True).result(),
    ]
    seconds = np.empty((len(turns), _ROUNDS))
    rng = np.random.default_rng(0)
    for number in range(_ROUNDS):
        for index in rng.permutation(len(turns)):
            seconds[index, number] = turns[index]()
    theirs, ours, first = seconds
    speed, gate = float(np.median(theirs / ours)), _LEAST_SPEED[workload.name]
    added = float(np.median(ours - first))
    change = ("+" if added >= 0 else "-") + duration(abs(added))
    return [
        f"{workload.name}, {'one step' if workload.streaming else 'packed'}",
        *(duration(float(np.median(each))) for each in (theirs, ours)),
        times(speed) if speed >= gate else Loss(times(speed)),
        times(gate),
        Loss(change) if workload.streaming and added > _MOST_SECONDS_ADDED else change,
    ]


def main() -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    header = [
        "From Python, f32, one thread",
        "nn.GRU",
        "`accelerate`",
        "ratio",
        "gate",
        "since the first release",
    ]
    table = Table("nn.GRU's time over ours", header, range(1, 6))
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, use_release, (FIRST_RELEASE,)) as first_release:
        table.rows = [row_of(w, first_release) for w in WORKLOADS if w.name in _LEAST_SPEED]
    rich.print(table)
    DROP_IN.parent.mkdir(parents=True, exist_ok=True)
    DROP_IN.write_text(table.markdown())


if __name__ == "__main__":
    main()
