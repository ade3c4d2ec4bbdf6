"""Where real use differs from the workloads: in a host's session, or beside another caller."""

import os
import statistics
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime.quantization import quantize_dynamic

import raggedrnn.onnx
from bench.onnx_model import save_onnx_model
from bench.problem import Problem
from bench.programs import in_rounds
from bench.python.raggedrnn_steps import build_model
from bench.workloads import Workload
from tests.python.support.whole_models import one_thread

_SESSION = "An LSTM of 512 units at batch 2, in a session of one thread, over ONNX Runtime"
_CALLERS = "Two callers of that LSTM at once, by default over `threads=1`"
_PYANNOTE = "pyannote's segmentation at batch {}, in int8 over ONNX Runtime's quantized LSTMs"
_PYANNOTE_BATCHES = (1, 6)
BOUNDS = {
    _SESSION: 1.1,
    _CALLERS: 0.95,
    **{_PYANNOTE.format(batch): 1.05 for batch in _PYANNOTE_BATCHES},
}

_LSTM = Workload("lstm-512", 1, 1, 512, 512, "lstm", (30, 30))
_TURN_SECONDS = 0.25


def measure(rounds: int, isa: str) -> dict[str, float]:
    """pyannote needs the speech that RAGGEDRNN_TEST_DATA names, and is downloaded."""
    problem = Problem.generate(_LSTM)
    found = {_SESSION: _in_a_session(problem, rounds), _CALLERS: _two_callers(problem, rounds, isa)}
    if folder := os.environ.get("RAGGEDRNN_TEST_DATA"):
        found |= _pyannote(Path(folder), rounds)
    return found


def _lead(theirs: Callable[[], object], ours: Callable[[], object], rounds: int) -> float:
    seconds = in_rounds({"theirs": theirs, "ours": ours}, rounds)
    return float(np.median(np.divide(seconds["theirs"], seconds["ours"])))


def _in_a_session(problem: Problem, rounds: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        save_onnx_model(problem, Path(scratch))
        model = Path(scratch, "f32.onnx").read_bytes()
    plain = onnxruntime.InferenceSession(model, one_thread())
    ours = raggedrnn.onnx.session(model, sess_options=one_thread())
    feed = {"x0": problem.x.reshape(2, 30, -1).swapaxes(0, 1).copy()}
    theirs, own = (partial(runner.run, None, feed) for runner in (plain, ours))
    np.testing.assert_allclose(own()[0], theirs()[0], rtol=0, atol=1e-5)
    return _lead(theirs, own, rounds)


def _two_callers(problem: Problem, rounds: int, isa: str) -> float:
    model = build_model(problem, "f32", isa)

    def calls_a_second(threads: int | None) -> float:
        calls = []
        start = time.perf_counter()

        def call_until_the_end() -> None:
            while time.perf_counter() < start + _TURN_SECONDS:
                calls.append(model(problem.x, _LSTM.lengths, threads=threads) is not None)

        callers = [threading.Thread(target=call_until_the_end) for _ in range(2)]
        for caller in callers:
            caller.start()
        for caller in callers:
            caller.join()
        return len(calls) / (time.perf_counter() - start)

    return statistics.median(calls_a_second(None) / calls_a_second(1) for _ in range(rounds))


def _pyannote(folder: Path, rounds: int) -> dict[str, float]:
    from huggingface_hub import hf_hub_download

    path = hf_hub_download("onnx-community/pyannote-segmentation-3.0", "onnx/model.onnx")
    with tempfile.TemporaryDirectory() as scratch:
        quantized = Path(scratch, "model.onnx")
        quantize_dynamic(path, quantized, op_types_to_quantize=["LSTM"])
        peer = onnxruntime.InferenceSession(quantized, one_thread())
    exact = onnxruntime.InferenceSession(path, one_thread())
    ours = raggedrnn.onnx.session(path, "int8", sess_options=one_thread())
    speech = np.load(folder / "lstm/silero-vad/input.npz")["input"][:, 64:].ravel()
    leads = {}
    for batch in _PYANNOTE_BATCHES:
        clips = np.stack([np.roll(speech, n * len(speech) // batch) for n in range(batch)])
        feed = {"input_values": clips[:, None]}
        wanted, theirs, own = (partial(each.run, None, feed) for each in (exact, peer, ours))
        peer_error, own_error = (np.abs(run()[0] - wanted()[0]).mean() for run in (theirs, own))
        if not own_error <= peer_error:
            raise RuntimeError(
                f"pyannote: off by {own_error:.2g}, and the peer by {peer_error:.2g}"
            )
        leads[_PYANNOTE.format(batch)] = _lead(theirs, own, rounds)
    return leads
