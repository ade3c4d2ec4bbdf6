"""What `make build-macos` has cross-compiled. Nothing here runs it."""

import re
import subprocess

import pytest

from repository import ROOT


def exports(library):
    command = ["llvm-nm", "--extern-only", "--defined-only", "--demangle", "--just-symbol-name"]
    names = subprocess.check_output([*command, library], text=True).splitlines()
    # Zig links in a copy of the C++ runtime, which a Mac shares, and takes no export list.
    from_zig = ("operator new", "operator delete", "mh_dylib_header", "dso_handle")
    return {name for each in names if not (name := each.lstrip("_")).startswith(from_zig)}


@pytest.mark.parametrize("architecture", ["arm64", "x86_64"])
def test_the_libraries_export_the_public_names_alone(architecture):
    build = ROOT / f"build/macos-{architecture}"
    names = exports(build / "libraggedrnn.dylib")
    assert (
        set(re.findall(r"(raggedrnn_\w+)\(", (ROOT / "include/raggedrnn/c_api.h").read_text()))
        <= names
    )
    assert [
        name for name in names if not re.match(r"raggedrnn(_|::(?!detail|kernels))", name)
    ] == []
    plugin = exports(build / "src/onnxruntime/libraggedrnn_onnxruntime.so")
    assert plugin == {"RegisterCustomOps", "CreateEpFactories", "ReleaseEpFactory"}
