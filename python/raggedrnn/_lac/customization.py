"""A user's dictionary for `LAC`, in Baidu's syntax."""

import re
import threading
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from raggedrnn import _core
from raggedrnn._lac.network import Batch

Entry = list[tuple[str, str]]  # The words of a phrase, each with its tag or "".

# A word, and then a count or a tag as jieba or a spreadsheet would have them.
_OTHER_SYNTAX = re.compile(r"[^/]*[^\x00-\x7f][\s,，\N{FULLWIDTH SOLIDUS}]+[ -.0-~\t]+")


def line_of_another_syntax(lines: Iterable[str]) -> str | None:
    """One such, if a third of them are. It is valid, but names a phrase that no text will have."""
    phrases = [line.strip() for line in lines if line.strip()]
    others = list(filter(_OTHER_SYNTAX.fullmatch, phrases))
    return others[0] if others and 3 * len(others) >= len(phrases) else None


def parse(line: str, sep: str | None) -> Entry:
    """A line is words, each perhaps with "/" and a tag. Empty for one that does nothing."""
    words = [word.rpartition("/") for word in line.strip().split(sep)]
    entry = [(text, tag) if text else (slash + tag, "") for text, slash, tag in words]
    return entry if entry and (entry[0][1] or sum(len(text) for text, _ in entry) > 1) else []


class Customization:
    """Phrases may be added while other threads apply it."""

    def __init__(self, model_labels: Sequence[str], entries: Iterable[Entry] = ()) -> None:
        self.entries: list[Entry] = []
        self.labels = list(model_labels)  # It only grows.
        self._numbers = {"": -1}
        self._native = _core.Customization()
        self._adding = threading.Lock()
        self.add(entries)

    def add(self, entries: Iterable[Entry]) -> None:
        entries = list(filter(None, entries))
        with self._adding:
            phrases = Batch.of(["".join([text for text, _ in entry]) for entry in entries])
            self._native.add(phrases.native, list(map(self._pieces, entries)))
            self.entries += entries

    def apply(self, batch: Batch, labels: NDArray[np.int32], begins: NDArray[np.bool_]) -> None:
        if self.entries:
            self._native.apply(batch.native, labels, begins)

    def _pieces(self, entry: Entry) -> list[tuple[int, int]]:
        pieces, end = [], 0
        for text, tag in entry:
            if tag not in self._numbers:
                self._numbers[tag] = len(self.labels)
                self.labels.append(tag)
            end += len(text)
            pieces.append((end, self._numbers[tag]))
        return pieces
