"""The pipeline of every LAC model: batches of text, an embedding, GRU layers and a CRF."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from raggedrnn import _core, _options
from raggedrnn._rnn import Gru

# A character needs 2.5 KB between the layers, so a batch works in about 20 MB.
BATCH_CHARACTERS = 8192

# int16 moves the gap between two paths' scores by about 0.001. A sentence whose best path leads by
# less than this, one in about 30, is therefore tagged again in f32.
LEAST_INT16_LEAD = 0.01


class Batch(NamedTuple):
    """Texts end to end, with their N + 1 offsets."""

    text: str
    code_points: NDArray[np.uint32]
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Batch":
        text, offsets = "".join(texts), np.zeros(len(texts) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)), out=offsets[1:])
        return cls(text, np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4"), offsets)

    @property
    def native(self) -> Any:
        return self.code_points, self.offsets


def batches(sentences: Iterable[str], name: str = "sentences") -> Iterator[Batch]:
    """Whole sentences, of about BATCH_CHARACTERS together."""
    if isinstance(sentences, str | bytes):
        raise TypeError(
            f"{name}: expected a list of str, got {type(sentences).__name__}; "
            "write [sentence] for a single one"
        )
    batch: list[str] = []
    size = 0
    for index, sentence in enumerate(sentences):
        if not isinstance(sentence, str):
            raise TypeError(f"{name}[{index}]: expected str, got {type(sentence).__name__}")
        batch.append(sentence)
        size += len(sentence) + 1  # An empty sentence has a state too.
        if size >= BATCH_CHARACTERS:
            yield Batch.of(batch)
            batch, size = [], 0
    if batch:
        yield Batch.of(batch)


class Network:
    """From `parts`, which are plain values and what a pickle holds."""

    def __init__(self, parts: Mapping[str, Any]) -> None:
        self.threads = _options.thread_count(parts["threads"])
        self._embedding, self._gru = parts["embedding"], parts["gru"]
        is_int16 = self._gru.precision == "int16"
        self._exact_gru = Gru(self._gru.layers, isa=self._gru.isa) if is_int16 else None

        # From every code point to its row of the embedding.
        self._rows = np.full(sys.maxunicode + 1, parts["vocabulary"]["OOV"], np.int32)
        characters = {ord(text): row for text, row in parts["vocabulary"].items() if len(text) == 1}
        self._rows[list(characters)] = list(characters.values())

        start, end, transitions = parts["crf"][0], parts["crf"][1], parts["crf"][2:]
        self._decoder = _core.CrfDecoder(
            parts["output_weights"], parts["output_bias"], start, end, transitions, self._gru.isa
        )

    def rows_of_characters(self, batch: Batch) -> NDArray[np.int32]:
        return self._rows.take(batch.code_points)

    def tag_ids(self, rows: NDArray[np.int32], offsets: NDArray[np.int64]) -> NDArray[np.int32]:
        tag_ids, leads = self._decode(self._gru, rows, offsets)
        if self._exact_gru is not None and (is_close := leads < LEAST_INT16_LEAD).any():
            lengths = np.diff(offsets)
            is_chosen = np.zeros(len(lengths), bool)
            is_chosen[np.searchsorted(offsets, np.flatnonzero(is_close), "right") - 1] = True
            again, bounds = np.repeat(is_chosen, lengths), np.cumsum([0, *lengths[is_chosen]])
            tag_ids[again], _ = self._decode(self._exact_gru, rows[again], bounds)
        return tag_ids

    def _decode(
        self, gru: Gru, rows: NDArray[np.int32], offsets: NDArray[np.int64]
    ) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        embedded = self._embedding.take(rows, axis=0)
        features, _ = gru(embedded, offsets=offsets, threads=self.threads or None)
        tag_ids, leads = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32)
        self._decoder.decode(features, offsets, tag_ids, leads, self.threads)
        return tag_ids, leads


def word_texts(batch: Batch, bounds: NDArray[np.intp]) -> list[str]:
    text, places = batch.text, bounds.tolist()
    return [text[begin:end] for begin, end in pairwise(places)]


def by_sentence(batch: Batch, bounds: NDArray[np.intp], values: list[Any]) -> list[list[Any]]:
    """Deals out a value for each word."""
    firsts = np.searchsorted(bounds, batch.offsets).tolist()
    return [values[begin:end] for begin, end in pairwise(firsts)]
