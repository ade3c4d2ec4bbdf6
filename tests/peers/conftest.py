import importlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def _call(module, name, args, kwargs):
    return getattr(importlib.import_module(module), name)(*args, **kwargs)


class RemoteModule:
    """The functions of a module that only `process` imports."""

    def __init__(self, module, process):
        self._module, self._process = module, process

    def __getattr__(self, name):
        def function(*args, **kwargs):
            return self._process.submit(_call, self._module, name, args, kwargs).result()

        return function


@pytest.fixture(scope="session")
def real_paddle():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        yield RemoteModule("paddle_process", process)


@pytest.fixture(scope="session")
def saving_paddle(real_paddle):
    return RemoteModule("paddle_saving", real_paddle._process)


@pytest.fixture
def paddle_bf16(real_paddle):
    if not real_paddle.has_bf16():
        pytest.skip("Paddle's oneDNN kernels have no bf16 on this CPU")


@pytest.fixture
def inference():
    """PyTorch with a fixed seed and no gradients."""
    import torch  # Some tests of this folder run where there is none.

    torch.manual_seed(0)
    with torch.no_grad():
        yield
