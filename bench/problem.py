"""A workload's numbers: weights, input and the output that they must give."""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.workloads import KINDS, Workload
from tests.python.support import reference

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Cell:
    """Columns are G blocks of H.

    A GRU's are update, reset and candidate, and its update gate keeps the state. An LSTM's are
    input, forget, candidate and output.
    """

    input_weights: Floats  # [C, G * H]
    recurrent_weights: Floats  # [H, G * H]
    bias: Floats  # [G, H]. Reset-after adds a row: the bias of the candidate's recurrent product.

    @property
    def biases(self) -> tuple[Floats, Floats]:
        """The input's and the recurrent product's, each [G * H]."""
        bias, extra = np.split(self.bias.ravel(), [self.input_weights.shape[1]])
        return bias, np.pad(extra, (len(bias) - len(extra), 0))

    def by_rows(self, order: tuple[int, ...]) -> list[Floats]:
        """Both matrices, transposed, and both biases, with their blocks in another order."""
        arrays = (self.input_weights.T, self.recurrent_weights.T, *self.biases)
        return [np.concatenate([np.split(a, len(order))[k] for k in order]) for a in arrays]


@dataclass(frozen=True)
class Problem:
    workload: Workload
    x: Floats  # [rows, C]
    layers: list[list[Cell]]  # Forward, then backward.

    @classmethod
    def generate(cls, workload: Workload) -> "Problem":
        """Weights are uniform within 1 / sqrt(H), as PyTorch initialises them.

        The input is uniform within 1, like the state: oneDNN's int8 has one scale for both.
        """
        rng = np.random.default_rng(0)
        return cls._assemble(
            workload, lambda shape, bound: rng.uniform(-bound, bound, shape).astype(np.float32)
        )

    @classmethod
    def load(cls, directory: Path) -> "Problem":
        numbers = map(int, (directory / "shape.txt").read_text().split())
        layers, directions, width, hidden, kind, streaming, *lengths = numbers
        workload = Workload(
            "", layers, directions, width, hidden, KINDS[kind], tuple(lengths), bool(streaming)
        )
        with (directory / "values.f32").open("rb") as file:
            return cls._assemble(
                workload, lambda shape, _: np.fromfile(file, np.float32, prod(shape)).reshape(shape)
            )

    @classmethod
    def _assemble(
        cls, workload: Workload, array: Callable[[tuple[int, int], float], Floats]
    ) -> "Problem":
        """Asks for each array, by its shape and the bound of its values, in the file's order."""
        hidden = workload.hidden_size

        def cell(width: int) -> Cell:
            columns, biases = workload.gates * hidden, workload.gates + (workload.kind == "after")
            shapes = [(width, columns), (hidden, columns), (biases, hidden)]
            return Cell(*(array(shape, hidden**-0.5) for shape in shapes))

        x = array((workload.rows, workload.input_size), 1)
        layers = [[cell(c) for _ in range(workload.directions)] for c in workload.input_sizes]
        return cls(workload, x, layers)

    def save(self, directory: Path) -> None:
        """Writes what Problem::load in native/problem.cpp reads."""
        (directory / "shape.txt").write_text(self._shape())
        (directory / "values.f32").write_bytes(self._values())

    def expected(self, cache: Path) -> NDArray[np.float64]:
        """The reference's output. It takes seconds, so it is kept under a hash of its causes."""
        code = inspect.getsource(reference) + inspect.getsource(Problem)
        key = hashlib.sha256((code + self._shape()).encode() + self._values()).hexdigest()
        path = cache / f"{self.workload.name}-{key[:16]}.npy"
        if not path.exists():
            cache.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial.npy")
            np.save(partial, self._run_reference())
            partial.replace(path)
        return np.asarray(np.load(path), np.float64)

    def _shape(self) -> str:
        w = self.workload
        model = (w.layers, w.directions, w.input_size, w.hidden_size, KINDS.index(w.kind))
        return " ".join(f"{number:d}" for number in (*model, w.streaming, *w.lengths))

    def _values(self) -> bytes:
        arrays = [self.x]
        for layer in self.layers:
            for cell in layer:
                arrays += [cell.input_weights, cell.recurrent_weights, cell.bias]
        return b"".join(array.tobytes() for array in arrays)

    def _run_reference(self) -> NDArray[np.float64]:
        offsets = [0, *accumulate(self.workload.lengths)]
        x = self.x.astype(np.float64)
        run = reference.lstm if self.workload.kind == "lstm" else reference.gru
        for layer in self.layers:
            passes = [
                run(_in_float64(cell), x, offsets, reverse=direction == 1)[0]
                for direction, cell in enumerate(layer)
            ]
            x = np.hstack(passes, dtype=np.float64)
        return x


def _in_float64(cell: Cell) -> reference.Cell:
    bias, extra = np.split(cell.bias.astype(np.float64).ravel(), [cell.input_weights.shape[1]])
    return reference.Cell(
        cell.input_weights.astype(np.float64),
        cell.recurrent_weights.astype(np.float64),
        bias,
        extra if len(extra) else None,
    )
