"""The small operators as cases. The precision is the inputs' type; `cast` gives the other one."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from bench.cases import WEIGHT_BYTES, Check
from bench.contenders import Entry
from bench.limits import Demand
from bench.problem import Floats
from tests.python.support import reference

OPERATORS = {"cast": 1, "layer_norm": 1, "add_n": 4}  # With the number of inputs.
SIZES = {"32x256": 32, "144x256": 144, "64MiB": 65536}  # In rows. 64 MiB is one f32 array.

_COLUMNS = 256
_PERIOD = 251  # Rows repeat after this many. It is prime, so no misplaced block of rows matches.
_TOLERANCE = {"f32": 1e-5, "bf16": 2**-8 + 1e-5}  # One rounding of the f32 result.


@dataclass(frozen=True)
class OperatorCase:
    operator: str
    size: str

    @property
    def name(self) -> str:
        return f"{self.operator} {self.size}"

    @property
    def calls(self) -> int:
        return max(2048 // SIZES[self.size], 1)

    def prepare(self, entry: Entry, scratch: Path) -> tuple[Path, Check]:
        """Writes what native/operator_task.cpp reads."""
        values, expected = _numbers(self, entry.precision)
        directory = scratch / f"{self.name} {entry.precision}"
        directory.mkdir(exist_ok=True)
        shape = (OPERATORS[self.operator], SIZES[self.size], _COLUMNS, _PERIOD, self.calls)
        (directory / "shape.txt").write_text(" ".join([self.operator, *map(str, shape)]))
        (directory / "values.f32").write_bytes(values)
        tolerance = 0 if self.operator == "cast" else _TOLERANCE[entry.precision]
        return directory, Check(expected, tolerance)

    def demand(self, precision: str) -> Demand:
        """The output takes room in the caches, but only the inputs count as traffic."""
        elements, width = SIZES[self.size] * _COLUMNS, WEIGHT_BYTES[precision]
        read = OPERATORS[self.operator] * elements * width
        written = elements * (6 - width if self.operator == "cast" else width)
        return Demand(0, [(read + written, read / (read + written))])


OPERATOR_CASES = [OperatorCase(name, size).name for name in OPERATORS for size in SIZES]


@lru_cache(maxsize=2)
def _numbers(case: OperatorCase, precision: str) -> tuple[bytes, Floats]:
    """The scale, the bias and the inputs end to end, and the output that they must give."""
    rng = np.random.default_rng(0)
    scale, bias = rng.standard_normal((2, _COLUMNS), np.float32)
    xs = rng.standard_normal((OPERATORS[case.operator], _PERIOD, _COLUMNS), np.float32)
    if precision == "bf16":
        xs = reference.round_bf16(xs).astype(np.float32)
    if case.operator == "cast":
        block = reference.round_bf16(xs[0])
    elif case.operator == "layer_norm":
        block = reference.layer_norm(xs[0], scale, bias)[0]
    else:
        block = reference.add_n(list(xs))
    expected = np.resize(block.astype(np.float32), (SIZES[case.size], _COLUMNS))
    return scale.tobytes() + bias.tobytes() + xs.tobytes(), expected
