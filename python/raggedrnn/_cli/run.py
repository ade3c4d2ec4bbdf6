"""Run a model, or one GRU, LSTM or RNN of it, on the arrays of an .npz file.

The input holds x, [rows, C] or [N, S, C], and optionally lengths or offsets, and state. The output
holds y and state. A failed run leaves an existing output file as it was.
"""

import argparse
from pathlib import Path

import numpy as np

from raggedrnn import _files
from raggedrnn._cli import _models, _output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _models.add_model(parser)
    parser.add_argument("input", type=Path, metavar="INPUT.npz", help="the batch")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT.npz", help="the file to write"
    )
    _models.add_name(parser, "the only one")
    _models.add_activation(parser)
    _models.add_precision(parser)
    _models.add_threads(parser)
    _models.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    found = _models.choose(_models.find(arguments.model, arguments.activation), arguments.name)
    model = _models.build(found, arguments.precision)
    batch = _models.read_batch(arguments.input)
    found.warn(given={*batch, "lengths"} if "offsets" in batch else batch, flags=True)
    with _files.replacing(
        arguments.output, *_models.files_of(arguments.model), arguments.input
    ) as path:
        y, state = model(**batch, threads=arguments.threads)
        with path.open("wb") as file:
            np.savez(file, y=y, state=state)

    shapes = {"y": list(y.shape), "state": list(state.shape)}
    if arguments.json:
        _output.print_json({"output": str(arguments.output), "shapes": shapes})
    else:
        _output.print_table(f"Wrote {arguments.output}", ["array", "shape"], shapes.items())
