"""Rewrite the recurrent nodes of an ONNX model to run on raggedrnn inside ONNX Runtime.

The input is never changed. The result runs on any CPU, in a session that has raggedrnn's plug-in.
"""

import argparse
from dataclasses import asdict
from pathlib import Path

from raggedrnn import _formats
from raggedrnn._cli import _models, _output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="IN.onnx", help="the model to read")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT.onnx", help="the file to write"
    )
    _models.add_precision(parser)
    _models.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    _formats.refuse_others(arguments.model, ".onnx")
    from raggedrnn._importers.onnx import NONE_FOUND
    from raggedrnn.onnx import convert

    nodes = convert(arguments.model, arguments.precision, output=arguments.output).nodes
    if arguments.json:
        _output.print_json({"output": str(arguments.output), "nodes": list(map(asdict, nodes))})
    elif nodes:
        taken = f"taken, in {arguments.precision}"
        rows = [[node.name, taken if node.taken else f"left: {node.reason}"] for node in nodes]
        _output.print_table(f"Wrote {arguments.output}", ["node", "result"], rows)
    else:
        print(_output.printable(f"Wrote {arguments.output} unchanged: {NONE_FOUND}"))
