"""What can be timed and checked, and the recurrent workloads as such cases."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from bench.contenders import Entry
from bench.limits import Demand
from bench.onnx_model import save_onnx_model
from bench.paths import BUILD
from bench.problem import Floats, Problem
from bench.workloads import Workload

WEIGHT_BYTES = {"f32": 4, "bf16": 2, "int8": 1, "int16": 2}

# Absolute, against the float64 reference, for outputs within [-1, 1]. Each is a few steps of the
# coarsest rounding: 2^-8 for a bf16 state, 1/127 for our codes and 1/63 for the peers' 7-bit ones.
# In int16 a row of 1,024 has steps of 4e-4.
TOLERANCE = {"f32": 1e-5, "bf16": 0.012, "int8": 0.02, "int16": 0.001}
_PEER_INT8_TOLERANCE = 0.05
_PIECE = 1 << 15  # Values compared at once, so that the temporaries stay in cache.


@dataclass(frozen=True)
class Check:
    expected: Floats
    tolerance: float
    stand_in: bool = False  # The entry runs another kind of cell, in the same shape.

    def error(self, output: Floats) -> float:
        """Absolute up to a magnitude of 1, and relative above. NaN if any output is."""
        expected = self.expected.ravel()
        pieces = (slice(at, at + _PIECE) for at in range(0, len(expected), _PIECE))
        errors = [(abs(output[p] - expected[p]) / abs(expected[p]).clip(1)).max() for p in pieces]
        return float(np.max(errors))


class Case(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def calls(self) -> int:
        """How many calls make one run of a worker. Times are given per call."""

    def prepare(self, entry: Entry, scratch: Path) -> tuple[Path, Check]:
        """Writes the problem under `scratch`, unless an earlier entry has, and says where."""

    def demand(self, precision: str) -> Demand: ...


class RecurrentCase:
    def __init__(self, workload: Workload) -> None:
        self.workload, self.name, self.calls = workload, workload.name, workload.calls
        self._expected: dict[Path, Floats] = {}

    def prepare(self, entry: Entry, scratch: Path) -> tuple[Path, Check]:
        kind = entry.contender.kind_for(self.workload.kind, entry.precision)
        directory = scratch / f"{self.name} {kind}"
        if not directory.exists():
            directory.mkdir()
            problem = Problem.generate(replace(self.workload, kind=kind))
            problem.save(directory)
            save_onnx_model(problem, directory)
            self._expected[directory] = problem.expected(BUILD / "expected").astype(np.float32)
        coarse = entry.precision == "int8" and not entry.contender.ours
        tolerance = _PEER_INT8_TOLERANCE if coarse else TOLERANCE[entry.precision]
        return directory, Check(self._expected[directory], tolerance, kind != self.workload.kind)

    def demand(self, precision: str) -> Demand:
        """A stream reads all weights in each call. A batch reads a cell's U in each step."""
        w = self.workload
        columns = w.gates * w.hidden_size
        weights = w.directions * sum(columns * (c + w.hidden_size) for c in w.input_sizes)
        if w.streaming:
            return Demand(2 * weights, [(weights * WEIGHT_BYTES[precision], 1)])
        recurrent = columns * w.hidden_size * WEIGHT_BYTES[precision]
        return Demand(2 * weights * w.rows, [(recurrent, w.layers * w.directions * max(w.lengths))])
