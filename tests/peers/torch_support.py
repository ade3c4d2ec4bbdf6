"""What the tests against PyTorch share."""

import torch
from torch import nn


def assert_close(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-5)


class Doubling(nn.GRU):
    def forward(self, x):
        return super().forward(2 * x)
