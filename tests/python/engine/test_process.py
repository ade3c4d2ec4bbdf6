"""The library as a guest in someone's process. Each scenario runs in a new interpreter."""

import os
import platform
import subprocess
import sys
import textwrap

import pytest

from repository import ROOT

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
    result = subprocess.run(
        command,
        stderr=subprocess.PIPE,
        timeout=300,
        cwd=ROOT / "tests/python/support",
        env=environment,
    )
    assert result.returncode == 0, result.stderr.decode()
    return result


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


@pytest.mark.parametrize(
    "call",
    [
        "wide(endless, out=out, threads=1)",
        "wide(endless, out=out, threads=2)",
        "wide(endless, [1, len(endless) - 1], out=out, threads=2)",
        "rr.add_n([np.broadcast_to(np.float32(1), out.shape)] * 20_000, out=out)",
    ],
)
def test_ctrl_c_ends_a_long_call_and_the_model_works_afterwards(call):
    """Each call would take minutes. One that ran to its end would have written its last row."""
    run(f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        wide = rr.Gru([rr.Layer(random_layers(rng, [16, 1024])[0].forward)])
        endless = np.broadcast_to(x[0, 0], (200_000, 16))
        out = np.zeros((len(endless), 1024), np.float32)
        before = wide(x[0])[0]
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            {call}
        assert not out[-1].any()
        assert_same_bits(wide(x[0])[0], before)
    """)


def test_the_exit_is_clean_and_silent_with_a_daemon_thread_inside_a_call():
    result = run("""
        def work():
            stream = rr.Gru([rr.Layer(gru.layers[0].forward)]).stream()
            while True:
                gru(x)
                stream.step(x[0, :1])

        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
    """)
    assert result.stderr == b""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_a_pinned_first_caller_does_not_pin_later_calls():
    run("""
        def first_call():
            os.sched_setaffinity(0, [min(cpus)])
            gru(x)
            gru(x, threads=2)

        cpus, before = os.sched_getaffinity(0), threads()
        (thread := threading.Thread(target=first_call)).start()
        thread.join()
        # It outlives join, and a listing of threads can skip those after one that is ending.
        while Path(f"/proc/self/task/{thread.native_id}").exists():
            time.sleep(0.001)
        assert rr._core.default_threads() > 1
        workers = threads() - before
        assert workers
        for _ in range(1000):
            if all(os.sched_getaffinity(int(worker)) == cpus for worker in workers):
                break
            time.sleep(0.01)
        else:
            pytest.fail("a worker stays pinned")
    """)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="FE_UPWARD has this value on x86")
def test_the_rounding_mode_changes_no_bits():
    run("""
        import ctypes
        shapes = [(16, 96), (32, 96), (96,), (96,)]
        weights = [rng.uniform(-0.3, 0.3, shape) for shape in shapes]
        paddles = [np.float32(w) for w in weights[:2]]
        wide = rng.standard_normal((40, 16))

        def results():
            cell = rr.GruCell(*weights, reset="after")
            for low in ("f32", "bf16", "int8", "int16"):
                named = rr.Layer(cell, input_precision=low, recurrent_precision=low)
                yield rr.Gru([named])(wide)[0]
            yield (codes := rr.paddle.quantize(wide, 31.7, 127.3))
            grid = {"scale_data": 31.7, "shift_data": 127.3, "force_fp32_output": True}
            yield rr.paddle.FusionGru(*paddles, data_type="int8", **grid)(codes, [0, 40])

        wanted = list(results())
        ctypes.CDLL("libm.so.6").fesetround(0x800)
        for ours, theirs in zip(results(), wanted):
            assert_same_bits(ours, theirs)
    """)


def test_submodules_are_attributes():
    run("""
        assert rr.onnx.session and rr.lac.Tagger and rr.paddle.FusionGru
        assert not hasattr(rr, "tensorflow")
    """)
