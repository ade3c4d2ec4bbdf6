"""Times whole streaming models as programs, a frame a call from Python, beside other runtimes."""

import contextlib
import importlib.metadata
import multiprocessing
import os
import statistics
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import raggedrnn
from bench.contenders import PRECISIONS
from bench.program_peers import PEERS, Model, Step
from bench.results import Method, TimedProgram
from bench.tables import Table, duration, times
from tests.python.support import whole_models
from tests.python.support.streaming_models import SOURCES, StreamingModel, worst_error

STEP, RUN, SESSION = "step", "run", "InferenceSession.run"
_FRAMES = 40  # In one timed run.
_TOLERANCE = 1e-4
_SLEEP_SECONDS, _SLEEPS = 0.016, 25

Runs = dict[str, Callable[[], object]]


def measure(method: Method, isa: str) -> Iterator[TimedProgram]:
    """The models are those that RAGGEDRNN_TEST_DATA names. Each gets a process of its own."""
    if folder := os.environ.get("RAGGEDRNN_TEST_DATA"):
        for name in SOURCES:
            peers = {peer: _best_variant(peer, Path(folder), name) for peer in PEERS}
            yield apart(_streaming, Path(folder), name, peers, method.rounds, isa)
        for frames in (1, 200):
            yield apart(_deepfilternet, Path(folder), frames, method.rounds, isa)


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _be_quiet) as pool:
        return pool.submit(function, *arguments).result()


def _be_quiet() -> None:
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def _best_variant(peer: str, folder: Path, name: str) -> int | None:
    """None if each is wrong or fails. One may crash, so each is tried in a process of its own."""
    seconds = {}
    for variant in range(len(PEERS[peer])):
        with contextlib.suppress(Exception):  # The peers' errors share no narrower base.
            seconds[variant] = apart(_trial, peer, variant, folder, name)
    return min(seconds, key=seconds.__getitem__, default=None)


def _trial(peer: str, variant: int, folder: Path, name: str) -> float:
    model = StreamingModel(folder, name)
    wanted = model.run(onnxruntime.InferenceSession(model.path))[model.output]
    step = PEERS[peer][variant](model)
    outputs = np.stack([np.array(step(frame)) for frame in model.frames]).reshape(wanted.shape)
    if not worst_error({"": outputs}, {"": wanted}) <= 10 * _TOLERANCE:
        raise RuntimeError(f"{peer} is wrong")
    run = partial(_each_frame, step, list(model.frames[:_FRAMES]))
    return min(timeit.repeat(run, number=1, repeat=5))


def _streaming(
    folder: Path, name: str, peers: dict[str, int | None], rounds: int, isa: str
) -> TimedProgram:
    model = StreamingModel(folder, name)
    session = onnxruntime.InferenceSession(model.path, whole_models.one_thread())
    start = time.perf_counter()
    programs = {"f32": model.compile(isa=isa)}
    compile_seconds = time.perf_counter() - start
    programs |= {each: model.compile(precision=each, isa=isa) for each in PRECISIONS[1:]}
    wanted = model.run(session)
    results = {each: model.stream(program) for each, program in programs.items()}
    if not worst_error(results["f32"], wanted) <= _TOLERANCE:
        raise RuntimeError(f"{name}: wrong in f32")
    output = {model.output: wanted[model.output]}
    errors = {each: float(worst_error(result, output)) for each, result in results.items()}

    frames, stream = model.frames[:_FRAMES], programs["f32"].stream()
    steps: dict[str, Step] = {p: PEERS[p][v](model) for p, v in peers.items() if v is not None}
    steps[STEP] = lambda frame: stream.step({model.signal: frame})[model.output]
    steps |= {RUN: _feeding(programs["f32"], model), SESSION: _feeding(session, model)}
    runs: Runs = {each: partial(_each_frame, step, list(frames)) for each, step in steps.items()}
    runs |= {
        each: partial(p.stream().process, {model.signal: frames}) for each, p in programs.items()
    }
    seconds = {each: [t / len(frames) for t in ts] for each, ts in in_rounds(runs, rounds).items()}
    rested = {
        each: _after_sleep(step, frames) for each, step in steps.items() if each in (STEP, *PEERS)
    }
    left_out = [peer for peer, variant in peers.items() if variant is None]
    return TimedProgram(name, seconds, errors, rested, left_out, compile_seconds, _versions())


