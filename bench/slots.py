"""Times a program's file, and many slots of its stream, a frame a call from Python."""

import copy
import os
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import raggedrnn
from bench.program_peers import Model, bound_onnxruntime
from bench.programs import Runs, apart, in_rounds
from bench.results import Method, TimedSlots
from bench.tables import Table, duration, times
from tests.python.support.streaming_models import SOURCES, StreamingModel, worst_error

ALONE, MANY, TWO_THREADS, PEER = "alone", "64", "64 on two threads", "ONNX Runtime, 64"
FEW, FEW_OF_MANY, SILENCE = "8 of 8", "8 of 1,024", "silence"
_FRAMES = 512  # Of all slots together, in one timed run.


def measure(method: Method, isa: str) -> Iterator[TimedSlots]:
    if folder := os.environ.get("RAGGEDRNN_TEST_DATA"):
        for name in SOURCES:
            yield apart(_measure, Path(folder), name, method.rounds, isa)


def _measure(folder: Path, name: str, rounds: int, isa: str) -> TimedSlots:
    model = StreamingModel(folder, name)
    with TemporaryDirectory() as scratch:
        model.compile().save(path := Path(scratch, "model.rrnn"))
        load: Callable[[], Any] = partial(raggedrnn.load, path, isa=isa or None)
        load_seconds = float(np.median(timeit.repeat(load, number=1, repeat=9)))
        program, share = load(), path.stat().st_size / model.path.stat().st_size

    frames = np.resize(model.frames, (_FRAMES, *model.frames.shape[1:]))
    (spoken := program.stream()).process({model.signal: frames})

    def alone(x: Any) -> Callable[[], object]:
        stream, state = program.stream(), spoken.state
        return lambda: (stream.set_state(state), stream.process({model.signal: x}))

    def steps(batch: int, count: int, threads: int = 1) -> Callable[[], object]:
        stream = program.stream(batch, threads=threads)
        feeds = [{model.signal: x} for x in frames.reshape(-1, count, *frames.shape[1:])]
        if count == batch:
            return lambda: [stream.step(feed) for feed in feeds]
        chosen = np.random.default_rng(0).permutation(batch)[:_FRAMES].reshape(-1, count)
        return lambda: [stream.step(f, slots=s) for f, s in zip(feeds, chosen, strict=True)]

    runs: Runs = {ALONE: alone(frames), SILENCE: alone(np.zeros_like(frames))}
    runs |= {MANY: steps(64, 64), TWO_THREADS: steps(64, 64, 2)}
    runs |= {FEW: steps(8, 8), FEW_OF_MANY: steps(1024, 8)}
    if name == "Silero VAD":  # The other files fix their batch at 1.
        runs[PEER] = _silero_in_a_batch(model, program, frames.reshape(-1, 64, frames.shape[-1]))
    seconds = {each: [t / _FRAMES for t in ts] for each, ts in in_rounds(runs, rounds).items()}
    return TimedSlots(name, seconds, load_seconds, share, 4 * program._plan.state_floats)


def _silero_in_a_batch(model: Model, program: Any, batches: Any) -> Callable[[], object]:
    wide = copy.copy(model)
    state = np.zeros((2, batches.shape[1], 128), np.float32)
    wide.first_feed = model.first_feed | {model.signal: batches[0], "state": state}
    step, stream = bound_onnxruntime(wide), program.stream(batches.shape[1])
    for batch in batches:
        ours = stream.step({model.signal: batch[:, None]})[model.output][:, 0]
        if not worst_error({"": ours}, {"": step(batch)}) <= 1e-4:
            raise RuntimeError("Silero differs from ONNX Runtime in a batch")
    return lambda: [step(batch) for batch in batches]


def table(timed: list[TimedSlots]) -> Table:
    header = [
        "Model",
        "File size, of the ONNX file's",
        "Loading",
        "Memory of a slot",
        "A frame, among 64 slots",
        "Over one slot alone",
        "Two threads over one",
    ]
    result = Table("Programs' files, and many slots in f32", header, range(1, len(header)))
    for each in timed:
        pairs = [(ALONE, MANY), (MANY, TWO_THREADS)]
        file = [f"{100 * each.file_share:.0f} %", duration(each.load_seconds)]
        memory = f"{each.slot_bytes / 1024:.1f} KiB"
        ratios = [times(each.ratio(*pair)) for pair in pairs]
        result.rows.append([each.name, *file, memory, duration(each.typical(MANY)), *ratios])
    result.note = " ".join(
        f"64 slots of {each.name} are {times(each.ratio(PEER, MANY))} ONNX Runtime's batch of 64."
        for each in timed
        if PEER in each.seconds
    )
    return result
