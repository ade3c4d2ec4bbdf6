"""The manual's examples that need PyTorch, or ONNX Runtime's C++ interface."""

import os
import shutil

import pytest
import torch

import raggedrnn
from manual import commands_of, in_shell, one_liners, write_files
from repository import ROOT, examples_of, run

TOOL = """#!/usr/bin/env python
import sys, torch
with torch.no_grad():
    torch.nn.GRU(4, 4).eval()(torch.ones(2, 1, 4))
"""


def test_the_readmes_line_for_a_model():
    (line,) = one_liners("raggedrnn.torch")
    exec(line, {"raggedrnn": raggedrnn, "model": (model := torch.nn.GRU(4, 4))})
    assert raggedrnn.torch.report(model)[0].precision == "f32"


def test_each_way_to_launch_a_tool(tmp_path):
    for name in ("script.py", "package/module.py", "bin/medaka"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(TOOL)
        path.chmod(0o755)
    (block,) = commands_of("docs/pytorch.md", "python")
    for line in [*one_liners("python"), *block.splitlines()]:
        assert "served 1 call(s)" in in_shell(f"PATH=$PWD/bin:$PATH {line} 2>&1", tmp_path)


@pytest.mark.parametrize(
    ("number", "before", "after"),
    [
        (0, "", ""),
        (
            1,
            "Ort::SessionOptions options;",
            'Ort::Session session(environment, "model.onnx", options);',
        ),
    ],
    ids=["converted", "provider"],
)
def test_the_plugin_from_cpp(tmp_path, number, before, after):
    raggedrnn.onnx.convert(write_files(tmp_path) / "model.onnx", output=tmp_path / "OUT.onnx")
    plugin = shutil.copy(raggedrnn.onnx.library_path(), tmp_path)
    (tmp_path / "main.cpp").write_text(f"""
        #include <onnxruntime/core/session/onnxruntime_cxx_api.h>
        int main() {{
          Ort::Env environment;
          const char* plugin_path = "{plugin}";
          {before}
          {examples_of(ROOT / "docs/onnx.md", "cpp")[number]}
          {after}
          return session.GetInputCount() != 1;
        }}""")
    peers = ROOT / "build/bench/peers"
    flags = [f"-I{peers}/include", f"-L{peers}/lib", f"-Wl,-rpath,{peers}/lib", "-lonnxruntime"]
    run("c++", "-std=c++20", "main.cpp", "-o", "main", *flags, cwd=tmp_path)
    run("./main", cwd=tmp_path, env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)})
