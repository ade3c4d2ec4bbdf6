"""Split Chinese text into words and tag them, with Baidu's LAC model.

Each line of the input gives one line of UTF-8 output: word/tag pairs separated by spaces.
"""

import argparse
import json
import os
import re
import stat
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO

from raggedrnn._cli import _models
from raggedrnn._cli._lines import line_batches
from raggedrnn._lac.files import read_lines
from raggedrnn._lac.text import composed, with_own_characters
from raggedrnn.lac import LAC, Tagger

# A line is tagged whole, in 2.5 KB a character.
MAX_LINE_LENGTH = 500_000

Words = Iterable[tuple[Any, ...]]  # Each has its text, and perhaps its tag and its rank.

_CHUNK_BYTES = 1 << 16
_STDIN, _STDOUT, _STDERR = 0, 1, 2

# Anything but whitespace and control characters, which would break a pair, a line or a terminal.
_VISIBLE_RUN = re.compile(r"[^\s\x00-\x1f\x7f-\x9f]+")
# The control characters and line separators that json.dumps leaves unescaped.
_UNSAFE_IN_JSON = re.compile(r"[\x7f-\x9f\u2028\u2029]")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        default="-",
        metavar="FILE",
        help=f"a sentence or paragraph on each line, of up to {MAX_LINE_LENGTH:,} characters "
        "(default, or -: standard input)",
    )
    parser.add_argument(
        "--json", action="store_true", help="write JSON Lines, which keep whitespace too"
    )
    parser.add_argument(
        "--encoding",
        type=_text_encoding,
        default="utf-8",
        metavar="NAME",
        help="the input's encoding, such as gb18030 or utf-16 (default: utf-8)",
    )
    parser.add_argument(
        "--mode",
        choices=["seg", "lac", "rank"],
        help="use Baidu's own model for words, word/tag or word/tag/rank; it is downloaded once",
    )
    parser.add_argument(
        "--dictionary",
        metavar="FILE",
        help="your own words, in UTF-8 and Baidu's syntax; implies --mode lac",
    )
    parser.add_argument(
        "--model",
        metavar="DIR",
        help="a folder with word.dic, tag.dic and model_baseline/ (default: the jieba package's), "
        "or with --mode one of Baidu's folders or its archive",
    )
    parser.add_argument(
        "--no-normalize",
        dest="normalize",
        action="store_false",
        help="look characters up as they are, and not as their ASCII twins",
    )
    _models.add_precision(parser)
    parser.set_defaults(precision="f32")
    _models.add_threads(parser)


def run(arguments: argparse.Namespace) -> None:
    from_stdin = arguments.file == "-"
    format_line = _as_json if arguments.json else _as_pairs
    with (
        # Not sys.stdout: its encoding follows the locale, and Python flushes it again on exit,
        # with a complaint if the pipe has closed.
        open(_STDOUT, "w", encoding="utf-8", newline="\n", closefd=False) as output,
        open(_STDIN if from_stdin else arguments.file, "rb", closefd=not from_stdin) as source,
        closing(_read(source)) as chunks,
    ):
        name = "standard input" if from_stdin else arguments.file
        status = os.fstat(source.fileno())
        if stat.S_ISREG(status.st_mode) and os.path.samestat(status, os.fstat(_STDOUT)):
            raise ValueError(f"{name}: the input is also the output; write to another file")
        words_of = _tagger(arguments)
        for lines in line_batches(
            chunks, name=name, encoding=arguments.encoding, max_length=MAX_LINE_LENGTH
        ):
            output.writelines(format_line(words) + "\n" for words in words_of(lines))
            output.flush()


def _tagger(arguments: argparse.Namespace) -> Callable[[list[str]], Iterable[Words]]:
    options = {"precision": arguments.precision, "threads": arguments.threads}
    is_archive = arguments.model is not None and Path(arguments.model).is_file()
    if not (arguments.mode or is_archive) and arguments.dictionary is None:
        return Tagger(model=arguments.model, normalize=arguments.normalize, **options).words
    if not arguments.normalize:
        raise ValueError("--no-normalize: expected only without --mode and --dictionary")
    lac = LAC(arguments.model, arguments.mode or "lac", **options)
    if arguments.dictionary is not None:
        lac.load_customization(arguments.dictionary)
        for entry in read_lines(Path(arguments.dictionary)):
            if composed(entry) != entry:
                lac.add_word(composed(entry))

    def words_of(lines: list[str]) -> Iterator[Words]:
        """LAC itself does as Baidu's does, and would cut an accent from its letter."""
        for line, result in zip(lines, lac.run(list(map(composed, lines))), strict=True):
            words = zip(*([result] if arguments.mode == "seg" else result), strict=True)
            yield words if composed(line) == line else with_own_characters(line, words)

    return words_of


def _read(source: BinaryIO) -> Generator[bytes, None, None]:
    """Yields whatever has arrived: a large batch from a file, a single line from a keyboard."""
    chunks = iter(lambda: os.read(source.fileno(), _CHUNK_BYTES), b"")
    # A bar would garble text that is being typed or printed on the terminal.
    if os.isatty(_STDERR) and not os.isatty(_STDOUT) and not source.isatty():
        from raggedrnn._cli._progress import with_progress  # rich is slow to import.

        size = os.fstat(source.fileno()).st_size if source.seekable() else None
        chunks = with_progress(chunks, "Tagging", size)
    yield from chunks


def _as_pairs(words: Words) -> str:
    endings = ((text, "".join([f"/{value}" for value in values])) for text, *values in words)
    return " ".join(
        [run + ending for text, ending in endings for run in _VISIBLE_RUN.findall(text)]
    )


def _as_json(words: Words) -> str:
    record = {"words": [dict(zip(("text", "tag", "rank"), word, strict=False)) for word in words]}
    line = json.dumps(record, ensure_ascii=False)
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def _text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"unknown text encoding {name!r}") from None
    return name
