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
    "platform",
    "threads",
    "matrix,ops",
    "cells",
    "engine",
    "graph",
    "plan",
    "file",
    "api,onnxruntime,paddle,tagging",
]
# The same for Python's modules and packages.
PYTHON_LAYERS = [
    "_core,_extras,_formats,_pickling,_tracing,_warnings",
    "_arrays,_files,_options",
    "_blueprint,_cell,_results,_saving",
    "_found,_graph,_layouts,_model,_ops,_program",
    "_fourier,_settling",
    "_framing",
    "_guitar,_keras,_onnx,_stream,_torch",
    "_loading,_paddle",
    "_rnn",
    "_lac,_torch.drop_in",
    "_drop_in,_tensor_file,lac,onnx,paddle,torch",
    "_cli",
    "__main__",
]


def heights_of(layers):
    return {name: height for height, row in enumerate(layers) for name in row.split(",")}


HEIGHTS = heights_of(LAYERS)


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
        assert low <= {"kernels/table.h", "kernels/tuning.h"}, folder


def test_only_the_platform_knows_the_system():
    marks = re.compile(r"_WIN32|__linux__|__APPLE__|<(unistd|pthread|dlfcn|sched|sys/\w+)\.h>")
    files = [path for path in (ROOT / "src").rglob("*") if path.is_file()]
    knowing = {path.relative_to(ROOT / "src") for path in files if marks.search(path.read_text())}
    # ONNX Runtime's own interface has another type of path on Windows.
    assert {path.parts[0] for path in knowing if path.name != "provider_abi.h"} == {"platform"}


def python_imports():
    """For each module, ours that it imports, also where that is put off until a function runs."""
    paths = {
        ".".join(path.relative_to(ROOT / "python").with_suffix("").parts): path
        for path in (ROOT / "python/raggedrnn").rglob("*.py")
    }
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    del paths["raggedrnn"]  # It names everything, and imports nothing until asked.

    def imported(path):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            for alias in node.names if isinstance(node, ast.ImportFrom) else []:
                assert node.level == 0, path
                name = f"{node.module}.{alias.name}"
                yield name if name in paths else node.module

    return {name: paths.keys() & set(imported(path)) for name, path in paths.items()}


def test_python_has_no_cycle_of_imports():
    graph = python_imports()
    assert "raggedrnn._stream" in graph["raggedrnn._rnn"]
    TopologicalSorter(graph).prepare()


def test_python_imports_only_lower_layers():
    heights, graph = heights_of(PYTHON_LAYERS), python_imports()

    def part_of(module):
        return max((p for p in heights if f"{module}.".startswith(f"raggedrnn.{p}.")), key=len)

    assert set(map(part_of, graph)) == heights.keys() - {"_core"}
    for module, imported in graph.items():
        others = set(map(part_of, imported)) - {part_of(module)}
        assert all(heights[other] < heights[part_of(module)] for other in others), (module, others)


def test_the_architecture_page_names_every_folder():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    packages = {path.parent.name for path in (ROOT / "python/raggedrnn").glob("*/__init__.py")}
    named = set(re.findall(r"(\w+)/", page.split("```")[1])) - {"python", "src", "include"}
    assert named == HEIGHTS.keys() | packages | {"raggedrnn", "bindings", "js", "native"}
