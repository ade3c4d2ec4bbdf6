"""What the tagger knows of text without its model: twins, accents, whitespace and clusters."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

# The model was trained on text in which each of these had been replaced by its ASCII twin.
_TWINS = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | {
    mark: twin
    for marks, twin in [
        ("\N{IDEOGRAPHIC SPACE}", " "),
        ("、", ","),
        ("。…", "."),
        ("—", "-"),
        ("“”‘’「」『』", '"'),  # noqa: RUF001
        *zip("【】〔〕〈〉", "[]()<>", strict=True),  # noqa: RUF001
    ]
    for mark in marks
}

# \X alone would count a run of flags again from its start for each flag.
_CLUSTER = regex.compile(r"\p{Regional_Indicator}{2}(?=\p{Regional_Indicator})|\X")
_WHITESPACE = regex.compile(r"[\s\x1c-\x1f]+")  # As str.isspace has it.


def normalized(vocabulary: dict[str, int]) -> dict[str, int]:
    """The vocabulary in which each character has its twin's row."""
    unknown = vocabulary["OOV"]
    return vocabulary | {mark: vocabulary.get(twin, unknown) for mark, twin in _TWINS.items()}


def is_normalized(vocabulary: dict[str, int]) -> bool:
    unknown = vocabulary["OOV"]
    return all(
        vocabulary.get(mark) == vocabulary.get(twin, unknown) for mark, twin in _TWINS.items()
    )


def cluster_starts(text: str, offsets: list[int]) -> NDArray[np.bool_]:
    """For each place in these sentences, and their end: whether a grapheme cluster starts there."""
    starts = np.ones(len(text) + 1, np.bool_)
    for begin, end in pairwise(offsets):
        clusters = _CLUSTER.findall(text[begin:end])
        if len(clusters) < end - begin:
            starts[begin + 1 : end] = False
            starts[begin + np.cumsum(list(map(len, clusters)))] = True
    return starts


def whitespace(text: str, starts: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For each character: whether its cluster starts with whitespace."""
    is_space = np.zeros(len(text), np.bool_)
    for match in _WHITESPACE.finditer(text):
        is_space[match.start() : match.end()] = True
    return is_space[np.maximum.accumulate(np.arange(len(text)) * starts[:-1])]


def composed(sentence: str) -> str:
    """With each accent joined to its letter, which is how the models' vocabularies have them."""
    return unicodedata.normalize("NFC", sentence)


def places_in_composed(sentence: str) -> list[int]:
    """For each character of a sentence, the one of its composed form that it has become part of."""
    if composed(sentence) == sentence:
        return list(range(len(sentence)))
    places: list[int] = []
    start = 0
    for cluster in _CLUSTER.findall(sentence):
        length = len(composed(cluster))
        places += (start + min(i, length - 1) for i in range(len(cluster)))
        start += length
    return places


def with_own_characters(
    sentence: str, words: Iterable[tuple[Any, ...]]
) -> Iterator[tuple[Any, ...]]:
    """From the words of its composed form, each a text and more, to those of the sentence."""
    places, begin, end_in_composed = places_in_composed(sentence), 0, 0
    for text, *rest in words:
        end_in_composed += len(text)
        if (end := bisect_left(places, end_in_composed)) > begin:
            yield sentence[begin:end], *rest
        begin = end
