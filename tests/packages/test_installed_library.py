"""C and C++ programs build against the installed library, outside the checkout."""

import ctypes
import os
import re
import shutil
import subprocess
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import soundfile
from test_packages import PLUGIN, ROOT

import raggedrnn as rr
from framed_models import small_enhancer
from raggedrnn._cli import main
from repository import run
from stacks import assert_same_bits
from streaming_models import StreamingModel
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


@pytest.fixture(scope="module")
def players(prefix, tmp_path_factory):
    """The C example, by CMake with the static library and by pkg-config with the shared one."""
    folder = tmp_path_factory.mktemp("players")
    static = built_by_cmake(prefix, "c", folder) / "play"
    strict = ["cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", folder / "c/play.c"]
    packages = ["raggedrnn", "sndfile"]
    return static, built_by_pkg_config(prefix, folder / "play", *strict, packages=packages)


def assert_played_as_by_the_command(players, model, samples, folder):
    model.save(path := folder / "model.rrnn")
    soundfile.write(folder / "in.wav", samples, int(model.sample_rate or 44100), "FLOAT")
    assert main(["run", str(path), str(folder / "in.wav"), "-o", str(folder / "wanted.wav")]) == 0
    wanted = soundfile.read(folder / "wanted.wav", dtype="float32")[0]
    assert len(wanted) == len(samples)
    for program in players:
        run(program, path, folder / "in.wav", folder / "out.wav")
        assert_same_bits(soundfile.read(folder / "out.wav", dtype="float32")[0], wanted)


@pytest.mark.parametrize("length", [0, 5, 1000, 1037])
def test_the_c_example_plays_an_amp_and_a_program(players, tmp_path, length):
    for model in (rr.load(FIXTURE), small_enhancer()):
        assert_played_as_by_the_command(players, model, np.sin(np.arange(length) / 7) / 3, tmp_path)


def test_the_c_example_recovers_from_a_nan_and_spares_its_input(players, tmp_path):
    samples = np.sin(np.arange(1000) / 7) / 3
    samples[300] = np.nan
    assert_played_as_by_the_command(players, small_enhancer(), samples, tmp_path)
    command = [players[0], "model.rrnn", "in.wav", "./in.wav"]
    assert b"would overwrite" in subprocess.run(command, cwd=tmp_path, capture_output=True).stderr
    assert soundfile.info(tmp_path / "in.wav").frames == len(samples)


def test_the_c_example_cleans_a_recording(players, test_data, tmp_path):
    noisy = np.load(test_data / "lstm/silero-vad/input.npz")["input"][:, 64:].ravel()
    model = StreamingModel(test_data, "GTCRN, simplified")
    program = model.compile(framing=rr.Stft(512, 256, "sqrt_hann"), sample_rate=16000)
    assert_played_as_by_the_command(players, program, noisy, tmp_path)


@pytest.mark.parametrize("name", GUITAR_FILES)
def test_a_settled_amp_is_still_in_c_before_and_after_a_reset(players, test_data, tmp_path, name):
    model = rr.load(test_data / name, settle=True)
    model.save(tmp_path / "amp.rrnn")
    silence = np.zeros(9000)
    silence[4000] = np.nan  # The player then mutes that block, and resets its stream.
    soundfile.write(tmp_path / "in.wav", silence, int(model.sample_rate or 44100), "FLOAT")
    run(players[0], "amp.rrnn", "in.wav", "out.wav", cwd=tmp_path)
    y = soundfile.read(tmp_path / "out.wav")[0]
    assert y[-1]
    assert np.ptp(y[y != 0]) < 1e-5


def test_the_version_is_the_packages(prefix):
    library = ctypes.CDLL(next(prefix.glob("lib*/libraggedrnn.so")))
    library.raggedrnn_version.restype = ctypes.c_char_p
    assert library.raggedrnn_version().decode() == rr.__version__


def test_the_shared_library_exports_the_public_names_alone(prefix):
    (library,) = prefix.glob("lib*/libraggedrnn.so")
    names = run("nm", "-DC", "--defined-only", "--format=just-symbols", library).splitlines()
    assert "raggedrnn_stream_process" in names
    assert all(re.match(r"raggedrnn(_|::(?!detail|kernels))", name) for name in names)


@pytest.fixture(scope="module")
def blocks(prefix, tmp_path_factory):
    program = tmp_path_factory.mktemp("blocks") / "blocks"
    source = ROOT / "tests/packages/blocks.cpp"
    return built_by_pkg_config(prefix, program, "c++", "-std=c++20", source)


@pytest.mark.parametrize(
    ("name", "framing"),
    [("GTCRN, simplified", rr.Stft(512, 256, "sqrt_hann")), ("Silero VAD", rr.Context(64))],
)
def test_programs_give_the_same_bits_in_three_languages(
    blocks, test_data, tmp_path, precision, name, framing
):
    program = StreamingModel(test_data, name).compile(framing=framing, precision=precision)
    program.save(tmp_path / "program.rrnn")
    x = np.load(test_data / "lstm/silero-vad/input.npz")["input"][:, 64:]
    x.tofile(tmp_path / "x")
    (y,) = (
        program.stream().process({"audio": x.reshape(-1, *program.get_inputs()[0].shape)}).values()
    )
    for language in ("c", "c++"):
        run(blocks, language, "program.rrnn", "x", "y", cwd=tmp_path)
        assert (tmp_path / "y").read_bytes() == y.tobytes()


def test_amps_give_the_same_bits_in_three_languages(blocks, test_data, tmp_path):
    for path in (test_data / name for name in GUITAR_FILES):
        x, model = np.load(path.with_name("input.npz"))["x"][1], rr.load(path)
        x.tofile(tmp_path / "x")
        model.save(tmp_path / "m.rrnn")
        y = model.stream().process(x)
        np.testing.assert_allclose(
            y, np.load(path.with_name("expected.npz"))["y"][1], rtol=0, atol=1e-5
        )
        for language in ("c", "c++"):
            run(blocks, language, "m.rrnn", "x", "y", cwd=tmp_path)
            assert (tmp_path / "y").read_bytes() == y.tobytes()
