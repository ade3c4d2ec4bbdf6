"""A small cell and a dense output on audio, 64 samples a call or one. Times are per sample."""

from dataclasses import replace
from itertools import product
from pathlib import Path

from bench.cases import Check, RecurrentCase
from bench.contenders import OURS, Contender, Entry, baseline
from bench.paths import PROGRAMS
from bench.workloads import Kind, Workload

SIZES = (8, 12, 16, 24, 32, 40)
KINDS: tuple[Kind, ...] = ("after", "lstm")
SAMPLE_RATE = 48_000

_CONTENDERS = [Contender(OURS, (str(PROGRAMS / "audio_worker"),)), *baseline("audio")]


def name_of(kind: Kind, hidden: int, singly: bool = False) -> str:
    return f"audio {'LSTM' if kind == 'lstm' else 'GRU'} {hidden}{', a sample a call' * singly}"


class AudioCase(RecurrentCase):
    def __init__(self, kind: Kind, hidden: int, singly: bool = False) -> None:
        name = name_of(kind, hidden, singly)
        super().__init__(Workload(name, 1, 1, 1, hidden, kind, (1024,), streaming=True))

    def prepare(self, entry: Entry, scratch: Path) -> tuple[Path, Check]:
        directory, check = super().prepare(entry, scratch)
        return directory, replace(check, expected=check.expected.mean(axis=1))


def pairs(hidden: int, isa: str) -> list[tuple[AudioCase, Entry]]:
    entries = [Entry(each, "", "f32", 1, isa) for each in _CONTENDERS]
    singly = replace(entries[0], variant="block=1")
    return [
        *product([AudioCase(kind, hidden) for kind in KINDS], entries),
        *((AudioCase(kind, hidden, True), singly) for kind in KINDS),
    ]
