"""The interface of Baidu's LAC package."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from raggedrnn import _core, _options, _pickling
from raggedrnn._lac import customization, download
from raggedrnn._lac.files import BaiduFolder, read_lines
from raggedrnn._lac.network import Batch, Network, batches, by_sentence, word_texts
from raggedrnn._warnings import warn

MODES = ("seg", "lac", "rank")


class LAC:
    """Baidu's `LAC.LAC`, with its models and results. Safe to share between threads.

    Args:
        model_path: A model's folder, or the package's source archive. By default that archive is
            downloaded once, from the package index that pip uses.
        mode: "seg" for words, "lac" for their tags too, and "rank" for their importance too.
        use_cuda: Only False.
        precision: As for `Rnn`.
        isa: One of `raggedrnn.isas()`. By default RAGGEDRNN_ISA, or else the best.
        threads: The most that a call may use. By default RAGGEDRNN_THREADS, or else all CPUs.
    """

    __module__ = "raggedrnn.lac"

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        mode: str = "lac",
        use_cuda: bool = False,
        *,
        precision: str = "f32",
        isa: str | None = None,
        threads: int | None = None,
    ) -> None:
        _options.one_of("mode", mode, MODES)
        _options.precision(precision)
        _options.thread_count(threads)
        if use_cuda:
            raise ValueError("use_cuda: raggedrnn runs on CPUs only, so leave it out")
        root = _folder_of(model_path, mode)
        # As in Baidu's package, the rank model takes the tags of the lac model beside it.
        folder = BaiduFolder(root.absolute().parent / "lac_model" if mode == "rank" else root)
        parts = folder.network(precision, isa, folder.depth())
        ids, twins = parts["vocabulary"], folder.twins()
        rows = {
            text: ids.get(twin, ids["OOV"])
            for text, twin in twins.items()
            if len(text) == 1 or text in ids
        }
        parts |= {"vocabulary": ids | rows, "mode": mode, "threads": threads, "entries": []}
        parts["phrases"] = None if mode == "seg" else folder.phrases()
        sizes = len(parts["embedding"]), len(parts["tags"])
        parts["ranker"] = (
            BaiduFolder(root).ranker(*sizes, precision, isa) if mode == "rank" else None
        )
        self.__setstate__(_pickling.pack(**parts))

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.pack(**self._parts | {"entries": list(self._custom.entries)})

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._parts = parts = _pickling.unpack(state)
        self._network = Network(parts)
        self._tokenizer = None
        if parts["phrases"]:
            (phrases, total), words = parts["phrases"], parts["vocabulary"]
            rows = np.fromiter(words.values(), np.int32)
            self._tokenizer = _core.Tokenizer(
                Batch.of(phrases).native, total, Batch.of(list(words)).native, rows
            )
        self._labels = [name[:-2] for name in parts["tags"]]
        self._begins = np.array([name.endswith(("B", "S")) for name in parts["tags"]])
        self._custom = customization.Customization(self._labels, parts["entries"])

    def run(self, texts: str | Iterable[str]) -> list[Any]:
        """The result for one text, or a list of those for a list.

        By mode, a result is `words`, `[words, tags]` or `[words, tags, ranks]`.
        """
        if isinstance(texts, str):
            return self.run([texts])[0]  # type: ignore[no-any-return]
        if isinstance(texts, bytes) or not isinstance(texts, Iterable):
            raise TypeError(f"texts: expected a str or a list of them, got {type(texts).__name__}")
        return [result for batch in batches(texts, "texts") for result in self._results(batch)]

    def add_word(self, word: str | bytes, sep: str | bytes | None = None) -> None:
        """Adds one line of a dictionary, such as "春天/SEASON" or "花/n 开/v"."""
        separator = None if sep is None else _decoded("sep", sep)
        self._custom.add([customization.parse(_decoded("word", word), separator)])

    def load_customization(
        self, customization_file: str | os.PathLike[str], sep: str | bytes | None = None
    ) -> None:
        """Replaces the dictionary by a UTF-8 file. `sep`, or else whitespace, parts the words."""
        lines = read_lines(path := Path(customization_file))
        if any("\0" in line for line in lines):
            raise ValueError(
                f"{path}: expected UTF-8 text, got the NUL bytes of UTF-16; save it as UTF-8"
            )
        separator = None if sep is None else _decoded("sep", sep)
        if separator is None and (line := customization.line_of_another_syntax(lines)):
            warn(f"{path}: {line!r:.40} is read as one phrase; write a word with its tag as 春天/n")
        # Each of several files that were joined may start with a byte-order mark.
        entries = (customization.parse(line.removeprefix("\ufeff"), separator) for line in lines)
        self._custom = customization.Customization(self._labels, entries)

    def train(self, *_: object, **__: object) -> NoReturn:
        raise NotImplementedError(
            "raggedrnn only runs trained models: train with Baidu's package, and give the folder "
            "that it saves as model_path"
        )

    def _results(self, batch: Batch) -> list[Any]:
        rows = self._network.rows_of_characters(batch)
        if self._tokenizer:
            self._tokenizer.join(batch.native, rows)
        starts_token = rows >= 0
        tokens, tokens_before = rows[starts_token], np.concatenate([[0], np.cumsum(starts_token)])
        offsets, token_of = tokens_before[batch.offsets], tokens_before[1:] - 1
        tag_ids = self._network.tag_ids(tokens, offsets)

        # From here on there is a value for each character.
        labels, custom = tag_ids[token_of], self._custom
        begins = np.append(self._begins[labels] & starts_token, True)
        custom.apply(batch, labels, begins)
        begins[batch.offsets] = True
        bounds = np.flatnonzero(begins)
        words = by_sentence(batch, bounds, word_texts(batch, bounds))
        if self._parts["mode"] == "seg":
            return words
        columns = [list(map(custom.labels.__getitem__, labels[bounds[1:] - 1].tolist()))]
        if self._parts["ranker"]:
            ranks = self._ranks(tokens, tag_ids, offsets)[token_of]
            columns.append(np.maximum.reduceat(ranks, bounds[:-1]).tolist())
        others = (by_sentence(batch, bounds, column) for column in columns)
        return list(map(list, zip(words, *others, strict=True)))

    def _ranks(
        self, tokens: NDArray[np.int32], tag_ids: NDArray[np.int32], offsets: NDArray[np.int64]
    ) -> Any:
        ranker = self._parts["ranker"]
        of_words, of_tags = ranker["embeddings"]
        x = np.hstack([of_words.take(tokens, axis=0), of_tags.take(tag_ids, axis=0)])
        return ranker["rnn"](x, offsets=offsets, threads=self._network.threads or None)[0].argmax(1)


def _decoded(name: str, text: object) -> str:
    """Baidu's package takes bytes in UTF-8, or else in GBK."""
    if isinstance(text, str):
        return text
    if not isinstance(text, bytes | bytearray):
        raise TypeError(f"{name}: expected str or bytes, got {type(text).__name__}")
    for encoding in ("utf-8", "gbk"):
        with suppress(UnicodeDecodeError):
            return text.decode(encoding)
    raise ValueError(f"{name}: expected UTF-8 or GBK, got {text!r:.60}")


def _folder_of(model_path: str | os.PathLike[str] | None, mode: str) -> Path:
    if not model_path:
        return download.models_folder() / f"{mode}_model"
    path = Path(model_path)
    if path.is_file():
        return download.models_folder(path) / f"{mode}_model"
    if not path.is_dir():
        raise FileNotFoundError(f"model_path: {path} does not exist")
    return path / f"{mode}_model" if (path / f"{mode}_model").is_dir() else path
