"""Play a sound file through a program or an amp, or run a model on the arrays of an .npz file.

Each channel of a sound file has its own state. The output has the input's length and sample type,
with the model's delay removed. A detector gives a CSV table of times and values instead.

An .npz file holds x, [rows, C] or [N, S, C], and optionally lengths or offsets, and state. Its
output holds y and state. For a program they hold its inputs and outputs by name, with an axis of
frames first, and no states. A failed run leaves an existing output file as it was.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from raggedrnn import _files
from raggedrnn._arrays import Array
from raggedrnn._cli import _models, _output, _sound, _sound_files
from raggedrnn._program import Program, replanned
from raggedrnn._warnings import warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _models.add_model(parser)
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT", help="a sound file, such as IN.wav, or an .npz file")
    add("-o", "--output", type=Path, metavar="OUT", help="the file to write; a detector needs none")
    _models.add_name(parser, "the only one")
    _models.add_activation(parser)
    _models.add_precision(parser)
    _models.add_amp(parser)
    _models.add_threads(parser)
    _models.add_json(parser)
    parser.set_defaults(refuse=parser.error)


def run(arguments: argparse.Namespace) -> None:
    is_sound = _sound_files.is_sound(arguments.input)
    if not is_sound and arguments.output is None:
        arguments.refuse("the following arguments are required: -o/--output")
    if not is_sound and arguments.output.suffix.lower() in _sound_files.FORMATS:
        warn(f"{arguments.output} gets an .npz archive, since the input is no sound file")
    if arguments.knob and not is_sound:
        raise ValueError("--knob: it is for a sound file")
    if is_sound and arguments.model.suffix.lower() in (".onnx", ".safetensors"):
        raise ValueError(
            f"{arguments.model}: a sound file plays through an .rrnn file or an amp's JSON; "
            "make one with raggedrnn convert --whole"
        )
    surveyed = _models.survey(arguments.model, arguments.activation)
    if surveyed.program:
        _models.refuse_for_programs(arguments, "--name", "--settle")
        program = replanned(surveyed.program, arguments.precision)
        (_sound.play if is_sound else _run_frames)(program, arguments)
        return
    found = _models.only_one(surveyed, arguments.name)
    model = _models.build(found, arguments.precision)
    if arguments.settle:
        model = _models.settled(model, arguments.knob)
    if is_sound:
        _sound.play(model, arguments)
        return
    batch = _models.read_batch(arguments.input)
    found.warn(given={*batch, "lengths"} if "offsets" in batch else batch, flags=True)

    def compute() -> dict[str, Array]:
        return dict(zip(("y", "state"), model(**batch, threads=arguments.threads), strict=True))

    _write_arrays(compute, arguments)


def _run_frames(program: Program, arguments: argparse.Namespace) -> None:
    feed = _models.read_arrays(arguments.input)
    _write_arrays(partial(program.stream(threads=arguments.threads).process, feed), arguments)


def _write_arrays(compute: Callable[[], dict[str, Array]], arguments: argparse.Namespace) -> None:
    inputs = [*_models.files_of(arguments.model), arguments.input]
    # np.savez would take an array named "file" for its own argument.
    with _files.replacing(arguments.output, *inputs) as path, ZipFile(path, "w") as archive:
        for name, array in (arrays := compute()).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)

    shapes = {name: list(array.shape) for name, array in arrays.items()}
    if arguments.json:
        _output.print_json({"output": str(arguments.output), "shapes": shapes})
    else:
        _output.print_table(f"Wrote {arguments.output}", ["array", "shape"], shapes.items())
