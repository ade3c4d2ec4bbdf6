"""What inspect and bench say of an ONNX model as a program."""

import argparse
import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from raggedrnn._arrays import Array
from raggedrnn._blueprint import Blueprint
from raggedrnn._cli import _models, _output, _whole_model
from raggedrnn._cli._peers import Contender, onnxruntime_options
from raggedrnn._found import NO_LAYERS
from raggedrnn._options import PRECISIONS
from raggedrnn._program import Program, seconds_by_origin
from raggedrnn._warnings import warn

if TYPE_CHECKING:
    from raggedrnn._onnx.compiler.ports import Declared

_PROFILE_SECONDS = 0.3
_SHOWN_NODES = 25
_FLAGS_BY_ARGUMENT = {
    "example": "--shape or --set",
    "state": "--state",
    "framing": "--stft or --context",
    "n": "--context",
    "delay": "--delay",
}


def _named(parse: Callable[[str], Any], form: str) -> Callable[[str], tuple[str, Any]]:
    def split(text: str) -> tuple[str, Any]:
        name, _, value = text.rpartition("=")
        try:
            if name:
                return name, parse(value)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"expected {form}, got {text!r}")

    return split


def _zeros(sizes: list[int]) -> Array:
    return np.broadcast_to(np.float32(0), sizes)


def _shape(text: str) -> Array:
    return _zeros([int(size) for size in text.split(",") if text])


