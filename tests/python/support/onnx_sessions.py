"""The two ways into ONNX Runtime, and weights and an input for a small GRU to run there."""

import numpy as np
import onnx
import onnxruntime
import pytest

from onnx_models import gru_weights
from raggedrnn.onnx import add_provider, session
from stacks import normal

_rng = np.random.default_rng(0)
WEIGHTS = gru_weights(_rng)
X = normal(_rng, 9, 3, 5)

HAS_PROVIDERS = tuple(map(int, onnxruntime.__version__.split(".")[:2])) >= (1, 24)
needs_providers = pytest.mark.skipif(not HAS_PROVIDERS, reason="needs ONNX Runtime 1.24")


def provided(source, precision="f32", sess_options=None):
    options = sess_options or onnxruntime.SessionOptions()
    add_provider(options, precision)
    source = source.SerializeToString() if isinstance(source, onnx.ModelProto) else source
    return onnxruntime.InferenceSession(source, options)


both_ways = pytest.mark.parametrize("way", [session, pytest.param(provided, marks=needs_providers)])
