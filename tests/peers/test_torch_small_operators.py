"""The small operators on real PyTorch's tensors."""

import numpy as np
import torch

import raggedrnn as rr
from layouts import values


def test_torch_in_gives_torch_out():
    x = torch.from_numpy(values((2, 3, 4, 5), np.float32))
    x = x.contiguous(memory_format=torch.channels_last)
    half = rr.cast(x, "bf16")
    assert torch.equal(half, x.bfloat16())
    assert half.stride() == x.stride()
    assert torch.equal(rr.add_n([half, half]), half * 2)
    y, mean, variance = rr.layer_norm(x, axis=2, return_stats=True)
    torch.testing.assert_close(y, torch.nn.functional.layer_norm(x, (4, 5)))
    torch.testing.assert_close((variance, mean), torch.var_mean(x, (2, 3), correction=0))
    assert rr.layer_norm(x, axis=2, out=x) is x
    assert torch.equal(x, y)
