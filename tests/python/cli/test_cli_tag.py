"""``raggedrnn tag`` as its users meet it: through files, pipes and terminals."""

import contextlib
import json
import os
import pty
import select
import signal
import subprocess
import sys
import time
import unicodedata
from importlib.metadata import version
from itertools import repeat
from subprocess import PIPE

import numpy as np
import pytest

from commands import read_to_end
from lac_model import reference_tags, reference_words, write_model
from raggedrnn import Gru
from raggedrnn._cli import main
from raggedrnn._cli._lines import line_batches
from raggedrnn._cli.tag import MAX_LINE_LENGTH
from raggedrnn._lac import files
from raggedrnn.lac import Tagger

COMMAND = [sys.executable, "-m", "raggedrnn", "tag"]
SENTENCE = "我来到北京清华大学\n"
TAGGED = "我/r 来到/v 北京清华大学/ORG\n"
TEXT = SENTENCE + "\n" + SENTENCE
AWKWARD = ' 我用 New York\t的 a/b 和\u2028[red]"\\\x1b[0m\x85\x0c\x00\x9b\u3000😀/ '


@pytest.fixture
def tag(tmp_path, capfd):
    """Runs the command on a file, in this process. Returns its status, output and errors."""

    def run(data, *options):
        path = tmp_path / "input.txt"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return main(["tag", str(path), *options]), *capfd.readouterr()

    return run