_FLAGS: dict[str, tuple[Callable[[str], Any], str, str]] = {
    "--state": (
        str,
        "IN=OUT",
        "an input, and the output that feeds it on the next frame; a * on both sides is any text",
    ),
    "--shape": (_shape, "NAME=1,576", "a frame's shape, for an input whose shape is open"),
    "--set": (
        lambda text: np.array(json.loads(text.lower())),
        "NAME=VALUE",
        "the value of an integer or boolean input",
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("an ONNX model as a program; each may be repeated")
    for flag, (parse, form, meaning) in _FLAGS.items():
        group.add_argument(
            flag, action="append", default=[], type=_named(parse, form), metavar=form, help=meaning
        )


def check_unused(arguments: argparse.Namespace) -> None:
    for flag in (flag for flag in _FLAGS if getattr(arguments, flag[2:])):
        warn(f"{flag} is left unused: it is for a whole ONNX model")


def example_of(arguments: argparse.Namespace) -> dict[str, Array]:
    return dict(arguments.shape) | dict(arguments.set)


@contextmanager
def naming_flags() -> Iterator[None]:
    """An error that starts with an argument of `compile` starts with its flag instead."""
    try:
        yield
    except ValueError as error:
        argument, _, fault = str(error).partition(": ")
        if argument not in _FLAGS_BY_ARGUMENT:
            raise
        raise ValueError(f"{_FLAGS_BY_ARGUMENT[argument]}: {fault}") from None


class Verdict(NamedTuple):
    record: dict[str, Any]  # Its "compiles" is None if the command line must say more.
    blueprint: Blueprint | None = None
    fed: dict[str, Array] = {}  # noqa: RUF012


@naming_flags()
def examine(arguments: argparse.Namespace) -> Verdict:
    """A size that the model and the command line leave open is tried as 1."""
    from raggedrnn._onnx.compiler import model as compiler
    from raggedrnn._onnx.compiler.ports import Declared, paired, suggested
    from raggedrnn._onnx.file import load

    graph = load(arguments.model).model.graph
    inputs, outputs = compiler.declared_inputs(graph), list(map(Declared.of, graph.output))
    fed = _models.read_arrays(arguments.feed) if arguments.feed else {}
    example = fed | example_of(arguments)
    # A mistake on the command line is an error, and no verdict on the model.
    state = paired(
        dict(arguments.state), [v.name for v in graph.input], [v.name for v in graph.output]
    )
    compiler.check_example(graph, example_of(arguments))
    record: dict[str, Any] = {"state": state or suggested(inputs, outputs), "suggested": not state}

    def attempt(example: dict[str, Array]) -> Verdict:
        first = compiler.blueprint_of(load(arguments.model), example, state)
        likely = state or first.likely_states
        blueprint = (
            compiler.blueprint_of(load(arguments.model), example, likely)
            if likely != state
            else first
        )
        shapes = {port.name: port.shape for port in blueprint.inputs}
        return Verdict(
            record | {"compiles": True, "state": likely, "input": shapes}, blueprint, fed
        )

    try:
        return attempt(example)
    except compiler.NeedsExampleError as error:
        lacking = error.inputs
    except compiler.StateError:
        raise
    except ValueError as error:
        return Verdict(record | {"compiles": False, "reason": str(error)})
    if not any(each.is_fixed or each.shape is None for each in lacking):
        ones = {
            e.name: _zeros([n if isinstance(n, int) else 1 for n in e.shape or []]) for e in lacking
        }
        try:
            return attempt(example | ones)
        except ValueError:
            pass
    return Verdict(record | {"compiles": None, "reason": f"give {flags_for(lacking)}"})


def require_any(verdict: Verdict, has_layers: bool) -> None:
    if not has_layers and verdict.record["compiles"] is False:
        raise ValueError(f"the model {NO_LAYERS}. {_refusal(verdict.record)}")


def flags_for(lacking: list["Declared"]) -> str:
    return " ".join(map(_flag_for, lacking))


def state_flags(state: dict[str, str]) -> str:
    return shlex.join(word for pair in state.items() for word in ("--state", "=".join(pair)))


def _flag_for(lacking: "Declared") -> str:
    if lacking.is_fixed:
        return f"--set {lacking.name}=VALUE"
    return f"--shape {lacking.name}={','.join(map(str, lacking.shape or ['SIZES']))}"


def _refusal(record: dict[str, Any]) -> str:
    cause = record["reason"].rpartition(". ")[0] or record["reason"]
    cause = cause.removeprefix("this model cannot be compiled, because ")
    return f"It does not compile whole, because {cause}"


def describe(record: dict[str, Any], share: float | None) -> list[str]:
    """`share` is the recurrent one of its time in ONNX Runtime, if that is known."""
    if record["compiles"] is False:
        return [f"{_refusal(record)}."]
    if record["compiles"]:
        shapes = ", ".join(f"{name} {shape}" for name, shape in record["input"].items())
        lines = [f"It compiles whole, with convert --whole or onnx.compile, for {shapes}."]
    else:
        cure = f"To try it whole, {record['reason']}."
        lines = [f"Its operators all compile, with raggedrnn.onnx.compile. {cure}"]
    lines += describe_states(record)
    if record["state"] and (share is None or share < 0.75):
        lines += ["A frame at a time it would gain little from session, so compile it."]
    return lines


def describe_states(record: dict[str, Any]) -> list[str]:
    if not (state := record["state"]):
        return []
    verb = "seem to be" if record["suggested"] else "are"
    return [f"Its states {verb}: {state_flags(state)}", f"In Python: state={state}"]


def feed_of(verdict: Verdict) -> dict[str, Array]:
    """What --feed has, and else states of zeros and random values."""
    assert verdict.blueprint
    feed, rng = dict(verdict.blueprint.fixed), np.random.default_rng(0)
    for port in (port for port in verdict.blueprint.inputs if port.name not in feed):
        made_up = rng.random(port.shape, np.float32) * (port.name not in verdict.blueprint.states)
        given = verdict.fed.get(port.name)
        feed[port.name] = np.asarray(
            given if given is not None and given.shape == made_up.shape else made_up
        )
    return feed


def contenders(
    verdict: Verdict, arguments: argparse.Namespace, feed: dict[str, Array]
) -> list[Contender]:
    """Each gives the outputs that are no states."""
    blueprint = verdict.blueprint
    assert blueprint
    names = [port.name for port in blueprint.frame_outputs()]

    def of_run(name: str, runner: Any) -> Contender:
        places = [i for i, port in enumerate(blueprint.outputs) if port.name in names]
        return Contender(
            name,
            partial(runner.run, None, feed),
            lambda r: _whole_model.joined([r[i] for i in places]),
        )

    found = []
    try:
        plain = _whole_model.plain_session(arguments.model, onnxruntime_options(1))
        plain.run(None, feed)
        found.append(of_run("onnxruntime run", plain))
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        warn(f"the program is not compared with ONNX Runtime: {error}")
    programs = [Program(blueprint._replace(warning=""), precision) for precision in PRECISIONS]
    found.append(of_run("program run f32", programs[0]))
    frame = {
        name: x for name, x in feed.items() if name not in {*blueprint.states, *blueprint.fixed}
    }
    for program in programs:
        (stream := program.stream()).set_state({name: feed[name] for name in blueprint.states}, 0)
        step = partial(stream.step, frame)
        found.append(
            Contender(
                f"program step {program.precision}",
                step,
                lambda r: _whole_model.joined([r[n] for n in names]),
            )
        )
    return found


def profile(
    blueprint: Blueprint, feed: dict[str, Array], frame_seconds: float
) -> list[dict[str, Any]]:
    """The nodes of an f32 frame, the slowest first. One that was fused counts with another."""
    frame = {name: x for name, x in feed.items() if name not in blueprint.states}
    frames = int(np.clip(_PROFILE_SECONDS / frame_seconds, 4, 1000))
    seconds = seconds_by_origin(Program(blueprint), frame, frames)
    return [
        {"node": node or "copying outputs and states", "seconds": seconds[node]}
        for node in sorted(seconds, key=seconds.__getitem__, reverse=True)
    ]


def show_profile(nodes: list[dict[str, Any]]) -> None:
    if not nodes:
        return
    parts = [(each["node"], each["seconds"]) for each in nodes]
    total = sum(seconds for _, seconds in parts) or 1
    if rest := parts[_SHOWN_NODES:]:
        parts[_SHOWN_NODES:] = [(f"{len(rest)} more", sum(seconds for _, seconds in rest))]
    rows = [[node, f"{seconds * 1e6:,.2f}", f"{seconds / total:.1%}"] for node, seconds in parts]
    _output.print_table("Where the time of an f32 frame goes", ["node", "us", "share"], rows)
