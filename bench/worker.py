"""A contender in a process of its own, which is stopped whenever it is not its turn.

Every library can so keep its threads spinning, as suits it, and never take a core from another.
Each also gets its own OpenMP and C++ runtimes, and its own ISA cap.

Requests are lines on standard input. native/main.cpp and python/serve.py answer them:

    load DIRECTORY   "ready DESCRIPTION", or "refused REASON" if the library cannot run the problem
    run SECONDS      a line with the seconds of each run, at least one, until SECONDS are spent
    output           a line with a count of bytes, then the last run's output in f32
    unload           an empty line
"""

import os
import signal
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from bench.contenders import Entry
from bench.problem import Floats


class WorkerError(RuntimeError):
    """A worker refused a problem, died or gave a wrong result."""


class Worker:
    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        # In a group of its own the shell's `fg` cannot wake it, and the kernel hangs it up if the
        # driver dies while it is stopped.
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            preexec_fn=os.setpgrp,
        )
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._requests, self._replies = self._process.stdin, self._process.stdout

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.returncode is None

    def load(self, problem: Path) -> str:
        """Returns a description of the library."""
        with self._request(f"load {problem}") as reply:
            verdict, _, text = reply.partition(" ")
        if verdict != "ready":
            raise WorkerError(f"refused: {text.partition('. ')[0]}")
        return text

    def run(self, seconds: float) -> list[float]:
        with self._request(f"run {seconds}") as reply:
            return [float(word) for word in reply.split()]

    def output(self) -> Floats:
        with self._request("output") as reply:
            values = self._replies.read(int(reply))
            if len(values) != int(reply):
                raise self._died()
        return np.frombuffer(values, np.float32)

    def unload(self) -> None:
        with self._request("unload"):
            pass

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()

    @contextmanager
    def _request(self, line: str) -> Iterator[str]:
        """Wakes the process, yields the first line of its reply, and stops it again."""
        self._process.send_signal(signal.SIGCONT)
        with suppress(BrokenPipeError):
            self._requests.write(f"{line}\n".encode())
            self._requests.flush()
        if not (reply := self._replies.readline()):
            raise self._died()
        yield reply.decode().strip()
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self.pid, os.WUNTRACED)

    def _died(self) -> WorkerError:
        return WorkerError(f"exited with status {self._process.wait()}")


class Pool:
    """Keeps workers from one problem to the next: a Python peer takes seconds to start."""

    def __init__(self) -> None:
        self._all: list[Worker] = []
        self._idle: dict[Entry, list[Worker]] = defaultdict(list)

    @contextmanager
    def borrow(self, entry: Entry) -> Iterator[Worker]:
        if self._idle[entry]:
            worker = self._idle[entry].pop()
        else:
            worker = Worker(entry.command(), entry.environment())
            self._all.append(worker)
        yield worker
        if worker.alive:
            worker.unload()
            self._idle[entry].append(worker)

    def close(self) -> None:
        for worker in self._all:
            worker.close()
