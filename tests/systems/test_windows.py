"""What `make test-windows` has cross-compiled, under Wine."""

import os
import subprocess
from pathlib import Path

import pytest

from framed_models import small_enhancer
from random_models import CELLS, amp, rng
from repository import ROOT
from stacks import normal

BUILD = ROOT / "build/mingw"


def wine(program, *arguments, **options):
    runtimes = [
        subprocess.check_output(
            ["x86_64-w64-mingw32-g++-posix", f"-print-file-name={name}"], text=True
        )
        for name in ("libstdc++-6.dll", "libwinpthread-1.dll")
    ]
    folders = [BUILD, *(Path(each.strip()).resolve().parent for each in runtimes)]
    settings = {"WINEPATH": ";".join(map(str, folders)), "WINEDEBUG": "-all"}
    settings |= {"WINEPREFIX": str(BUILD / "wine"), "WINEDLLOVERRIDES": "mscoree,mshtml="}
    command = ["wine", BUILD / "tests/cpp" / program, *arguments]
    subprocess.run(command, env=os.environ | settings, check=True, timeout=900, **options)


def test_the_cpp_tests():
    wine("raggedrnn_tests.exe", "--gtest_brief=1")


@pytest.mark.parametrize("cell", ["after", "lstm"])
def test_a_saved_model_gives_the_bits_of_linux_through_the_dll(tmp_path, precision, cell):
    model, x = amp(CELLS[cell], 400, precision), normal(rng, 1500, 2)
    model.save(tmp_path / "m.rrnn")
    x.tofile(tmp_path / "x")
    for language in ("c", "c++"):
        wine("blocks.exe", language, "m.rrnn", "x", language, cwd=tmp_path)
        assert (tmp_path / language).read_bytes() == model(x)[0].tobytes()


def test_a_saved_program_gives_the_bits_of_linux_through_the_dll(tmp_path):
    program, x = small_enhancer(), normal(rng, 1500, 8)
    program.save(tmp_path / "program.rrnn")
    x.tofile(tmp_path / "x")
    wanted = program.stream().process({"audio": x})["audio"]
    for language in ("c", "c++"):
        wine("blocks.exe", language, "program.rrnn", "x", language, cwd=tmp_path)
        assert (tmp_path / language).read_bytes() == wanted.tobytes()
