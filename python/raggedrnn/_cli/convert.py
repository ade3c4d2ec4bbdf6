"""Write a model as an .rrnn file, or rewrite an ONNX model to run on raggedrnn in ONNX Runtime.

An output that ends in .rrnn gets a guitar model whole, and of an ONNX or safetensors file one GRU,
LSTM or RNN. The input is never changed, and the result runs on any CPU.
"""

import argparse
from dataclasses import asdict
from pathlib import Path

from raggedrnn import _files, _formats
from raggedrnn._cli import _models, _output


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
    _models.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.output.suffix.lower() == ".rrnn":
        _write_ours(arguments)
    elif arguments.name or arguments.activation or not _models.is_onnx(arguments.model):
        raise ValueError(
            f"{arguments.output}: expected a name that ends in .rrnn; "
            "only a whole ONNX model converts to ONNX"
        )
    else:
        _rewrite_onnx(arguments)


def _write_ours(arguments: argparse.Namespace) -> None:
    found = _models.choose(_models.find(arguments.model, arguments.activation), arguments.name)
    model = _models.build(found, arguments.precision)
    found.warn(flags=True)
    with _files.replacing(arguments.output, *_models.files_of(arguments.model)) as draft:
        draft.write_bytes(model.to_bytes())
    sizes = {"inputs": model.input_size, "outputs": model.output_size, "precision": model.precision}
    if arguments.json:
        _output.print_json({"output": str(arguments.output), "name": found.name, **sizes})
    else:
        part = "" if found.whole else f", with only the {found.kind._KIND} {found.name!r}"
        _output.print_table(f"Wrote {arguments.output}{part}", list(sizes), [list(sizes.values())])


def _rewrite_onnx(arguments: argparse.Namespace) -> None:
    _formats.refuse_others(arguments.model, ".onnx")
    from raggedrnn._onnx.nodes import NONE_FOUND
    from raggedrnn.onnx import convert

    precision = arguments.precision or "f32"
    nodes = convert(arguments.model, precision, output=arguments.output).nodes
    if arguments.json:
        _output.print_json({"output": str(arguments.output), "nodes": list(map(asdict, nodes))})
    elif nodes:
        taken = f"taken, in {precision}"
        rows = [[node.name, taken if node.taken else f"left: {node.reason}"] for node in nodes]
        _output.print_table(f"Wrote {arguments.output}", ["node", "result"], rows)
    else:
        print(_output.printable(f"Wrote {arguments.output} unchanged: {NONE_FOUND}"))
