"""Each way to install the library works outside the checkout. These tests build, and need PyPI."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def run(*command, **options):
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, encoding="utf-8", **options
    ).stdout


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The sdist, and a wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    return folder


@pytest.mark.parametrize("source", ["*.whl", "*.tar.gz", "git"])
def test_a_new_environment_can_tag(source, dist, tmp_path):
    url = f"git+{ROOT.as_uri()}" if source == "git" else next(dist.glob(source)).as_uri()
    run(sys.executable, "-m", "venv", tmp_path)
    run(tmp_path / "bin/pip", "install", f"raggedrnn[lac] @ {url}", cwd=tmp_path)
    tagged = run(tmp_path / "bin/raggedrnn", "tag", input="我来到北京清华大学\n", cwd=tmp_path)
    assert tagged == "我/r 来到/v 北京清华大学/ORG\n"
    (package,) = tmp_path.glob("lib/*/site-packages/raggedrnn")
    assert {"py.typed", "_core.pyi"} <= {file.name for file in package.iterdir()}


def test_a_cmake_project_finds_the_installed_library(tmp_path):
    library, prefix, example = (tmp_path / name for name in ("library", "prefix", "example"))
    run("cmake", "-GNinja", "-S", ROOT, "-B", library, "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON")
    run("cmake", "--build", library)
    run("cmake", "--install", library, "--prefix", prefix)
    run("cmake", "-S", ROOT / "examples/cpp", "-B", example, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", example)
    rows = run(example / "ragged_batch").splitlines()[1:]
    assert rows == ["4 5", "4 2", "1 1", "4 6", "2 4", "9 8"]
