"""What the tests of the command line share."""

import json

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
