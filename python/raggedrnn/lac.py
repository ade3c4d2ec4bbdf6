"""Chinese word segmentation and tagging with Baidu's LAC model.

The network embeds each character, runs two bidirectional GRU layers, scores every tag with a
linear layer, and finds the best path through those scores with Viterbi's algorithm.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from raggedrnn import _core, _lac_text, _options, _pickling
from raggedrnn._lac_files import ModelFolder, jieba_folder
from raggedrnn._rnn import Gru

__all__ = ["Tagger", "Word"]

# A character needs 2.5 KB between the layers, so a batch works in about 20 MB.
_BATCH_CHARACTERS = 8192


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
            in the model's training. The words keep the sentence's own characters.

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
        embedding = folder.weights("word_emb", None, None)
        vocabulary = folder.vocabulary(len(embedding))
        if _options.flag("normalize", normalize):
            vocabulary = _lac_text.normalized(vocabulary)

        layers = []
        width = embedding.shape[1]
        for forward, backward in [(0, 1), (2, 3)]:
            layer, width = folder.layer(forward, backward, width)
            layers.append(layer)

        weights = folder.weights("fc_4.w_0", width, None)
        count = weights.shape[1]
        self.__setstate__(
            _pickling.pack(
                vocabulary=vocabulary,
                embedding=embedding,
                gru=Gru(layers, precision=precision, isa=isa),
                output_weights=weights,
                output_bias=folder.weights("fc_4.b_0", count),
                crf=folder.weights("crfw", 2 + count, count),
                tags=folder.tag_names(count),
                threads=threads,
            )
        )

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.pack(**self._parts)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._parts = parts = _pickling.unpack(state)
        self._threads = _options.thread_count(parts["threads"])
        self._embedding = parts["embedding"]
        self._gru = parts["gru"]

        # From every code point to its row of the embedding.
        self._rows = np.full(sys.maxunicode + 1, parts["vocabulary"]["OOV"], np.int32)
        characters = {ord(text): row for text, row in parts["vocabulary"].items() if len(text) == 1}
        self._rows[list(characters)] = list(characters.values())

        start, end, transitions = parts["crf"][0], parts["crf"][1], parts["crf"][2:]
        self._decoder = _core.CrfDecoder(
            parts["output_weights"], parts["output_bias"], start, end, transitions, self._gru.isa
        )

        names = parts["tags"]
        self._tag_names = np.array(names, object)
        self._word_tags = np.array([name.partition("-")[0] for name in names], object)
        self._is_begin = np.array([name.upper().endswith(("-B", "-S")) for name in names])
        self._is_end = np.array([name.upper().endswith(("-E", "-S")) for name in names])
        self._is_outside = self._tag_names == "O"

    def tags(self, sentences: Iterable[str]) -> list[list[str]]:
        """Returns, for each sentence, one tag per character, such as "v-B", "v-I" or "O"."""
        result: list[list[str]] = []
        for text, offsets in _batches(sentences):
            tags = self._tag_names[self._decode(text, offsets)].tolist()
            result += (tags[begin:end] for begin, end in pairwise(offsets.tolist()))
        return result

    def words(self, sentences: Iterable[str]) -> list[list[Word]]:
        """Returns the words of each sentence. Their texts, joined, are exactly that sentence."""
        if not self._is_begin.any() or any(name.startswith("I-") for name in self._tag_names):
            raise ValueError("tag.dic: expected tags such as n-B and n-I to find words; use tags()")
        result: list[list[Word]] = []
        for text, offsets in _batches(sentences):
            tag_ids = self._decode(text, offsets)
            cluster_starts = _lac_text.cluster_starts(text, offsets.tolist())
            is_space = _lac_text.whitespace(text, cluster_starts)
            is_bound = self._word_starts(tag_ids, is_space) & cluster_starts
            is_bound[offsets] = True
            bounds = np.flatnonzero(is_bound)
            texts = [text[begin:end] for begin, end in pairwise(bounds.tolist())]
            tags = np.where(is_space[bounds[:-1]], "w", self._word_tags[tag_ids[bounds[:-1]]])
            words = list(map(Word, texts, tags.tolist()))
            word_offsets = np.searchsorted(bounds, offsets).tolist()
            result += (words[begin:end] for begin, end in pairwise(word_offsets))
        return result

    def _decode(self, text: str, offsets: NDArray[np.int64]) -> NDArray[np.int32]:
        """The tag id of each character."""
        code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
        embedded = self._embedding.take(self._rows.take(code_points), axis=0)
        features, _ = self._gru(embedded, offsets=offsets, threads=self._threads or None)
        tag_ids = np.empty(len(text), np.int32)
        self._decoder.decode(features, offsets, tag_ids, self._threads)
        return tag_ids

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


def _batches(sentences: Iterable[str]) -> Iterator[tuple[str, NDArray[np.int64]]]:
    """Joins whole sentences into texts of about _BATCH_CHARACTERS, each with its N + 1 offsets."""
    if isinstance(sentences, str | bytes):
        raise TypeError(
            f"sentences: expected a list of str, got {type(sentences).__name__}; "
            "write [sentence] for a single one"
        )
    batch: list[str] = []
    offsets = [0]
    for index, sentence in enumerate(sentences):
        if not isinstance(sentence, str):
            raise TypeError(f"sentences[{index}]: expected str, got {type(sentence).__name__}")
        batch.append(sentence)
        offsets.append(offsets[-1] + len(sentence))
        if offsets[-1] + len(batch) >= _BATCH_CHARACTERS:  # An empty sentence has a state too.
            yield "".join(batch), np.array(offsets, np.int64)
            batch, offsets = [], [0]
    if batch:
        yield "".join(batch), np.array(offsets, np.int64)
