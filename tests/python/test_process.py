"""The library as a guest in someone's process. Each scenario runs in a new interpreter."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

PRELUDE = """
import os, resource, threading, time
from pathlib import Path
import numpy as np
import pytest
import raggedrnn as rr
from stacks import assert_same_bits, normal, random_layers

rng = np.random.default_rng(0)
gru = rr.Gru(random_layers(rng, [16, 32, 32]))
x = normal(rng, 32, 40, 16)

def threads():
    return set(os.listdir("/proc/self/task"))

def bytes_of(field):
    return int(Path("/proc/self/statm").read_text().split()[field]) * resource.getpagesize()
"""


def run(scenario):
    environment = {k: v for k, v in os.environ.items() if k != "RAGGEDRNN_THREADS"}
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(scenario)]
    subprocess.run(command, check=True, timeout=300, cwd=Path(__file__).parent, env=environment)


def test_one_cpu_means_one_thread_and_eight_forced_on_it_still_finish():
    run("""
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        before = threads()
        y = gru(x)[0]
        assert threads() == before
        assert_same_bits(gru(x, threads=8)[0], y)
        assert len(threads() - before) == 7
    """)


def test_workers_sleep_between_calls():
    run("""
        before = threads()
        gru(x, threads=2)
        (worker,) = threads() - before
        while Path(f"/proc/self/task/{worker}/stat").read_text().rpartition(") ")[2][0] != "S":
            time.sleep(0.01)
    """)


def test_a_forked_child_works_and_exits():
    run("""
        y = gru(x, threads=2)[0]
        if child := os.fork():
            assert os.waitpid(child, 0)[1] == 0
        assert_same_bits(gru(x, threads=2)[0], y)
    """)


def test_memory_does_not_grow_with_changing_shapes_or_short_lived_threads():
    run("""
        gru(x, threads=2)
        before = bytes_of(1)
        for n, s in rng.integers(1, 9, (20_000, 2)):
            gru(x[:n, :s])
        for _ in range(1000):
            thread = threading.Thread(target=gru, args=[x[:8]])
            thread.start()
            thread.join()
        assert bytes_of(1) - before < 5e6
    """)


def test_a_failed_allocation_writes_nothing_and_the_model_still_works():
    run("""
        deep = rr.Gru(random_layers(rng, [16, 256, 1]))
        y, deep_y = gru(x, threads=1)[0], deep(x[0], threads=1)[0]
        long = np.broadcast_to(x[0, 0], (2**20, 16))
        out = np.ones((2**20, 2), np.float32)
        # Too little for the inner layer's output, or for the stack of a new worker.
        resource.setrlimit(resource.RLIMIT_AS, (bytes_of(0) + 2**22, resource.RLIM_INFINITY))
        with pytest.raises(MemoryError):
            deep(long, out=out, threads=2)
        assert out.min() == out.max() == 1
        assert_same_bits(deep(x[0], threads=1)[0], deep_y)
        assert_same_bits(gru(x, threads=8)[0], y)
    """)
