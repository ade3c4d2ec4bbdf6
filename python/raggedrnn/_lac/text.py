"""What the tagger knows of text without its model: twin characters, whitespace and clusters."""

from itertools import pairwise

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
