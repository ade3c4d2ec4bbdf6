"""As a part of another CMake project, the library changes nothing that it was not asked to."""

import json
import subprocess

import pytest

from repository import ROOT, run

C_PROGRAM = """
#include <raggedrnn/c_api.h>
int main(void) { raggedrnn_model* m; return raggedrnn_model_load("", 0, &m) != RAGGEDRNN_INVALID; }
"""


def configure(folder, languages, commands, *options):
    (folder / "raggedrnn").symlink_to(ROOT)
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.24)
        project(host {languages})
        add_subdirectory(raggedrnn)
        {commands}
    """)
    command = ["cmake", "-GNinja", "-Bbuild", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options]
    return subprocess.run(command, cwd=folder, stderr=subprocess.PIPE, text=True)


def commands_in(folder):
    steps = json.loads((folder / "build/compile_commands.json").read_text())
    return {step["file"]: step["command"].split() for step in steps}


def test_each_keeps_its_own_settings(tmp_path):
    for name in ("host.cpp", "c_only.cpp"):
        (tmp_path / name).touch()
    targets = """
        set(CMAKE_CXX_STANDARD 17)
        set(CMAKE_CXX_EXTENSIONS OFF)
        add_library(host host.cpp)
        target_link_libraries(host raggedrnn::raggedrnn)
        add_library(c_only c_only.cpp)
        target_link_libraries(c_only raggedrnn::c)
    """
    assert configure(tmp_path, "CXX", targets).returncode == 0
    commands = commands_in(tmp_path)
    flags = {flag for command in commands.values() for flag in command}
    assert f"-I{tmp_path}/raggedrnn/src" in flags
    assert f"-I{tmp_path}" not in flags
    assert "-std=c++20" in commands[str(tmp_path / "host.cpp")]
    assert "-std=c++17" in commands[str(tmp_path / "c_only.cpp")]


def test_a_c_project_builds_and_ships_only_its_own(tmp_path):
    (tmp_path / "host.c").write_text(C_PROGRAM)
    targets = """
        add_executable(host host.c)
        target_link_libraries(host raggedrnn::raggedrnn)
        add_library(amp MODULE host.c)
        target_link_libraries(amp raggedrnn::c)
        install(TARGETS host)
    """
    assert configure(tmp_path, "C", targets, "-DRAGGEDRNN_ISAS=portable").returncode == 0
    run("cmake", "--build", "build", cwd=tmp_path)
    run("cmake", "--install", "build", "--prefix", "prefix", cwd=tmp_path)
    run(tmp_path / "prefix/bin/host")
    assert [path.name for path in (tmp_path / "prefix").rglob("*") if path.is_file()] == ["host"]
    assert [path.name for path in (tmp_path / "build").rglob("*.so")] == ["libamp.so"]
    exported = run(
        "nm", "-DC", "--defined-only", "--format=just-symbols", tmp_path / "build/libamp.so"
    )
    assert exported.split() == ["main"]


@pytest.mark.parametrize("names", ["avx3", "avx2,avx512", "AVX2", "avx2;av.2"])
def test_an_unknown_isa_is_an_error(tmp_path, names):
    result = configure(tmp_path, "C", "", f"-DRAGGEDRNN_ISAS={names}")
    assert result.returncode != 0
    assert "RAGGEDRNN_ISAS: expected some of" in result.stderr


def test_an_isa_brings_those_that_it_extends(tmp_path):
    assert configure(tmp_path, "C", "", "-DRAGGEDRNN_ISAS=avx512_vnni;neon_dot").returncode == 0
    listed = (tmp_path / "build/raggedrnn/generated/isas.inc").read_text()
    names = [line.split("(")[1].split(",")[0] for line in listed.splitlines()]
    assert names in (["portable", "avx512", "avx512_vnni"], ["portable", "neon", "neon_dot"])
