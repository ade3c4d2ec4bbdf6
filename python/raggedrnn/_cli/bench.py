"""Time a model's recurrent layers in each precision, beside ONNX Runtime and PyTorch if installed.

Each result is compared with the first contender's. On noise a model may be chaotic, so give real
input: --feed for an ONNX model, whose layers then get the values that reach them, or --input for
one layer. An ONNX model is also timed whole: with and without raggedrnn in ONNX Runtime, and a
frame of it as a program. A program's .rrnn file is timed a frame at a time, on --batch slots.
"""

import argparse
import statistics
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from raggedrnn import _core, _options
from raggedrnn._arrays import Array
from raggedrnn._cli import _models, _output, _programs, _saved_programs, _share, _whole_model, info
from raggedrnn._cli._peers import Contender, onnxruntime_options, peers
from raggedrnn._found import Found, require_any
from raggedrnn._options import PRECISIONS
from raggedrnn._paddle.saved_model import DamageError
from raggedrnn._program import Program
from raggedrnn._rnn import Rnn
from raggedrnn._warnings import warn

_ROUNDS = 7
_TURN_SECONDS = 0.01


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _models.add_model(parser)
    _models.add_name(parser, "all")
    _models.add_whole_inputs(parser)
    parser.add_argument("--input", type=Path, metavar="INPUT.npz", help="a real batch, as for run")
    _models.add_activation(parser)
    _models.add_threads(parser)
    _programs.add_arguments(parser)
    parser.add_argument("--profile", action="store_true", help="show a program's time by ONNX node")
    _models.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    _models.check_whole_inputs(arguments)
    threads = _options.thread_count(arguments.threads) or _core.default_threads()
    only_one = arguments.name is not None or arguments.input is not None
    is_whole = _models.is_onnx(arguments.model) and not only_one
    found, loops, loaded, program, _ = _models.survey(
        arguments.model, arguments.activation, as_program=is_whole
    )
    report: dict[str, Any] = {"cpu": info.cpu_name(), "isa": _core.default_kernels()[0]}
    report |= {"threads": threads}
    heading = f"{report['cpu']}, {report['isa']}, {threads} thread(s)\n"
    if program:
        report["program"] = record = _time_saved_program(program, arguments, threads)
        if arguments.json:
            _output.print_json(report)
        else:
            print(heading)
            _show(f"A frame of {arguments.batch} slot(s)", record)
            _programs.show_profile(record.get("profile", []))
        return
    if verdict := _programs.examine(arguments) if is_whole else None:
        _programs.require_any(verdict, bool(found or loops))
    else:
        _programs.check_unused(arguments)
    if not verdict or verdict.record["compiles"] is False:
        require_any(found, loops)
    if only_one:
        found = [_models.choose(found, arguments.name)]
    for each in found:
        each.warn(given=("state", "lengths"), flags=True)

    fed = _fed_inputs(loaded, arguments) if arguments.feed and loaded else {}
    records = []
    if not arguments.json:
        print(heading)
    for each in found:
        records.append(_time_alone(each, fed.get(each.name), arguments, threads))
        if not arguments.json:
            _show(f"{each.kind._KIND} {each.name!r}", records[-1])
    report |= _models.by_kind(found, records)
    if is_whole and found:
        report["model"] = _time_model(arguments, records, threads)
        left = [loop.name for loop in loops]
        inputs = (arguments.feed, arguments.batch, arguments.steps)
        report["recurrent_time"] = _share.measure(arguments.model, *inputs, left)
        if not arguments.json:
            _show("The whole model", report["model"])
            print(_output.printable(_share.describe(report["recurrent_time"])))
    if verdict:
        report["program"] = _time_program(verdict, arguments)
        if not arguments.json:
            _show_program(report["program"])
            print(f"\n{_gains(report)}")
    elif arguments.profile:
        warn("--profile is left unused: it is for a whole ONNX model")
    if arguments.json:
        _output.print_json(report)


