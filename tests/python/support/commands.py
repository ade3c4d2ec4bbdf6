"""What the tests of the command line share."""

import contextlib
import json
import os

import numpy as np

from onnx_models import gru_weights
from stacks import normal

rng = np.random.default_rng(0)
X = normal(rng, 9, 5)
WEIGHTS = gru_weights(rng)


def report(cli, line):
    status, output, errors = cli(f"{line} --json")
    assert (status, errors) == (0, "")
    return json.loads(output)


def assert_fails(result, message):
    status, output, errors = result
    assert (status, output, errors.count("\n")) == (1, "", 1)
    assert message in errors


def read_to_end(screen):
    """All that was written to a terminal or a pipe, which is then closed."""
    shown = b""
    # A terminal delivers in pieces, and ends with an error where a pipe gives no bytes.
    with contextlib.suppress(OSError):
        while piece := os.read(screen, 1 << 16):
            shown += piece
    os.close(screen)
    return shown
