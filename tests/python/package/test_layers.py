"""Dependencies point downwards, in C++ and in Python."""

import ast
import re
from graphlib import TopologicalSorter

from repository import ROOT

# From the bottom. Folders that share a place do not include each other.
LAYERS = [
    "simd",
    "kernels",
    "views",
    "runtime",
    "matrix,ops",
    "cells",
    "engine,file",
    "c_api,models,onnxruntime,paddle,tagging",
]
HEIGHTS = {folder: height for height, row in enumerate(LAYERS) for folder in row.split(",")}


def includes(folder):
    files = [path for path in (ROOT / "src" / folder).rglob("*") if path.is_file()]
    assert files
    return {name for path in files for name in re.findall(r'#include "(.+/.+)"', path.read_text())}


def test_cpp_includes_only_lower_layers():
    assert {path.name for path in (ROOT / "src").iterdir()} == HEIGHTS.keys()
    for folder, height in HEIGHTS.items():
        others = {name.split("/")[0] for name in includes(folder)} - {folder, "raggedrnn"}
        assert all(HEIGHTS[other] < height for other in others), (folder, others)


def test_only_kernels_know_the_isa():
    for folder in HEIGHTS.keys() - {"simd", "kernels"}:
        low = {name for name in includes(folder) if name.startswith(("simd/", "kernels/"))}
        assert low <= {"kernels/table.h"}, folder


def test_python_has_no_cycle_of_imports():
    """Not even among imports that are put off until a function runs."""
    paths = {
        ".".join(path.relative_to(ROOT / "python").with_suffix("").parts): path
        for path in (ROOT / "python/raggedrnn").rglob("*.py")
    }
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    del paths["raggedrnn"]  # It names everything, and imports nothing until asked.

    def imported(path):
        for node in ast.walk(ast.parse(path.read_text())):
            for alias in node.names if isinstance(node, ast.ImportFrom) else []:
                name = f"{node.module}.{alias.name}"
                yield name if name in paths else node.module

    graph = {name: paths.keys() & set(imported(path)) for name, path in paths.items()}
    assert "raggedrnn._stream" in graph["raggedrnn._rnn"]
    TopologicalSorter(graph).prepare()
