"""Chinese word segmentation and tagging with Baidu's LAC models.

`LAC` stands in for Baidu's package, and `Tagger` runs jieba's copy of an older model.
The network embeds each character, runs two bidirectional GRU layers, scores every tag with a
linear layer, and finds the best path through those scores with Viterbi's algorithm.
"""

import os
import re
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from raggedrnn import _options, _pickling
from raggedrnn._lac import text as _text
from raggedrnn._lac.baidu import LAC
from raggedrnn._lac.files import ModelFolder, jieba_folder
from raggedrnn._lac.network import Batch, Network, batches, by_sentence, word_texts

__all__ = ["LAC", "Tagger", "Word"]

Item = TypeVar("Item")


class Word(NamedTuple):
    """A piece of a sentence, with its part of speech or kind of name, such as "v" or "ORG"."""

    text: str
    tag: str


class Tagger:
    """Splits Chinese sentences into words and tags them. Safe to call from many threads.

    Args:
        precision: The precision of the GRU, as for `Gru`.
        model: A folder with word.dic, tag.dic and model_baseline/. By default, the one in the
            jieba package, which ``pip install "raggedrnn[lac]"`` installs.
        isa: One of `raggedrnn.isas()`. By default RAGGEDRNN_ISA, or else the best.
        threads: The most threads that a call may use. By default RAGGEDRNN_THREADS, or else one
            for each available CPU.
        normalize: Looks full-width characters and Chinese punctuation up as their ASCII twins, as
            in the model's training, and a letter with its accents as one. The words keep the
            sentence's own characters.

    Raises:
        ModuleNotFoundError: There is neither `model` nor jieba.
        FileNotFoundError: The folder or one of its files is missing.
        ValueError: A file is damaged, or does not fit the others.
    """

    def __init__(
        self,
        precision: str = "f32",
        *,
        model: str | os.PathLike[str] | None = None,
        isa: str | None = None,
        threads: int | None = None,
        normalize: bool = True,
    ) -> None:
        folder = ModelFolder(jieba_folder() if model is None else Path(model))
        parts = folder.network(precision, isa)
        if _options.flag("normalize", normalize):
            parts["vocabulary"] = _text.normalized(parts["vocabulary"])
        self.__setstate__(_pickling.pack(**parts, threads=threads))

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.pack(**self._parts)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._parts = parts = _pickling.unpack(state)
        self._network = Network(parts)
        self._composes = _text.is_normalized(parts["vocabulary"])
        names = parts["tags"]
        self._tag_names = np.array(names, object)
        self._word_tags = np.array([name.partition("-")[0] for name in names], object)
        self._is_begin = np.array([name.upper().endswith(("-B", "-S")) for name in names])
        self._is_end = np.array([name.upper().endswith(("-E", "-S")) for name in names])
        self._is_outside = self._tag_names == "O"

    def tags(self, sentences: Iterable[str]) -> list[list[str]]:
        """Returns, for each sentence, one tag per character, such as "v-B", "v-I" or "O"."""
        return self._on_composed(sentences, self._tags_of, self._spread)

    def words(self, sentences: Iterable[str]) -> list[list[Word]]:
        """Returns the words of each sentence. Their texts, joined, are exactly that sentence."""
        if not self._is_begin.any() or any(name.startswith("I-") for name in self._tag_names):
            raise ValueError("tag.dic: expected tags such as n-B and n-I to find words; use tags()")
        return self._on_composed(
            sentences,
            self._words_of,
            lambda sentence, words: [Word(*w) for w in _text.with_own_characters(sentence, words)],
        )

    def _on_composed(
        self,
        sentences: Iterable[str],
        analyse: Callable[[Batch], list[list[Item]]],
        restore: Callable[[str, list[Item]], list[Item]],
    ) -> list[list[Item]]:
        """`restore` fits the result for a composed sentence to the sentence as it was given."""
        result: list[list[Item]] = []
        for batch in batches(sentences):
            if not self._composes or _text.composed(batch.text) == batch.text:
                result += analyse(batch)
                continue
            given = word_texts(batch, batch.offsets)
            result += map(restore, given, analyse(Batch.of(list(map(_text.composed, given)))))
        return result

    def _tags_of(self, batch: Batch) -> list[list[str]]:
        tags = self._tag_names[self._decode(batch)].tolist()
        return [tags[begin:end] for begin, end in pairwise(batch.offsets.tolist())]

    def _spread(self, sentence: str, tags: list[str]) -> list[str]:
        """An accent goes on with its letter's word."""
        places = _text.places_in_composed(sentence)
        return [
            tags[place] if place != before else re.sub("-[BS]$", "-I", tags[place])
            for before, place in pairwise([-1, *places])
        ]

    def _words_of(self, batch: Batch) -> list[list[Word]]:
        tag_ids = self._decode(batch)
        cluster_starts = _text.cluster_starts(batch.text, batch.offsets.tolist())
        is_space = _text.whitespace(batch.text, cluster_starts)
        is_bound = self._word_starts(tag_ids, is_space) & cluster_starts
        is_bound[batch.offsets] = True
        bounds = np.flatnonzero(is_bound)
        tags = np.where(is_space[bounds[:-1]], "w", self._word_tags[tag_ids[bounds[:-1]]])
        return by_sentence(batch, bounds, list(map(Word, word_texts(batch, bounds), tags.tolist())))

    def _decode(self, batch: Batch) -> NDArray[np.int32]:
        return self._network.tag_ids(self._network.rows_of_characters(batch), batch.offsets)

    def _word_starts(
        self, tag_ids: NDArray[np.int32], is_space: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        """For each character, and the end of the text: whether a word starts there.

        One starts at "-B" and "-S", after "-E" and "-S", and at an "O" that follows anything else.
        A run of whitespace is a word, whatever its tags.
        """
        is_outside = self._is_outside[tag_ids]
        starts = np.append(self._is_begin[tag_ids], True)
        starts[1:-1] |= self._is_end[tag_ids[:-1]] | (is_outside[1:] & ~is_outside[:-1])
        starts[1:-1] = (starts[1:-1] & ~is_space[1:]) | (is_space[1:] != is_space[:-1])
        return starts
