"""What the commands say of a program in an .rrnn file, and how bench drives it."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from raggedrnn._arrays import Array
from raggedrnn._blueprint import Port
from raggedrnn._cli import _output, _whole_model
from raggedrnn._cli._peers import Contender
from raggedrnn._options import PRECISIONS
from raggedrnn._program import Program, ProgramStream, replanned

_ROWS = ("inputs", "outputs", "states")


def record_of(program: Program) -> dict[str, Any]:
    blueprint = program._blueprint
    states = [port for port in blueprint.inputs if port.name in blueprint.states]
    rows = (blueprint.frame_inputs(), blueprint.frame_outputs(), states)
    return dict(zip(_ROWS, map(_end_to_end, rows), strict=True)) | {
        "fixed": {name: value.tolist() for name, value in blueprint.fixed.items()},
        "precision": program.precision,
        "sample_rate": program.sample_rate,
        "delay": program.delay,
        "slot_bytes": 4 * program._plan.state_floats,
        "metadata": program.metadata,
    }


def _end_to_end(ports: Sequence[Port]) -> list[dict[str, Any]]:
    parts, offset = [], 0
    for port in ports:
        size = math.prod(port.shape)
        parts.append({"name": port.name, "shape": port.shape, "offset": offset, "size": size})
        offset += size
    return parts


def show(title: str, record: dict[str, Any]) -> None:
    rows = [[row.removesuffix("s"), *part.values()] for row in _ROWS for part in record[row]]
    _output.print_table(title, ["", "name", "shape", "offset", "size"], rows)
    _output.print_facts({key: value for key, value in record.items() if key not in _ROWS})


def random_frames(program: Program, slots: int) -> dict[str, Array]:
    rng, ports = np.random.default_rng(0), program._blueprint.frame_inputs()
    return {port.name: rng.random((slots, *port.shape), np.float32) for port in ports}


def contenders(
    program: Program, feed: Mapping[str, Array], slots: int, threads: int
) -> list[Contender]:
    streams = {
        precision: ProgramStream(replanned(program, precision), slots, threads)
        for precision in PRECISIONS
    }
    return [
        Contender(
            f"program step {precision}",
            partial(stream.step, feed),
            lambda outputs: _whole_model.joined(list(outputs.values())),
        )
        for precision, stream in streams.items()
    ]
