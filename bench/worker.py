"""A contender in a process of its own, which is stopped whenever it is not its turn.

Every library can so keep its threads spinning, as suits it, and never take a core from another.
Each also gets its own OpenMP and C++ runtimes, and its own ISA cap.

The protocol, over standard input and output, with native/main.cpp at the other end:

    worker: a line that describes the library, once it has run the problem one time
    driver: a line with a budget in seconds
    worker: a line with the seconds of each run, at least one, until the budget is spent;
            then the last run's output, [rows, directions * H] in f32

The last two repeat.
"""

import os
import signal
import subprocess

import numpy as np

from bench.problem import Floats


class WorkerError(RuntimeError):
    """A worker died or gave a wrong result."""


class Worker:
    def __init__(self, name: str, command: list[str], environment: dict[str, str]) -> None:
        self._name = name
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
        self.description = self._read_line()
        self._stop()

    def take_turn(self, seconds: float, output: Floats) -> list[float]:
        """Returns the time of each run, and fills `output` with the last one's result."""
        self._process.send_signal(signal.SIGCONT)
        self._requests.write(f"{seconds}\n".encode())
        self._requests.flush()
        times = [float(word) for word in self._read_line().split()]
        values = self._replies.read(output.nbytes)
        if len(values) != output.nbytes:
            raise self._died()
        output[...] = np.frombuffer(values, np.float32).reshape(output.shape)
        self._stop()
        return times

    def close(self) -> None:
        with self._process:
            self._process.kill()

    def _read_line(self) -> str:
        line = self._replies.readline()
        if not line:
            raise self._died()
        return line.decode().strip()

    def _stop(self) -> None:
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)

    def _died(self) -> WorkerError:
        return WorkerError(f"{self._name} exited with status {self._process.wait()}")
