"""C and C++ programs build against the installed library, outside the checkout."""

import ctypes
import importlib.metadata
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
import soundfile

import raggedrnn as rr
from framed_models import small_enhancer
from manual import commands_of, in_shell, one_liners, write_files
from raggedrnn._cli import main
from repository import FIXTURES, ROOT, examples_of, run
from stacks import assert_same_bits
from streaming_models import StreamingModel
from trained_models import GUITAR_FILES
from web_models import noisy_recording

FIXTURE = FIXTURES / "model-v1.rrnn"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """By the manual's command, as on a machine without Python."""
    folder, settings = tmp_path_factory.mktemp("prefix"), tmp_path_factory.getbasetemp() / "t.cmake"
    settings.write_text("set(CMAKE_DISABLE_FIND_PACKAGE_Python ON)\n")
    (command,) = commands_of("docs/cpp.md", "cmake")
    shutil.rmtree(ROOT / "build/library", ignore_errors=True)
    variables = {"CMAKE_INSTALL_PREFIX": folder, "CMAKE_TOOLCHAIN_FILE": settings}
    in_shell(command, ROOT, CMAKE_GENERATOR="Ninja", **variables)
    shutil.rmtree(ROOT / "build/library")
    assert list(folder.glob("lib*/libraggedrnn_onnxruntime.so"))
    return folder


def built_project(prefix, project):
    run("cmake", "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", project / "build")
    return project / "build"


def built_by_cmake(prefix, name, folder):
    return built_project(prefix, shutil.copytree(ROOT / "examples" / name, folder / name))


def built_by_pkg_config(prefix, program, *command, packages=("raggedrnn",)):
    (folder,) = prefix.glob("lib*/pkgconfig")
    environment = os.environ | {"PKG_CONFIG_PATH": str(folder)}
    flags = run("pkg-config", "--cflags", "--libs", *packages, env=environment).split()
    run(*command, *flags, f"-Wl,-rpath,{folder.parent}", "-o", program)
    return program


def test_the_cpp_example(prefix, tmp_path):
    rows = run(built_by_cmake(prefix, "cpp", tmp_path) / "ragged_batch").splitlines()[1:]
    assert rows == ["4 5", "4 2", "1 1", "4 6", "2 4", "9 8"]


def test_the_manuals_c_and_cpp_examples(prefix, tmp_path):
    in_shell("\n".join(one_liners("raggedrnn convert")), write_files(tmp_path))
    (c_amp, c_program), (cpp_amp, cpp_program) = (
        examples_of(ROOT / "docs/audio.md", language) for language in ("c", "cpp")
    )
    (norm,) = examples_of(ROOT / "docs/operators.md", "cpp")
    open_program = """
        raggedrnn_stream* calls;
        raggedrnn_model_load_file("gtcrn.rrnn", &model);
        raggedrnn_stream_create(model, 1, &stream);
        raggedrnn_stream_create(model, 1000, &calls);
        float *two_frames = in, *two_results = out;"""
    bodies = {
        "amp.c": c_amp,
        "program.c": c_amp + "out[0] = 0;" + open_program + c_program,
        "amp.cpp": cpp_amp,
        "program.cpp": cpp_program,
        "norm.cpp": "float *data = out, *gamma = in; out[1] = 1;" + norm,
    }
    for name, body in bodies.items():
        (project := tmp_path / name).mkdir()
        headers = "#include <raggedrnn/raggedrnn.h>\n" if name.endswith(".cpp") else ""
        includes = "".join(re.findall(r"#include.*\n", body))
        (project / name).write_text(f"""{headers}{includes}
            #include <raggedrnn/c_api.h>
            static float in[8192], out[8192];
            int main(void) {{
              const int samples = 64;
              for (int i = 0; i < 8192; ++i) in[i] = i % 7 + 1;
              {re.sub("#include.*", "", body)}
              float sum = 0;
              for (int i = 0; i < 8192; ++i) sum += out[i] * out[i];
              return !(sum > 0) || *raggedrnn_last_error();
            }}""")
        (project / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.24)\nproject(app)\nadd_executable(app {name})\n"
            + examples_of(ROOT / "docs/cpp.md", "cmake")[0]
        )
        run(built_project(prefix, project) / "app", cwd=tmp_path)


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
    model = StreamingModel(test_data, "GTCRN, simplified")
    program = model.compile(framing=rr.Stft(512, 256, "sqrt_hann"), sample_rate=16000)
    assert_played_as_by_the_command(players, program, noisy_recording(test_data), tmp_path)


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
    assert rr.__version__ == importlib.metadata.version("raggedrnn")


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