def _gains(report: dict[str, Any]) -> str:
    """The last line, for a reader who skips the tables."""

    def gain(part: str, theirs: str, ours: str) -> str:
        timings = report.get(part, {}).get("timings", [])
        seconds = {each["contender"]: each["minimum_seconds"] for each in timings}
        return f"{seconds[theirs] / seconds[ours]:.2f}x" if theirs in seconds else "not timed"

    session = gain("model", "onnxruntime alone", "with raggedrnn f32")
    program = gain("program", "onnxruntime run", "program step f32")
    return f"Speed over ONNX Runtime in f32: through session, {session}; as a program, {program}."


def _time_program(verdict: _programs.Verdict, arguments: argparse.Namespace) -> dict[str, Any]:
    if not verdict.blueprint:
        return verdict.record
    feed = _programs.feed_of(verdict)
    timings = _time(_programs.contenders(verdict, arguments, feed))
    record = verdict.record | {"source": "--feed" if verdict.fed else "random", "timings": timings}
    if arguments.profile:
        (in_f32,) = (each for each in timings if each["contender"] == "program step f32")
        record["profile"] = _programs.profile(verdict.blueprint, feed, in_f32["minimum_seconds"])
    return record


def _time_saved_program(
    program: Program, arguments: argparse.Namespace, threads: int
) -> dict[str, Any]:
    _models.refuse_for_programs(arguments, "--name", "--input")
    _programs.check_unused(arguments)
    slots = _options.integer("--batch", arguments.batch, 1, _core.MAX_SLOTS)
    feed = _saved_programs.random_frames(program, slots)
    timings = _time(_saved_programs.contenders(program, feed, slots, threads))
    shapes = {name: list(x.shape) for name, x in feed.items()}
    record = {"input": shapes, "source": "random", "timings": timings}
    if arguments.profile:
        frame = {name: x[0] for name, x in feed.items()}
        seconds = timings[0]["minimum_seconds"] / slots
        record["profile"] = _programs.profile(program._blueprint, frame, seconds)
    return record


def _show_program(record: dict[str, Any]) -> None:
    print()
    if "timings" in record:
        _show("A frame of it as a program, on one thread", record)
        _output.print_lines(_programs.describe_states(record))
    else:
        _output.print_lines(_programs.describe(record, None))
    _programs.show_profile(record.get("profile", []))


def _fed_inputs(loaded: Any, arguments: argparse.Namespace) -> dict[str, tuple[Array, Array]]:
    from raggedrnn._onnx.taps import inputs_of_nodes

    feed = _models.read_arrays(arguments.feed)
    try:
        return inputs_of_nodes(loaded, feed, _whole_model.with_plugin(onnxruntime_options(1)))
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        warn(f"the layers get random input, since the model does not run on --feed: {error}")
        return {}


def _time_model(
    arguments: argparse.Namespace, nodes: list[dict[str, Any]], threads: int
) -> dict[str, Any]:
    if all("reason" in node for node in nodes):
        return {"reason": "it has no node that raggedrnn takes"}
    try:
        plain = _whole_model.plain_session(arguments.model, onnxruntime_options(threads))
        feed = _whole_model.feed_for(plain, arguments.feed, arguments.batch, arguments.steps)
        contenders = _whole_model.contenders(arguments.model, plain, feed, threads)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        return {"reason": str(error)}
    return {
        "input": {name: list(x.shape) for name, x in feed.items()},
        "source": "--feed" if arguments.feed else "random",
        "timings": _time(contenders),
    }


