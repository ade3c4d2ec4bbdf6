"""C and C++ programs build against the installed library, outside the checkout."""

import os
import re
import shutil
import wave
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from test_packages import PLUGIN, ROOT, run

import raggedrnn as rr
from trained_models import GUITAR_FILES

FIXTURE = ROOT / "tests/python/fixtures/model-v1.rrnn"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    # Beside the other builds the sources have the same relative paths, so a compiler cache hits.
    with TemporaryDirectory(dir=ROOT / "build") as library:
        run("cmake", "-GNinja", "-S", ROOT, "-B", library, "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON")
        run("cmake", "--build", library)
        run("cmake", "--install", library, "--prefix", folder)
    assert list(folder.glob(f"lib*/{PLUGIN}"))
    return folder


def built_by_cmake(prefix, name, folder):
    shutil.copytree(ROOT / "examples" / name, folder / name)
    run("cmake", "-S", folder / name, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder / "build")
    return folder / "build"


def built_by_pkg_config(prefix, program, *command, packages=("raggedrnn",)):
    (folder,) = prefix.glob("lib*/pkgconfig")
    environment = os.environ | {"PKG_CONFIG_PATH": str(folder)}
    flags = run("pkg-config", "--cflags", "--libs", *packages, env=environment).split()
    run(*command, *flags, f"-Wl,-rpath,{folder.parent}", "-o", program)
    return program


def test_the_cpp_example(prefix, tmp_path):
    rows = run(built_by_cmake(prefix, "cpp", tmp_path) / "ragged_batch").splitlines()[1:]
    assert rows == ["4 5", "4 2", "1 1", "4 6", "2 4", "9 8"]


def test_the_c_example_by_cmake_and_by_pkg_config(prefix, tmp_path):
    samples = np.int16(9000 * np.sin(np.arange(1000) / 7))
    with wave.open(str(tmp_path / "in.wav"), "wb") as file:
        file.setparams((1, 2, 44100, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    wanted = rr.load(FIXTURE)(samples[:, None] / 32768)[0].tobytes()
    static = built_by_cmake(prefix, "c", tmp_path) / "play"
    strict = ["cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", tmp_path / "c/play.c"]
    shared = built_by_pkg_config(
        prefix, tmp_path / "play", *strict, packages=["raggedrnn", "sndfile"]
    )
    for program in (static, shared):
        run(program, FIXTURE, tmp_path / "in.wav", output := program.with_name("out.wav"))
        assert output.read_bytes().endswith(wanted)


def test_the_shared_library_exports_the_public_names_alone(prefix):
    (library,) = prefix.glob("lib*/libraggedrnn.so")
    names = run("nm", "-DC", "--defined-only", "--format=just-symbols", library).splitlines()
    assert "raggedrnn_stream_process" in names
    assert all(re.match(r"raggedrnn(_|::(?!detail|kernels))", name) for name in names)


def test_real_models_give_the_same_bits_in_three_languages(prefix, test_data, tmp_path):
    program = built_by_pkg_config(
        prefix, tmp_path / "blocks", "c++", "-std=c++20", ROOT / "tests/packages/blocks.cpp"
    )
    for path in (test_data / name for name in GUITAR_FILES):
        x, model = np.load(path.with_name("input.npz"))["x"][1], rr.load(path)
        x.tofile(tmp_path / "x")
        model.save(tmp_path / "m.rrnn")
        y = model.stream().process(x)
        np.testing.assert_allclose(
            y, np.load(path.with_name("expected.npz"))["y"][1], rtol=0, atol=1e-5
        )
        for language in ("c", "c++"):
            run(program, language, "m.rrnn", "x", "y", cwd=tmp_path)
            assert (tmp_path / "y").read_bytes() == y.tobytes()
