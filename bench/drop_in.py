"""Times raggedrnn.torch.accelerate beside nn.GRU, and any baseline, on one thread.

Two commits cannot share a process, so each has its own. They take turns on one CPU.
"""

import copy
import multiprocessing
import os
import sys
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path

import numpy as np
import rich
import torch

from bench.paths import BASELINE, DROP_IN
from bench.tables import Table, duration, times
from bench.workloads import WORKLOADS, Workload

_ROUNDS = 100
_TIMED = ("tagger", "stream-small")


def use_baseline(folder: Path) -> None:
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


def row_of(workload: Workload, baseline: ProcessPoolExecutor | None) -> list[str]:
    turns: list[Callable[[], float]] = [partial(turn, workload, each) for each in (False, True)]
    if baseline:
        turns.append(lambda: baseline.submit(turn, workload, True).result())
    seconds = np.empty((len(turns), _ROUNDS))
    rng = np.random.default_rng(0)
    for number in range(_ROUNDS):
        for index in rng.permutation(len(turns)):
            seconds[index, number] = turns[index]()
    theirs, ours, *others = seconds
    return [
        f"{workload.name}, {'one step' if workload.streaming else 'packed'}",
        *(duration(float(np.median(each))) for each in (theirs, ours)),
        *(times(float(np.median(each / ours))) for each in (theirs, *others)),
    ]


def main() -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    header = ["From Python, f32, one thread", "nn.GRU", "`accelerate`", "ratio"]
    table = Table(
        "nn.GRU's time over ours", header + ["over the baseline"] * bool(BASELINE), range(1, 5)
    )
    spawn = multiprocessing.get_context("spawn")
    site = (BASELINE / "site",) if BASELINE else None
    baseline = ProcessPoolExecutor(1, spawn, use_baseline, site) if site else None
    with baseline or nullcontext():
        table.rows = [row_of(w, baseline) for w in WORKLOADS if w.name in _TIMED]
    rich.print(table)
    DROP_IN.parent.mkdir(parents=True, exist_ok=True)
    DROP_IN.write_text(table.markdown())


if __name__ == "__main__":
    main()
