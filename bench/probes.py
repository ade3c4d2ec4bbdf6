"""Measurements of raggedrnn alone: memory, new shapes, subnormals, and idle or busy cores."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

import raggedrnn as rr
from bench.contenders import Entry
from bench.problem import Problem
from bench.python.raggedrnn_steps import build_model
from bench.results import Footprint
from bench.worker import Worker
from bench.workloads import WORKLOADS, Workload

SCRATCH_BYTES = 2 << 20  # The fixed scratch that each thread is allowed.
SUBNORMAL_CASES = ("a state that decays for 10,000 steps", "weights of 1e-40")
BUSY_CASES = ("stream", "long")
IDLE_CASES = ("the process, between steps", "the workers, between calls")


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
    gru = build_model(problem, "f32", isa)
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


def _small_cell(scale: float = 0.1) -> rr.GruCell:
    """It has no bias, so without input its state decays towards zero."""
    w, u = np.random.default_rng(0).uniform(-scale, scale, (2, 64, 3 * 64))
    return rr.GruCell(w, u, reset="after")


def subnormal_costs(isa: str, rounds: int = 9) -> dict[str, float]:
    """The least time of each of SUBNORMAL_CASES over that of ordinary numbers, in shared rounds."""
    usual, faint = (rr.Gru([rr.Layer(_small_cell(scale))], isa=isa) for scale in (0.1, 1e-40))
    x = np.random.default_rng(0).standard_normal((10_000, usual.input_size), np.float32)
    state = np.ones((1, usual.state_size), np.float32)
    calls = [
        partial(gru, rows, state=state) for gru, rows in [(usual, x), (usual, 0 * x), (faint, x)]
    ]
    seconds = [[timeit.timeit(call, number=1) for call in calls] for _ in range(rounds)]
    ordinary, *others = np.min(seconds, axis=0).tolist()
    return {name: each / ordinary for name, each in zip(SUBNORMAL_CASES, others, strict=True)}


def silence_cost(isa: str, rounds: int = 31) -> float:
    """A stream's time for silence, in which its state decays to nothing, over that for a note."""
    w, u = np.random.default_rng(0).uniform(-0.3, 0.3, (2, 16, 3 * 16))
    layers = [rr.Layer(rr.GruCell(w[:1], u, reset="after")), rr.Dense(u[:, :1])]
    stream = rr.Rnn(layers, isa=isa).stream()  # type: ignore[arg-type]
    note = np.sin(np.arange(12_000, dtype=np.float32) / 9)[:, None]
    calls = [partial(stream.process, x) for x in (note, np.zeros_like(note))]
    seconds = np.array([[timeit.timeit(call, number=1) for call in calls] for _ in range(rounds)])
    return float(np.median(seconds[:, 1] / seconds[:, 0]))


def idle_shares(isa: str) -> dict[str, float]:
    """CPU time over the clock's, with a stream's step or a two-thread call every 10 ms."""

    def share(call: Callable[[], object], cpu_time: Callable[[], float]) -> float:
        cpu, clock = cpu_time(), time.perf_counter()
        for _ in range(200):
            call()
            time.sleep(0.01)
        return (cpu_time() - cpu) / (time.perf_counter() - clock)

    cell = _small_cell()
    both_ways, stream = (
        rr.Gru([rr.Layer(cell, cell)], isa=isa),
        rr.Gru([rr.Layer(cell)], isa=isa).stream(),
    )
    x = np.ones((40, both_ways.input_size), np.float32)  # Just enough rows to wake a worker.
    workers = share(
        partial(both_ways, x, threads=2), lambda: time.process_time() - time.thread_time()
    )
    process = share(partial(stream.step, x[:1]), time.process_time)
    return dict(zip(IDLE_CASES, (process, workers), strict=True))


def busy_costs(isa: str, rounds: int = 9) -> dict[str, float]:
    """The time on two threads over that on one, while another process spins on the second CPU.

    A turn spans many of the scheduler's time slices, and all of it counts.
    """

    def cost(workload: Workload) -> float:
        problem = Problem.generate(workload)
        model = build_model(problem, "f32", isa)

        def turn(threads: int) -> float:
            if workload.streaming:
                step = partial(model.stream(threads=threads).step, problem.x[:1])
                return timeit.timeit(step, number=1000)
            return timeit.timeit(partial(model, problem.x, threads=threads), number=15)

        return statistics.median(turn(2) / turn(1) for _ in range(rounds))

    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            os.sched_setaffinity(spinner.pid, sorted(os.sched_getaffinity(0))[-1:])
            return {w.name: cost(w) for w in WORKLOADS if w.name in BUSY_CASES}
        finally:
            spinner.kill()
