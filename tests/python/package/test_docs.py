"""The manual is short, its examples run, and its links lead somewhere."""

import re
import sys

import numpy as np
import pytest

import raggedrnn
from lac_model import write_baidu_models
from manual import PAGES, README, commands_of, in_shell, one_liners, write_files
from onnx_sessions import HAS_PROVIDERS
from raggedrnn._lac import download
from repository import ROOT, examples_of, run
from streaming_models import silero_package

# What other tests run, by page, and by language or first word.
RUN_ELSEWHERE = {
    "tests/packages": {"README": "pip", "cpp": "cmake", "audio": "c cpp", "operators": "cpp"},
    "tests/peers": {"pytorch": "python", "onnx": "cpp"},
    "tests/web": {"web": "make npm html js"},
}


def pages_with(examples):
    pages = [page for page in PAGES if examples(page)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    models = write_baidu_models(tmp_path / "baidu")
    monkeypatch.setattr(download, "models_folder", lambda: models)
    monkeypatch.chdir(write_files(tmp_path))
    return tmp_path


def runnable(code):
    if "silero_vad" in code and not silero_package():
        pytest.skip("needs the package silero-vad")
    if "add_provider" in code and not HAS_PROVIDERS:
        pytest.skip("needs ONNX Runtime 1.24")
    return code


@pages_with(lambda page: page.stem != "pytorch" and examples_of(page))
def test_python_examples_run(folder, page):
    exec(runnable("\n".join(examples_of(page))), {})


@pages_with(lambda page: commands_of(page, "raggedrnn "))
def test_commands_run(folder, page):
    commands = runnable("".join(commands_of(page, "raggedrnn ")))
    in_shell(commands, folder)
    assert all((folder / name).stat().st_size for name in re.findall(r"-o (\S+)", commands))


@pages_with(lambda page: examples_of(page, "console"))
def test_transcripts_are_true(folder, page):
    for command, output in re.findall(r"(?m)^\$ (.*)\n([^$]*)", *examples_of(page, "console")):
        assert in_shell(command, folder) == output


@pytest.mark.parametrize("line", [each for each in one_liners() if "torch" not in each])
def test_each_line_of_the_readmes_table_runs_or_is_part_of_an_example(folder, line):
    if line.startswith("raggedrnn "):
        assert in_shell(line, folder)
    elif line.endswith(";"):
        in_c = examples_of(ROOT / "docs/audio.md", "c")
        assert line in "".join(in_c + examples_of(ROOT / "docs/web.md", "html"))
    else:
        exec(line, {"raggedrnn": raggedrnn, "w": np.ones((2, 9)), "u": np.ones((3, 9))})


def test_no_example_is_left_out():
    assert len(one_liners()) == README.read_text("utf-8").split("## ")[0].count("\n| [")
    for page in PAGES:
        known = {"text", "python", "console", "raggedrnn"}
        known.update(*(pages.get(page.stem, "").split() for pages in RUN_ELSEWHERE.values()))
        blocks = re.findall(r"(?ms)^```(\w*)\n(\S*).*?^```", page.read_text("utf-8"))
        assert {word if language == "sh" else language for language, word in blocks} <= known, page


def test_the_demo_finds_the_voice_and_tags_its_text():
    assert "李明/PER" in run(sys.executable, ROOT / "examples/tag_text.py")
    output = run(sys.executable, ROOT / "examples/detect_speech.py")
    runnable("silero_vad")
    speech = re.search(r"speech +(\S+)", output)[1]
    assert set(speech[5:14] + speech[-9:]) == {"▁"}
    assert set(speech[20:50]) <= {"▇", "█"}
    assert float(re.search(r"raggedrnn f32 .* (\S+)\n", output)[1]) < 1e-4


def test_pages_are_short():
    assert not [page for page in PAGES if page.read_text("utf-8").count("\n") > 150]


def test_links_lead_to_files_and_headings():
    def anchors_of(path):
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
        return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}

    links = [
        (page.parent / target if target else page, anchor)
        for page in PAGES
        for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8"))
    ]
    assert any(anchor for _, anchor in links)
    assert not [path for path, _ in links if not path.exists()]
    assert not [
        (path, anchor) for path, anchor in links if anchor and anchor not in anchors_of(path)
    ]
