"""Times the WebAssembly module under Node, beside the native library and ONNX Runtime."""

import os
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import raggedrnn
from bench import audio
from bench.contenders import PRECISIONS
from bench.paths import NODE, ROOT
from bench.program_peers import bound_onnxruntime
from bench.programs import in_turns, least_time
from bench.results import Method, TimedWeb
from bench.tables import Table, duration, times
from bench.workloads import Kind
from tests.python.support.streaming_models import StreamingModel, worst_error

NATIVE, PEER = "native", "ONNX Runtime"
_PROGRAMS = ("Silero VAD", "DTLN, first", "GTCRN", "LiSenNet", "FastEnhancer-T")
_AMP_SIZES = (16, 40)
_BLOCK, _BLOCKS = 128, 200
_TOLERANCES = {"f32": 1e-4, "int16": 1e-2, "bf16": 0.1, "int8": 0.2}  # Of the largest output.


def amp_name(kind: Kind, hidden: int) -> str:
    return f"Amp, {'LSTM' if kind == 'lstm' else 'GRU'} of {hidden}"


def measure(method: Method) -> Iterator[TimedWeb]:
    isa = "avx2" if "avx2" in raggedrnn.isas() else None
    if folder := os.environ.get("RAGGEDRNN_TEST_DATA"):
        for name in _PROGRAMS:
            yield _program(StreamingModel(Path(folder), name), name, isa, method.rounds)
    for hidden, kind in product(_AMP_SIZES, audio.KINDS):
        yield _amp(kind, hidden, isa, method.rounds)


def _program(model: Any, name: str, isa: str | None, rounds: int) -> TimedWeb:
    program, step = model.compile(isa=isa), bound_onnxruntime(model)
    stream, frames = program.stream(), list(model.frames)
    rivals = {
        NATIVE: lambda: stream.process({model.signal: model.frames})[model.output],
        PEER: lambda: [step(frame) for frame in frames],
    }
    seconds = _beside_node(program, model.frames, len(frames), PRECISIONS, rivals, rounds)
    return _timed(name, seconds, len(frames))


def _amp(kind: Kind, hidden: int, isa: str | None, rounds: int) -> TimedWeb:
    rng, gates = np.random.default_rng(0), 4 if kind == "lstm" else 3
    w, u = (rng.uniform(-1, 1, (rows, gates * hidden)) / hidden**0.5 for rows in (1, hidden))
    cell = raggedrnn.LstmCell(w, u) if kind == "lstm" else raggedrnn.GruCell(w, u, reset="after")
    head = raggedrnn.Dense(rng.uniform(-1, 1, (hidden, 1)))
    amp = raggedrnn.Rnn([raggedrnn.Layer(cell), head], isa=isa)
    x = rng.uniform(-1, 1, (_BLOCK * _BLOCKS, 1)).astype(np.float32)
    rivals = {NATIVE: partial(amp.stream().process, x)}
    seconds = _beside_node(amp, x, _BLOCKS, ("f32",), rivals, rounds)
    return _timed(amp_name(kind, hidden), seconds, len(x))


def _beside_node(
    model: Any,
    x: Any,
    calls: int,
    precisions: tuple[str, ...],
    rivals: dict[str, Any],
    rounds: int,
) -> dict[str, list[float]]:
    """Each one's seconds for all of x. The native one's first result is the right one."""
    wanted = {"": rivals[NATIVE]().ravel()}
    with TemporaryDirectory() as folder:
        model.save(Path(folder, "model.rrnn"))
        x.astype(np.float32).tofile(Path(folder, "x"))
        command = [str(NODE), str(ROOT / "bench/web_worker.js"), folder, str(calls)]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as node:

            def turn(precision: str) -> float:
                print(precision, file=node.stdin, flush=True)
                return float(node.stdout.readline() if node.stdout else "")

            turns: dict[str, Callable[[], float]] = {}
            for precision in precisions:
                turn(precision)
                y = np.fromfile(Path(folder, "y"), np.float32)
                if not worst_error({"": y}, wanted) <= _TOLERANCES[precision]:
                    raise RuntimeError(f"WebAssembly is wrong in {precision}")
                turns[precision] = partial(turn, precision)
            turns |= {name: partial(least_time, run) for name, run in rivals.items()}
            return in_turns(turns, rounds)


def _timed(name: str, seconds: dict[str, list[float]], steps: int) -> TimedWeb:
    version = subprocess.check_output([NODE, "--version"], text=True).strip()
    return TimedWeb(name, {n: [t / steps for t in ts] for n, ts in seconds.items()}, version)


def table(timed: list[TimedWeb]) -> Table:
    lower = PRECISIONS[1:]
    header = ["Model", "A frame or sample", "Times the native time", "Over native ONNX Runtime"]
    result = Table("WebAssembly in f32", [*header, f"{', '.join(lower)} over f32"], range(1, 5))
    for each in timed:
        gains = ", ".join(filter(None, (times(each.ratio("f32", low)) for low in lower)))
        cost, lead = times(each.ratio("f32", NATIVE)), times(each.ratio(PEER, "f32"))
        result.rows.append([each.name, duration(each.typical("f32")), cost, lead, gains])
    result.note = "".join(f"Node {each.node}." for each in timed[:1])
    return result
