"""nn.GRU or nn.LSTM, on input that is laid out beforehand: packed if ragged, else time-major."""

import warnings
from itertools import accumulate

import numpy as np
import torch  # type: ignore[import-not-found, unused-ignore]

from bench.problem import Floats, Problem
from bench.python.serve import Settings, Task, serve


def build_module(problem: Problem, precision: str) -> torch.nn.Module:
    w = problem.workload
    if w.kind == "before":
        raise ValueError("nn.GRU resets after the product")
    kind, order = (torch.nn.LSTM, (0, 1, 2, 3)) if w.kind == "lstm" else (torch.nn.GRU, (1, 0, 2))
    module = kind(w.input_size, w.hidden_size, w.layers, bidirectional=w.directions == 2)
    state = {}
    for k, cells in enumerate(problem.layers):
        for cell, suffix in zip(cells, ("", "_reverse"), strict=False):
            names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            for name, array in zip(names, cell.by_rows(order), strict=True):
                state[f"{name}_l{k}{suffix}"] = torch.from_numpy(array)
    module.load_state_dict(state)
    if precision == "int8":
        return torch.ao.quantization.quantize_dynamic(torch.nn.Sequential(module), {kind})[0]
    return module.to(torch.bfloat16 if precision == "bf16" else torch.float32).eval()


def make_task(problem: Problem, settings: Settings) -> Task:
    w = problem.workload
    torch.set_num_threads(int(settings["threads"]))
    module = build_module(problem, settings["precision"])

    # Packing the row numbers gives the order of the rows in every one of the three layouts.
    numbers = torch.arange(w.rows).tensor_split(list(accumulate(w.lengths[:-1])))
    order = torch.nn.utils.rnn.pack_sequence(list(numbers), enforce_sorted=False)
    x = torch.from_numpy(problem.x)[order.data]
    x = x.bfloat16() if settings["precision"] == "bf16" else x
    if w.ragged:
        calls = [torch.nn.utils.rnn.PackedSequence(x, order.batch_sizes)]
    else:
        steps = x.reshape(-1, len(w.lengths), w.input_size)
        calls = list(steps.split(1)) if w.streaming else [steps]
    outputs: list[torch.Tensor] = []

    def run() -> None:
        outputs.clear()
        state = None
        with torch.inference_mode():
            for batch in calls:
                y, state = module(batch, state)
                outputs.append(y)

    def take_output() -> Floats:
        output = np.empty((w.rows, w.output_size), np.float32)
        y = torch.cat([each.data for each in outputs]).reshape(output.shape)
        output[order.data.numpy()] = y.float().numpy()
        outputs.clear()
        return output

    return Task(f"PyTorch {torch.__version__}", run, take_output)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "(?s).*deprecated")  # Dynamic quantization says so each time.
    torch.set_flush_denormal(True)
    serve(make_task)