def heed_ctrl_c():
    """Tests that a shell runs in the background inherit an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextlib.contextmanager
def running(*options, **streams):
    streams = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE} | streams
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [*COMMAND, *options], bufsize=0, env=environment, **streams, preexec_fn=heed_ctrl_c
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def ask(process):
    process.stdin.write(SENTENCE.encode())
    assert select.select([process.stdout], [], [], 60)[0], "no answer while the input is open"
    return process.stdout.readline().decode()


def test_real_sentences(test_data, isa):
    path = test_data / "lac/sentences.txt"
    output = subprocess.check_output(
        [*COMMAND, path, "--no-normalize"], env=os.environ | {"RAGGEDRNN_ISA": isa}
    )
    words = [[p.rsplit("/", 1) for p in line.split()] for line in output.decode().splitlines()]
    sentences = path.read_text("utf-8").splitlines()
    tags = map(str.split, (test_data / "lac/tags.txt").read_text("utf-8").splitlines())

    def by_character(lines):
        return [(c, i == 0, t) for line in lines for text, t in line for i, c in enumerate(text)]

    expected = by_character(map(reference_words, sentences, tags))
    assert len(words) == len(sentences)
    assert np.mean([a == b for a, b in zip(by_character(words), expected, strict=True)]) >= 0.9999


def test_precision_reaches_the_model(tag, precision, monkeypatch):
    built = []
    monkeypatch.setattr(files, "Gru", lambda *a, **k: built.append(Gru(*a, **k)) or built[0])
    assert tag(SENTENCE, "--precision", precision) == (0, TAGGED, "")
    assert built[0].precision == precision


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        (TEXT.encode(), "utf-8"),
        (TEXT.encode("utf-8-sig"), "utf-8"),
        (TEXT.replace("\n", "\r\n").encode(), "utf-8"),
        (TEXT.replace("\n", "\r").encode(), "utf-8"),
        (TEXT.rstrip().encode(), "utf-8"),
        (TEXT.encode("gbk"), "gbk"),
        (TEXT.replace("\n", "\r\n").encode("utf-16"), "utf-16"),
        (("\ufeff" + TEXT).encode("utf-16-be"), "utf-16-be"),
    ],
    ids=["clean", "BOM", "CRLF", "CR", "no final newline", "GBK", "UTF-16", "UTF-16-BE with BOM"],
)
def test_files_as_people_save_them(tag, data, encoding):
    assert tag(data, "--encoding", encoding) == (0, TAGGED + "\n" + TAGGED, "")
    single_bytes = (bytes([byte]) for byte in data)
    batches = line_batches(single_bytes, name="input", encoding=encoding, max_length=9)
    assert [line for batch in batches for line in batch] == TEXT.splitlines()


@pytest.mark.parametrize(("text", "output"), [("", ""), ("\ufeff", ""), ("\n \n\n", "\n\n\n")])
def test_input_without_words(tag, text, output):
    assert tag(text) == (0, output, "")


def test_a_file_of_several_chunks(tag):
    assert tag(TEXT * 1500, "--threads", "2") == (0, (TAGGED + "\n" + TAGGED) * 1500, "")


def test_punctuation_is_normalized_unless_the_flag_says_not(tag):
    assert tag("你好，世界。") == (0, "你好/n ，/w 世界/n 。/w\n", "")
    assert tag("你好，世界。", "--no-normalize") == (0, "你好，世界。/nz\n", "")


@pytest.mark.parametrize("from_stdin", [False, True])
def test_appending_to_the_input_is_refused(tmp_path, from_stdin):
    (path := tmp_path / "a.txt").write_text(TEXT, "utf-8")
    with path.open("ab") as output, path.open("rb") as source:
        arguments = [] if from_stdin else [path]
        with running(*arguments, stdin=source, stdout=output) as process:
            assert process.wait(20) == 1
            assert b"the input is also the output" in process.stderr.read()
    assert path.read_text("utf-8") == TEXT


def test_ctrl_c_during_start_up_is_quiet():
    program = """if True:
        import runpy, signal, sys
        sys.addaudithook(lambda e, a: e == "import" and a[0] == "numpy" and signal.raise_signal(2))
        runpy.run_module("raggedrnn", run_name="__main__")
    """
    command = [sys.executable, "-c", program, "info"]
    result = subprocess.run(command, capture_output=True, preexec_fn=heed_ctrl_c)
    assert (result.returncode, result.stderr) == (130, b"")


def test_json_lines(tag):
    _, output, _ = tag("我来到北京清华大学\n\n", "--json")
    assert output == (
        '{"words": [{"text": "我", "tag": "r"}, {"text": "来到", "tag": "v"}, '
        '{"text": "北京清华大学", "tag": "ORG"}]}\n{"words": []}\n'
    )


def test_json_keeps_every_character_on_one_line(tag):
    (line,) = tag(AWKWARD, "--json")[1].splitlines()
    assert "".join(word["text"] for word in json.loads(line)["words"]) == AWKWARD
    assert not set(line) & set("\x00\x1b\x9b")


def test_pairs_keep_every_visible_character_and_can_be_split(tag):
    (line,) = tag(AWKWARD)[1].splitlines()
    texts, tags = zip(*(pair.rsplit("/", 1) for pair in line.split(" ")), strict=True)
    assert "".join(texts) == '我用NewYork的a/b和[red]"\\[0m😀/'
    assert all(texts)
    assert all(map(str.isalpha, tags))


def test_another_model(tag, tmp_path):
    sentence = "山水a火山山水"
    words = reference_words(sentence, reference_tags(sentence))
    _, output, _ = tag(sentence, "--model", str(write_model(tmp_path / "model")))
    assert output.split() == ["/".join(word) for word in words]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (b"a\r\nb\r\n" + TEXT.encode("gbk"), [], "input.txt, line 3: not valid utf-8"),
        (b"\n" * 70_000 + b"\xff", [], "line 70001: not valid utf-8"),
        (TEXT.encode("utf-16"), [], "name the input's encoding with --encoding"),
        (TEXT.encode()[:-2], [], "line 3: not valid utf-8"),
        (TEXT.encode("utf-16-le"), ["--encoding", "utf-16"], "line 1: not valid utf-16"),
        (b"\n" + b"a" * (MAX_LINE_LENGTH + 1) + b"\n", [], "line 2: longer than the limit"),
        (b"", ["--model", "no-such-folder"], "no-such-folder/model_baseline/word_emb is missing"),
        (b"", ["--threads", "-1"], "threads"),
        (b"", ["--threads", str(2**70)], "threads"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failure_is_one_line(tag, data, options, message):
    status, _, errors = tag(data, *options)
    (line,) = errors.splitlines()
    assert status == 1
    assert message in line


def test_a_missing_file_with_an_awkward_name(capfd):
    assert main(["tag", "新\n\x1b.txt"]) == 1
    assert capfd.readouterr() == ("", "raggedrnn: 新\\n\\x1b.txt: No such file or directory\n")


def test_without_jieba(tag, monkeypatch):
    monkeypatch.setitem(sys.modules, "jieba", None)
    status, _, errors = tag(TEXT)
    assert status == 1
    assert 'pip install "raggedrnn[lac]"' in errors


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ([], "required: COMMAND"),
        (["tag", "--encoding", "hex"], "unknown text encoding 'hex'"),
        (["tag", "--threads", "many"], "--threads"),
        (["tag", "--js"], "unrecognized arguments"),
    ],
)
def test_bad_usage(capfd, argv, message):
    with pytest.raises(SystemExit, match="2"):
        main(argv)
    (line,) = capfd.readouterr().err.splitlines()
    assert message in line


def test_version(capfd):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capfd.readouterr().out == f"raggedrnn {version('raggedrnn')}\n"


def test_an_endless_line_is_refused():
    with pytest.raises(ValueError, match="line 1: longer than the limit of 1,000 characters"):
        next(line_batches(repeat(b"abc"), name="input", encoding="utf-8", max_length=1000))


def test_standard_input_and_utf8_output_in_any_locale():
    environment = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output([*COMMAND, "-"], input=SENTENCE.encode(), env=environment)
    assert output.decode() == TAGGED


def test_each_line_is_answered_at_once_until_ctrl_c():
    with running() as process:
        assert [ask(process), ask(process)] == [TAGGED, TAGGED]
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, b"")


def test_a_closed_pipe_ends_it_quietly():
    with running() as process:
        assert ask(process) == TAGGED
        process.stdout.close()
        process.stdin.write(SENTENCE.encode())
        assert (process.wait(60), process.stderr.read()) == (141, b"")


@pytest.mark.parametrize("on_terminal", [True, False])
def test_the_progress_bar_needs_a_terminal(on_terminal):
    screen, errors = pty.openpty() if on_terminal else os.pipe()
    with running(stderr=errors) as process:
        assert ask(process) == TAGGED
        time.sleep(0.6)  # The bar appears after half a second.
        assert [ask(process), ask(process)] == [TAGGED, TAGGED]
    os.close(errors)
    shown = read_to_end(screen)
    assert (b"Tagging" in shown) if on_terminal else (shown == b"")


ACCENTED = "我在café喝咖啡\n他叫José，住在São Paulo\npīn yīn是拼音\n한국어和がぎ很难\n"


@pytest.mark.parametrize("options", [[], ["--mode", "seg"], ["--mode", "rank"]])
def test_decomposed_accents_give_the_same_words_in_their_own_characters(tag, request, options):
    if options:
        request.getfixturevalue("test_data")  # Baidu's models are a download.
        tag("", *options)  # A download would print its progress bar among the errors.
    status, output, errors = tag(ACCENTED, *options)
    assert (status, errors) == (0, "")
    assert tag(unicodedata.normalize("NFD", ACCENTED), *options)[1] == unicodedata.normalize(
        "NFD", output
    )


def test_an_accent_gets_a_tag_that_goes_on_with_its_letters_word():
    composed, decomposed = Tagger().tags(["和が很难", unicodedata.normalize("NFD", "和が很难")])
    assert decomposed == [*composed[:2], composed[1].replace("-B", "-I"), *composed[2:]]
