"""Write a model as an .rrnn file, or rewrite an ONNX model to run on raggedrnn in ONNX Runtime.

An output that ends in .rrnn gets a guitar model whole, and of any other model one GRU,
LSTM or RNN. With --whole it gets all of a streaming ONNX model, as a program. The input is never
changed, and the result runs on any CPU.
"""

import argparse
from dataclasses import asdict
from pathlib import Path

from raggedrnn import _files, _formats, _options
from raggedrnn._blueprint import FORGETS
from raggedrnn._cli import _models, _output, _programs, _saved_programs
from raggedrnn._found import NO_LAYERS
from raggedrnn._framing import Context, Stft
from raggedrnn._program import Program, replanned
from raggedrnn._saving import Saveable
from raggedrnn._warnings import warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _models.add_model(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help="the .rrnn or .onnx file to write",
    )
    _models.add_name(parser, "the only one")
    _models.add_activation(parser)
    _models.add_precision(parser)
    add = parser.add_argument
    add("--sample-rate", type=float, metavar="HZ", help="the rate that the .rrnn file states")
    _models.add_amp(parser)
    _models.add_json(parser)
    _programs.add_arguments(parser)

    group = parser.add_argument_group("a program")
    add, add_framing = group.add_argument, group.add_mutually_exclusive_group().add_argument
    add("--whole", action="store_true", help="compile it all; --state and a framing imply this")
    add_framing(
        "--stft",
        type=_stft_arguments,
        metavar="SIZE,HOP,WINDOW",
        help="take and give samples, for a model of spectra; the window is hann or sqrt_hann",
    )
    add_framing(
        "--context",
        type=int,
        metavar="N",
        help="take new samples only, for a model whose input repeats the last N",
    )
    add("--delay", type=int, metavar="N", help="the samples by which the model's own output lags")


def _stft_arguments(text: str) -> tuple[int, int, str]:
    try:
        size, hop, window = text.split(",")
        return int(size), int(hop), window.strip().lower()
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"expected SIZE,HOP,WINDOW, such as 512,256,sqrt_hann, got {text!r}"
        ) from None


def run(arguments: argparse.Namespace) -> None:
    is_ours = arguments.output.suffix.lower() == ".rrnn"
    if arguments.sample_rate is not None:
        _options.positive("--sample-rate", arguments.sample_rate)
    if arguments.knob and not arguments.settle:
        raise ValueError("--knob: a file keeps no settings, so here it is only for --settle")
    flags = ("state", "stft", "context", "shape", "set", "delay")
    given = [flag for flag in flags if getattr(arguments, flag) not in (None, [])]
    is_whole = arguments.whole or {"state", "stft", "context"}.intersection(given)
    if given and not _models.is_onnx(arguments.model):
        raise ValueError(f"--{given[0]}: it is for an ONNX model, which {arguments.model} is not")
    if given and not is_whole:
        raise ValueError(f"--{given[0]}: it is for a program, so add --whole")
    if (is_whole or arguments.sample_rate or arguments.settle) and not is_ours:
        kind = "a program" if is_whole else "--settle" if arguments.settle else "--sample-rate"
        raise ValueError(f"{arguments.output}: expected a name that ends in .rrnn, for {kind}")

    if is_whole and _models.is_onnx(arguments.model):
        _write_program(_compiled(arguments), arguments)
    elif is_ours:
        _write_ours(arguments)
    elif arguments.name and _models.is_onnx(arguments.model):
        raise ValueError(
            f"{arguments.output}: expected a name that ends in .rrnn, since --name takes one layer "
            "out of its model; for a precision by node, call raggedrnn.onnx.convert in Python"
        )
    elif arguments.activation or not _models.is_onnx(arguments.model):
        raise ValueError(
            f"{arguments.output}: expected a name that ends in .rrnn; "
            "only a whole ONNX model converts to ONNX"
        )
    else:
        _rewrite_onnx(arguments)


