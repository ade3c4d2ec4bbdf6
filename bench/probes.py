"""Measurements of raggedrnn alone: memory, and the cost of a new shape."""

import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from bench.contenders import Entry
from bench.problem import Problem
from bench.python.raggedrnn_steps import build_gru
from bench.results import Footprint
from bench.worker import Worker
from bench.workloads import Workload

SCRATCH_BYTES = 2 << 20  # The fixed scratch that each thread is allowed.


def footprint(workload: Workload, entry: Entry) -> Footprint | None:
    """How far a first call raises a new process's resident memory. None without Linux's /proc."""
    if not Path("/proc/self/clear_refs").exists():
        return None
    # glibc then returns what packing the weights freed, so the call cannot hide in it.
    environment = entry.environment() | {"MALLOC_MMAP_THRESHOLD_": "16384"}
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(Worker(entry.command(), environment)) as worker,
    ):
        Problem.generate(workload).save(Path(directory))
        worker.load(Path(directory))
        process = Path(f"/proc/{worker.pid}")
        (process / "clear_refs").write_text("5")  # Resets the high-water mark.
        before = _high_water_mark(process)
        worker.run(0)
        used = _high_water_mark(process) - before
    states = workload.layers * len(workload.lengths)
    floats = (2 * workload.rows + states) * workload.output_size
    return Footprint(workload.name, entry.threads, used, 4 * floats + entry.threads * SCRATCH_BYTES)


def _high_water_mark(process: Path) -> int:
    return 1024 * int((process / "status").read_text().partition("VmHWM:")[2].split()[0])


def new_shape_cost(workload: Workload, isa: str, batches: int = 60) -> float:
    """The median, over random subsets of the sequences, of a first call's time over a second's."""
    problem = Problem.generate(workload)
    gru = build_gru(problem, "f32", isa)
    y = np.ones((workload.rows, workload.output_size), np.float32)
    rng = np.random.default_rng(0)

    def first_over_second() -> float:
        count = rng.integers(1, len(workload.lengths))
        lengths = rng.choice(workload.lengths, count, replace=False)
        x, out = problem.x[: lengths.sum()], y[: lengths.sum()]
        times = []
        for _ in range(2):
            start = time.perf_counter()
            gru(x, lengths, out=out, threads=1)
            times.append(time.perf_counter() - start)
        return times[0] / times[1]

    return statistics.median(first_over_second() for _ in range(batches))
