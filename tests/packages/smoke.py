"""Uses each way in once, in an installed package. PyTorch's is left out where that is absent."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import raggedrnn as rr

FIXTURES = Path(__file__).parents[1] / "python/fixtures"
used = ["tagger", "onnx", "guitar"]

assert [word.tag for word in rr.lac.Tagger().words(["我来到北京清华大学"])[0]] == ["r", "v", "ORG"]

runner = rr.onnx.session(FIXTURES / "converted-v1.onnx")
np.testing.assert_allclose(*runner.run(None, {"X": np.ones((9, 3, 5), np.float32)}), atol=1e-5)

config = {"num_layers": 1, "input_size": 1, "hidden_size": 1}
weights = [0] * 8 + [1, -1, 0.5, 2] + [0, 1] + [2, 0]  # W, the bias, h and c, and the head.
amp = rr.load(json.dumps({"architecture": "LSTM", "config": config, "weights": weights}).encode())
np.testing.assert_allclose(amp.stream().process(np.zeros((1, 1))), 2 * 0.4772632, atol=1e-6)

if find_spec("torch"):
    import torch

    module, x = torch.nn.LSTM(3, 4), torch.ones(5, 2, 3)
    with torch.no_grad():
        wanted = module(x)
        torch.testing.assert_close(rr.torch.accelerate(module, strict=True)(x), wanted)
    used.append("accelerate")

print(f"Python {sys.version.split()[0]}, {Path(rr._core.__file__).name}: {', '.join(used)}")
