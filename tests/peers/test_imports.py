"""raggedrnn brings no OpenMP runtime of its own, so it shares a process with those that do."""

import os
import subprocess
import sys

import pytest

from repository import ROOT, examples_of


@pytest.mark.parametrize(
    "order", ["raggedrnn, torch, onnxruntime", "onnxruntime, torch, raggedrnn"]
)
def test_the_manuals_torch_example_after_imports_in_either_order(order):
    code = "\n".join([f"import {order}", *examples_of(ROOT / "docs/pytorch.md")])
    # This PyTorch needs the C++ runtime of its environment, whichever package loads one first.
    environment = os.environ | {"LD_LIBRARY_PATH": f"{sys.prefix}/lib"}
    subprocess.run([sys.executable, "-c", code], check=True, timeout=300, env=environment)