@_programs.naming_flags()
def _compiled(arguments: argparse.Namespace) -> Program:
    _models.refuse_for_programs(arguments, "--name", "--activation", "--settle")
    _formats.refuse_others(arguments.model, ".onnx")
    from raggedrnn._onnx.compiler.model import NeedsExampleError
    from raggedrnn.onnx import compile

    context = None if arguments.context is None else Context(arguments.context)
    try:
        program = compile(
            arguments.model,
            _programs.example_of(arguments),
            state=dict(arguments.state),
            precision=arguments.precision,
            framing=Stft(*arguments.stft) if arguments.stft else context,
            sample_rate=arguments.sample_rate,
            delay=arguments.delay or 0,
        )
    except NeedsExampleError as error:
        flags = _programs.flags_for(error.inputs)
        raise ValueError(f"a program is for one frame, so give its {flags}") from None
    if likely := program._blueprint.likely_states:
        warn(f"{FORGETS}: give {_programs.state_flags(likely)}, if those are its states")
    elif warning := program._blueprint.warning:
        warn(warning)
    return program


def _write_program(program: Program, arguments: argparse.Namespace) -> None:
    _save(program, arguments)
    record = _saved_programs.record_of(program)
    if arguments.json:
        _output.print_json({"output": str(arguments.output), "program": record})
    else:
        _saved_programs.show(f"Wrote {arguments.output}", record)


def _write_ours(arguments: argparse.Namespace) -> None:
    surveyed = _models.survey(arguments.model, arguments.activation, as_program=True)
    if surveyed.program:
        _models.refuse_for_programs(arguments, "--name", "--settle")
        program = replanned(surveyed.program, arguments.precision, arguments.sample_rate)
        _write_program(program, arguments)
        return
    hint = "; for the whole model, give --whole" if _models.is_onnx(arguments.model) else ""
    try:
        if not surveyed.found and not surveyed.loops:
            raise ValueError(f"the model {NO_LAYERS}")
        found = _models.only_one(surveyed, arguments.name)
    except ValueError as error:
        raise ValueError(f"{error}{hint}") from None
    if arguments.whole and not found.whole:
        raise ValueError(
            f"--whole: {arguments.model} has weights but no graph of ONNX's; export one"
        )
    model = _models.build(found, arguments.precision, arguments.sample_rate)
    if arguments.settle:
        model = _models.settled(model, arguments.knob)
    found.warn(flags=True)
    remarks = _models.remarks_on(model, surveyed.usual_rate) if found.whole else {}
    if arguments.settle:
        remarks.pop("needs_settling", None)  # Settling has warned of a model that never rests.
    _save(model, arguments)
    sizes = {"inputs": model.input_size, "outputs": model.output_size, "precision": model.precision}
    if arguments.json:
        _output.print_json({"output": str(arguments.output), "name": found.name} | sizes | remarks)
    else:
        part = "" if found.whole else f", with only the {found.kind._KIND} {found.name!r}{hint}"
        _output.print_table(f"Wrote {arguments.output}{part}", list(sizes), [list(sizes.values())])
        for remark in remarks.values():
            print(remark)


def _save(model: Saveable, arguments: argparse.Namespace) -> None:
    with _files.replacing(arguments.output, *_models.files_of(arguments.model)) as draft:
        draft.write_bytes(model.to_bytes())


def _rewrite_onnx(arguments: argparse.Namespace) -> None:
    _formats.refuse_others(arguments.model, ".onnx")
    from raggedrnn._onnx.file import Loaded
    from raggedrnn._onnx.nodes import NONE_FOUND, recurrent_nodes
    from raggedrnn.onnx import convert

    conversion = convert(arguments.model, arguments.precision, output=arguments.output)
    nodes = conversion.nodes
    if arguments.json:
        _output.print_json({"output": str(arguments.output), "nodes": list(map(asdict, nodes))})
    elif nodes:
        written = recurrent_nodes(Loaded(conversion.model, None), use_defaults=False)
        taken = {each.name: f"taken, in {each.precision}" for each in written}
        rows = [[n.name, taken[n.name] if n.taken else f"left: {n.reason}"] for n in nodes]
        _output.print_table(f"Wrote {arguments.output}", ["node", "result"], rows)
    else:
        print(_output.printable(f"Wrote {arguments.output} unchanged: {NONE_FOUND}"))