def _deepfilternet(folder: Path, frames: int, rounds: int, isa: str) -> TimedProgram:
    """Its three files have no states, so they take all frames at once."""
    folder /= "models/deepfilternet3"
    values = {name: x[:, :, :frames].copy() for name, x in np.load(folder / "input.npz").items()}
    calls: dict[str, list[Callable[[], object]]] = {RUN: [], SESSION: []}
    error = compile_seconds = 0.0
    for path in (folder / f"{part}.onnx" for part in ("enc", "erb_dec", "df_dec")):
        session = onnxruntime.InferenceSession(path, whole_models.one_thread())
        feed = {each.name: values[each.name] for each in session.get_inputs()}
        start = time.perf_counter()
        program = raggedrnn.onnx.compile(path, feed, isa=isa)
        compile_seconds = max(compile_seconds, time.perf_counter() - start)
        values |= (wanted := whole_models.outputs_of(session, feed))
        error = max(worst_error(whole_models.outputs_of(program, feed), wanted), error)
        for name, runner in ((RUN, program), (SESSION, session)):
            calls[name].append(partial(runner.run, None, feed))
    if not error <= _TOLERANCE:
        raise RuntimeError("DeepFilterNet3: wrong in f32")
    runs: Runs = {name: partial(_each_call, each) for name, each in calls.items()}
    label = f"DeepFilterNet3, {frames} frame{'s' * (frames > 1)}"
    return TimedProgram(
        label, in_rounds(runs, rounds), {"f32": float(error)}, {}, [], compile_seconds, ""
    )


def _feeding(runner: Any, model: Model) -> Step:
    """As a script does it: the states come out of each call, and go into the next."""
    feed, names = dict(model.first_feed), [model.output, *model.states.values()]

    def step(frame: Any) -> Any:
        feed[model.signal] = frame
        output, *states = runner.run(names, feed)
        feed.update(zip(model.states, states, strict=True))
        return output

    return step


def _each_frame(step: Step, frames: list[Any]) -> None:
    for frame in frames:
        step(frame)


def _each_call(calls: list[Callable[[], object]]) -> None:
    for call in calls:
        call()


def in_rounds(runs: Runs, rounds: int) -> dict[str, list[float]]:
    """Each one's least time in every round."""
    return in_turns({name: partial(least_time, run) for name, run in runs.items()}, rounds)


def least_time(run: Callable[[], object]) -> float:
    return min(timeit.repeat(run, number=1, repeat=3))


def in_turns(turns: dict[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """What each says that it took, in rounds of shuffled order."""
    seconds: dict[str, list[float]] = {name: [] for name in turns}
    rng = np.random.default_rng(0)
    for _ in range(rounds):
        for name in rng.permutation(list(turns)):
            seconds[name].append(turns[name]())
    return seconds


def _after_sleep(step: Step, frames: Any) -> float:
    seconds = []
    for frame in frames[:_SLEEPS]:
        time.sleep(_SLEEP_SECONDS)
        seconds.append(timeit.timeit(partial(step, frame), number=1))
    return statistics.median(seconds)


def _versions() -> str:
    found = [f"ONNX Runtime {onnxruntime.__version__}"]
    for peer in ("OpenVINO", "MNN"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found.append(f"{peer} {importlib.metadata.version(peer)}")
    return ", ".join(found)


def with_states(programs: list[TimedProgram]) -> list[TimedProgram]:
    return [each for each in programs if STEP in each.seconds]


def lead(program: TimedProgram) -> float:
    """Over the fastest peer. A model without states has only its calls of `run`."""
    if STEP not in program.seconds:
        return program.ratio(SESSION, RUN) or 0
    return min(filter(None, (program.ratio(peer, STEP) for peer in PEERS)))


def purpose_of(name: str) -> str:
    """In words for those who do not know the model."""
    others = {"Silero": "Voice detector", "NSNet2": "Concealer of lost packets"}
    return others.get(name.split()[0], "Speech enhancer")


def speed_table(programs: list[TimedProgram]) -> Table:
    header = [
        "Model",
        "Native frame",
        "`step`",
        *(f"Over {peer}" for peer in PEERS),
        "`run` over `InferenceSession.run`",
    ]
    table = Table(
        "Programs in f32, and `step`'s speed over each peer", header, range(1, len(header))
    )
    for each in programs:
        own = [
            duration(each.typical(name)) if name in each.seconds else "" for name in ("f32", STEP)
        ]
        leads = [
            "none" if peer in each.left_out else times(each.ratio(peer, STEP)) for peer in PEERS
        ]
        table.rows.append([each.name, *own, *leads, times(each.ratio(SESSION, RUN))])
    table.note = "".join(
        f'{p.libraries}. With "none", that peer fails or is wrong.' for p in programs[:1]
    )
    return table


def precision_table(programs: list[TimedProgram]) -> Table:
    header = [
        "Model",
        "f32: error",
        *(f"{precision}: gain, error" for precision in PRECISIONS[1:]),
        "`step` after 16 ms of sleep",
        "ONNX Runtime, likewise",
    ]
    title = "Programs: speed over our f32 and the largest error, and a frame after 16 ms of sleep"
    table = Table(title, header, range(1, len(header)))
    for each in (program for program in programs if program.rested):
        low = [f"{each.ratio('f32', p):.2f}x, {each.errors[p]:.0e}" for p in PRECISIONS[1:]]
        rested = [duration(each.rested[name]) for name in (STEP, "ONNX Runtime")]
        table.rows.append([each.name, f"{each.errors['f32']:.0e}", *low, *rested])
    return table