def _time_alone(
    found: Found, fed: tuple[Array, Array] | None, arguments: argparse.Namespace, threads: int
) -> dict[str, Any]:
    try:
        layers = found.layers()
        own = list(map(_models.own_precisions, layers))
        bare = [
            replace(e, **dict.fromkeys(keys)) if keys else e
            for e, keys in zip(layers, own, strict=True)
        ]
        models = {p: _models.build(replace(found, layers=lambda: bare), p) for p in PRECISIONS}
        if any(own):
            models["as saved"] = _models.build(found)
    except DamageError:
        raise
    except (TypeError, ValueError) as error:
        return {"name": found.name, "reason": str(error)}
    source = "--input" if arguments.input else "--feed" if fed else "random"
    x, lengths = fed if fed and source == "--feed" else _padded_batch(models["f32"], arguments)
    ours = [
        Contender(f"raggedrnn {name}", partial(model, x, lengths, threads=threads), lambda r: r[0])
        for name, model in models.items()
    ]
    timings = _time(ours + ([] if found.whole else peers(layers, x, lengths, threads)))
    record = {
        "name": found.name,
        "input": {"x": list(x.shape)},
        "source": source,
        "timings": timings,
    }
    return record | {"reason": reason} if (reason := found.reason_to_leave()) else record


def _padded_batch(model: Rnn, arguments: argparse.Namespace) -> tuple[Array, Array]:
    """x [N, S, C] and its lengths. Every contender starts from the initial state."""
    if arguments.input is None:
        shape = (arguments.batch, arguments.steps, model.input_size)
        x = np.random.default_rng(0).standard_normal(shape, np.float32)
        return x, np.full(arguments.batch, arguments.steps)
    batch = _models.read_batch(arguments.input)
    model(**batch)  # Refuses a bad one.
    x = batch["x"].astype(np.float32)
    whole = np.full(len(x), x.shape[1]) if x.ndim == 3 else np.array([len(x)])
    lengths = np.diff(batch["offsets"]) if "offsets" in batch else batch.get("lengths", whole)
    if not lengths.any():
        raise ValueError(f"{arguments.input}: expected at least one row to time")
    if x.ndim == 3:
        return x, lengths
    padded = np.zeros((len(lengths), lengths.max(), model.input_size), np.float32)
    padded[np.arange(lengths.max()) < lengths[:, None]] = x
    return padded, lengths


def _time(contenders: list[Contender]) -> list[dict[str, Any]]:
    """They take turns, so that noise falls on all alike. Errors are against the first."""
    outputs = [contender.output(contender.run()) for contender in contenders]
    seconds: list[list[float]] = [[] for _ in contenders]
    for _ in range(_ROUNDS):
        for contender, times in zip(contenders, seconds, strict=True):
            deadline = (start := time.perf_counter()) + _TURN_SECONDS
            while start < deadline:
                contender.run()
                times.append(time.perf_counter() - start)
                start = time.perf_counter()
    errors = [float(np.abs(output - outputs[0]).max()) for output in outputs]
    return [
        {
            "contender": contender.name,
            "minimum_seconds": min(times),
            "median_seconds": statistics.median(times),
            "error": error if np.isfinite(error) else None,
        }
        for contender, times, error in zip(contenders, seconds, errors, strict=True)
    ]


def _show(title: str, record: dict[str, Any]) -> None:
    if "timings" not in record:
        print(_output.printable(f"{title} is not timed: {record['reason']}"), end="\n\n")
        return
    if "reason" in record:
        print(_output.printable(f"{title} is left to ONNX Runtime: {record['reason']}"))
        title = "Taken out of its model"
    first = record["timings"][0]["minimum_seconds"]
    rows = [
        [
            timing["contender"],
            f"{timing['minimum_seconds'] * 1e6:,.1f}",
            f"{timing['median_seconds'] * 1e6:,.1f}",
            f"{first / timing['minimum_seconds']:.2f}x",
            "not finite" if timing["error"] is None else f"{timing['error']:.1e}",
        ]
        for timing in record["timings"]
    ]
    shapes = ", ".join(f"{name} {shape}" for name, shape in record["input"].items())
    origin = "random values" if record["source"] == "random" else f"values from {record['source']}"
    difference = f"largest difference from {record['timings'][0]['contender']}"
    header = ["", "least us", "median us", "speed", difference]
    _output.print_table(f"{title}, on {shapes}, with {origin}", header, rows)
