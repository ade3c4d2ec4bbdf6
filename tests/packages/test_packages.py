"""Each way to install the library works outside the checkout. They follow `make wheel`."""

import shutil
import subprocess
import sys

from manual import README, commands_of, in_shell
from repository import ROOT, run

PLUGIN = "libraggedrnn_onnxruntime.so"


def install(folder, url, *others, extras="lac"):
    """Makes a new environment, and returns its Python."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        folder / "bin/python",
        "install",
        "--no-compile",
    ]
    run(*pip, f"raggedrnn[{extras}] @ {url}", *others, cwd=folder)
    assert_installed(folder)
    return folder / "bin/python"


def assert_installed(folder):
    tagged = run(folder / "bin/raggedrnn", "tag", input="我来到北京清华大学\n", cwd=folder)
    assert tagged == "我/r 来到/v 北京清华大学/ORG\n"
    (package,) = folder.glob("lib/*/site-packages/raggedrnn")
    assert {"py.typed", "_core.pyi", PLUGIN} <= {file.name for file in package.iterdir()}


def built(pattern):
    (path,) = ROOT.glob(f"dist/{pattern}")
    return path.as_uri()


def repository(folder):
    """HEAD as a first commit. From a shallow checkout, pip's partial clone takes many minutes."""
    run("git", "archive", "--output", archive := folder.with_suffix(".zip"), "HEAD", cwd=ROOT)
    shutil.unpack_archive(archive, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    run(*git, "init", "--quiet")
    run(*git, "add", "--force", ".")
    run(*git, "commit", "--quiet", "--no-gpg-sign", "--message", "All of it")
    return f"git+{folder.as_uri()}"


def test_the_sdist_by_the_readmes_commands(tmp_path):
    """The other tests run the two scripts of `make demo`, and are `make test`."""
    shutil.unpack_archive(*ROOT.glob("dist/*.tar.gz"), tmp_path)
    (source,) = tmp_path.iterdir()
    pip, *makes = commands_of(README, "pip")[0].splitlines()
    run(sys.executable, "-m", "venv", tmp_path)
    in_shell(f"source ../bin/activate && {pip}", source, PIP_COMPILE="0")
    assert_installed(tmp_path)
    plan = in_shell("\n".join(makes), source, MAKEFLAGS="--dry-run")
    assert all(each in plan for each in ("detect_speech.py", "tag_text.py", "ctest", "pytest"))


def test_the_wheel(tmp_path):
    python = install(tmp_path, built("*manylinux*.whl"), extras="lac,onnx")
    assert "guitar" in run(python, ROOT / "tests/packages/smoke.py", cwd=tmp_path)


def test_the_repository_and_its_plugin_on_the_newest_and_the_oldest_onnx_runtime(tmp_path):
    url = repository(tmp_path / "source")
    python = install(tmp_path, url, "pytest", "hypothesis", extras="lac,onnx")
    plugin = run(python, "-c", "import raggedrnn; print(raggedrnn.onnx.library_path())")
    assert plugin.startswith(str(tmp_path))
    tests = [python, "-m", "pytest", "-q", *ROOT.glob("tests/python/onnx/test_onnx_*.py")]
    subprocess.run(tests, check=True, cwd=tmp_path)
    oldest = "onnxruntime==1.20.*; python_version < '3.14'"  # Later Pythons have only later ones.
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", oldest)
    subprocess.run(tests, check=True, cwd=tmp_path)
