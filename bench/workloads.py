"""The models and batches that are timed."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

# A GRU that resets before or after its recurrent product, or an LSTM. Files hold the position.
Kind = Literal["before", "after", "lstm"]
KINDS: tuple[Kind, ...] = ("before", "after", "lstm")


@dataclass(frozen=True)
class Workload:
    name: str
    layers: int
    directions: int  # 1: forward. 2: forward and backward.
    input_size: int
    hidden_size: int
    kind: Kind
    lengths: tuple[int, ...]
    streaming: bool = False  # One sequence, fed a step per call.

    @property
    def cell(self) -> str:
        return "LSTM" if self.kind == "lstm" else "GRU"

    @property
    def gates(self) -> int:
        return 4 if self.kind == "lstm" else 3

    @property
    def rows(self) -> int:
        return sum(self.lengths)

    @property
    def output_size(self) -> int:
        return self.directions * self.hidden_size

    @property
    def input_sizes(self) -> list[int]:
        return [self.input_size] + [self.output_size] * (self.layers - 1)

    @property
    def ragged(self) -> bool:
        return len(set(self.lengths)) > 1

    @property
    def calls(self) -> int:
        """How many calls make one pass over the rows. Times are given per call."""
        return self.rows if self.streaming else 1


def _sentence_lengths(count: int) -> tuple[int, ...]:
    lengths = np.random.default_rng(0).lognormal(3.2, 0.7, count)
    return tuple(int(length) for length in np.clip(np.round(lengths), 1, 200))


WORKLOADS = (
    Workload("tagger", 2, 2, 128, 128, "before", _sentence_lengths(64)),
    Workload("tagger-one", 2, 2, 128, 128, "before", (30,)),
    Workload("tagger-even", 2, 2, 128, 128, "before", (32,) * 64),
    Workload("polish", 2, 2, 10, 128, "after", (2000,) * 16),
    Workload("speech", 1, 2, 1024, 1024, "after", (150,) * 4),
    Workload("stream", 2, 1, 400, 400, "after", (64,), streaming=True),
    Workload("stream-small", 1, 1, 64, 64, "after", (64,), streaming=True),
    Workload("tiny", 1, 2, 8, 8, "after", (33,) * 64),
    Workload("tiny-4", 1, 2, 4, 4, "after", (33,) * 64),
    Workload("long", 1, 1, 512, 512, "after", (200,)),
    Workload("lstm-ocr", 2, 2, 256, 256, "lstm", (80,)),
    Workload("lstm-speaker", 3, 1, 40, 256, "lstm", (160,) * 8),
    Workload("lstm-vad", 1, 1, 128, 128, "lstm", (64,), streaming=True),
    Workload("lstm-tagger", 2, 2, 128, 128, "lstm", _sentence_lengths(64)),
    Workload("lstm-stream", 2, 1, 400, 400, "lstm", (64,), streaming=True),
)

# What each stands for, in words for those who do not know the benchmark.
PURPOSES = {
    "tagger": "64 sentences of unequal length",
    "tagger-one": "One sentence",
    "tagger-even": "64 sentences of equal length",
    "polish": "16 stretches of a genome",
    "speech": "Four utterances",
    "stream": "Live speech, frame by frame",
    "stream-small": "Live speech, frame by frame",
    "tiny": "64 short sequences",
    "tiny-4": "64 short sequences",
    "long": "One long sequence",
    "lstm-ocr": "A line of printed text",
    "lstm-speaker": "Eight voices",
    "lstm-vad": "Voice detection, frame by frame",
    "lstm-tagger": "64 sentences of unequal length",
    "lstm-stream": "Live speech, frame by frame",
}

# One sequence through cells that are just too large to stay f32 for their size alone.
SMALL = tuple(
    Workload(f"small {name} {units}", 1, 1, units, units, kind, (200,))
    for name, kind in [("GRU", KINDS[1]), ("LSTM", KINDS[2])]
    for units in (17, 24, 32)
)

# The tagger at three sizes, which are timed in the same rounds to show how cost grows.
GROWN_FROM = replace(WORKLOADS[0], name="tagger as it is")
GROWN = (
    replace(GROWN_FROM, name="tagger, 10x the sequences", lengths=GROWN_FROM.lengths * 10),
    replace(
        GROWN_FROM, name="tagger, 10x the length", lengths=tuple(10 * n for n in GROWN_FROM.lengths)
    ),
)
