"""Real oneDNN's int8 and bf16 GRU, through the program in onednn_gru.cpp."""

import os
import subprocess
from itertools import pairwise

import numpy as np
import pytest

import reference
from repository import ROOT

PROGRAM = ROOT / "build" / "onednn_gru"
NO_KERNEL = 77


def gru_int8(cell, codes, offsets, scale, shift, scales, h0=None, *, reverse=False):
    """Takes and returns what `reference.gru_int8` does."""
    h0 = reference.quantize(_state(cell, offsets, h0), scale, shift)
    return _run("int8", cell, codes, offsets, h0, reverse, scale, shift, scales).astype(np.uint8)


def gru_bf16(cell, x, offsets, h0=None, *, reverse=False):
    """Takes and returns what `reference.gru_bf16` does."""
    return _run("bf16", cell, x, offsets, _state(cell, offsets, h0), reverse)


def _state(cell, offsets, h0):
    return np.zeros((len(offsets) - 1, len(cell.u))) if h0 is None else h0


def _run(mode, cell, x, offsets, h0, reverse, scale=1.0, shift=0.0, scales=1.0):
    cell = cell if cell.z_keeps_state else reference.flip_update(cell)
    arrays = [cell.w, cell.u, cell.b, np.broadcast_to(scales, cell.b.shape)]
    for state, (begin, end) in zip(h0, pairwise(offsets), strict=True):
        arrays += [state, x[begin:end]]
    direction = "reverse" if reverse else "forward"
    words = [PROGRAM, mode, direction, scale, shift, len(cell.w), len(cell.u), *np.diff(offsets)]
    done = subprocess.run(
        [str(word) for word in words],
        input=b"".join(np.asarray(array, np.float32).tobytes() for array in arrays),
        env=os.environ | {"OMP_NUM_THREADS": "1"},  # One sequence is too little work to share.
        capture_output=True,
        check=False,
    )
    if done.returncode == NO_KERNEL:
        pytest.skip(f"oneDNN has no {mode} GRU on this CPU")
    assert done.returncode == 0, done.stderr.decode()
    return np.frombuffer(done.stdout, np.float32).reshape(len(x), len(cell.u))
