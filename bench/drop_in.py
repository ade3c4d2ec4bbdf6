"""Times raggedrnn.torch.accelerate beside nn.GRU, from Python, on one thread."""

import copy
import timeit
from functools import partial

import numpy as np
import rich
import torch

from bench.paths import DROP_IN
from bench.tables import Loss, Table, duration, times
from bench.workloads import WORKLOADS, Workload
from raggedrnn.torch import accelerate

_ROUNDS = 100
_GATES = {"tagger": 2.5, "stream-small": 2.0}


def seconds_per_call(workload: Workload) -> list[float]:
    """The least of nn.GRU and of the drop-in, in interleaved rounds."""
    plain = torch.nn.GRU(
        workload.input_size,
        workload.hidden_size,
        workload.layers,
        bidirectional=workload.directions == 2,
    )
    if workload.streaming:
        state = torch.randn(workload.layers, 1, workload.hidden_size)
        arguments = [torch.randn(1, 1, workload.input_size), state]
    else:
        sequences = [torch.randn(length, workload.input_size) for length in workload.lengths]
        arguments = [torch.nn.utils.rnn.pack_sequence(sequences, enforce_sorted=False)]
    calls = [partial(module, *arguments) for module in (plain, accelerate(copy.deepcopy(plain)))]
    number = 200 if workload.streaming else 1
    with torch.inference_mode():
        torch.testing.assert_close(calls[1](), calls[0](), rtol=0, atol=1e-5)
        rounds = [[timeit.timeit(call, number=number) for call in calls] for _ in range(_ROUNDS)]
    return list(np.min(rounds, axis=0) / number)


def main() -> None:
    torch.set_num_threads(1)
    table = Table(
        "nn.GRU's time over ours", ["call", "nn.GRU", "ours", "ratio", "gate"], range(1, 5)
    )
    for workload in WORKLOADS:
        if gate := _GATES.get(workload.name):
            theirs, ours = seconds_per_call(workload)
            call = f"{workload.name}, {'one step' if workload.streaming else 'packed'}"
            ratio = times(theirs / ours) if theirs / ours >= gate else Loss(times(theirs / ours))
            table.rows.append([call, duration(theirs), duration(ours), ratio, times(gate)])
    rich.print(table)
    DROP_IN.parent.mkdir(parents=True, exist_ok=True)
    DROP_IN.write_text(table.markdown())


if __name__ == "__main__":
    main()
