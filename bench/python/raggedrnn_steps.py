"""raggedrnn's stream from Python, to show what the binding adds to a step."""

import numpy as np

import raggedrnn
from bench.problem import Cell, Floats, Problem
from bench.python.serve import Settings, Task, serve


def build_model(problem: Problem, precision: str, isa: str) -> raggedrnn.Rnn:
    def convert(cell: Cell) -> raggedrnn.GruCell | raggedrnn.LstmCell:
        weights = (cell.input_weights, cell.recurrent_weights)
        if problem.workload.kind == "lstm":
            return raggedrnn.LstmCell(*weights, cell.bias.ravel())
        return raggedrnn.GruCell(*weights, *cell.biases, reset=problem.workload.kind)

    layers = [
        raggedrnn.Layer(convert(c[0]), convert(c[1]) if c[1:] else None) for c in problem.layers
    ]
    return raggedrnn.Rnn(layers, precision, isa or None)


def make_task(problem: Problem, settings: Settings) -> Task:
    stream = build_model(problem, settings["precision"], settings["isa"]).stream()
    y = np.empty((len(problem.x), problem.workload.output_size), np.float32)
    frames = list(zip(problem.x[:, None], y[:, None], strict=True))

    def run() -> None:
        stream.reset()
        for x, out in frames:
            stream.step(x, out)

    def take_output() -> Floats:
        output = y.copy()
        y.fill(np.nan)
        return output

    return Task("raggedrnn, from Python", run, take_output)


if __name__ == "__main__":
    serve(make_task)
