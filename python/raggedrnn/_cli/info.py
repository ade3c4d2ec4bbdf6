"""Show the CPU, and the kernels and threads that raggedrnn chooses on it."""

import argparse
import platform
from pathlib import Path

from raggedrnn import __version__, _core
from raggedrnn._cli import _models, _output
from raggedrnn._options import PRECISIONS

# For each operator and type, the part of the kernel table that serves it.
_KERNELS = {
    **{name: {p: p for p in PRECISIONS} for name in ("gru", "lstm", "rnn", "dense")},
    **{name: {p: p for p in ("f32", "bf16", "int8")} for name in ("fusion_gru", "multi_gru")},
    **{name: {"f32": "vector", "bf16": "vector"} for name in ("cast", "layer_norm", "add_n")},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _models.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    isa, providers = _core.default_kernels()
    facts = {
        "version": __version__,
        "cpu": cpu_name(),
        "isas": _core.isas(),
        "isa": isa,
        "threads": _core.default_threads(),
    }
    kernels = {
        operator: {kind: providers[part] for kind, part in parts.items()}
        for operator, parts in _KERNELS.items()
    }
    if arguments.json:
        _output.print_json(facts | {"kernels": kernels})
        return
    for name, value in facts.items():
        print(f"{name:9}{', '.join(value) if isinstance(value, list) else value}")
    print()
    rows = [[name, *map(kinds.get, PRECISIONS)] for name, kinds in kernels.items()]
    _output.print_table("Kernels", ["operator", *PRECISIONS], rows)


def cpu_name() -> str:
    description = Path("/proc/cpuinfo")
    for line in description.read_text().splitlines() if description.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()
