"""The request loop that all Python workers share. bench/worker.py specifies the protocol."""

import gc
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.problem import Floats, Problem

Settings = dict[str, str]


@dataclass(frozen=True)
class Task:
    description: str
    run: Callable[[], object]  # The timed work: the whole problem, from a zero state.
    take_output: Callable[[], Floats]  # [rows, directions * H]. It may not give the same run twice.


def serve(make_task: Callable[[Problem, Settings], Task]) -> None:
    settings = dict(argument.split("=", 1) for argument in sys.argv[1:])
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not be taken for a reply.
    gc.disable()
    task = None
    for line in sys.stdin:
        verb, _, argument = line.rstrip("\n").partition(" ")
        reply, payload = "", b""
        if verb == "load":
            try:
                task = make_task(Problem.load(Path(argument)), settings)
                reply = f"ready {task.description}"
            except Exception as error:
                reply = f"refused {error!r}"
        elif verb == "unload":
            task = None
        elif verb == "run" and task:
            reply = " ".join(map(str, _time_runs(task, float(argument))))
        elif verb == "output" and task:
            payload = task.take_output().tobytes()
            reply = str(len(payload))
        else:
            sys.exit(f"unexpected request {verb}")
        replies.write(f"{reply}\n".encode() + payload)
        replies.flush()


def _time_runs(task: Task, budget: float) -> list[float]:
    times: list[float] = []
    while not times or budget > 0:
        start = time.perf_counter()
        task.run()
        times.append(time.perf_counter() - start)
        budget -= times[-1]
    return times
