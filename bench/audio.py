"""A small cell and a dense output on audio, 64 samples a call. Times are given per sample."""

from dataclasses import replace
from pathlib import Path

from bench.cases import Check, RecurrentCase
from bench.contenders import OURS, Contender, Entry, baseline
from bench.paths import PROGRAMS
from bench.workloads import Kind, Workload

SIZES = (8, 12, 16, 24, 32, 40)
SAMPLE_RATE = 48_000

_CONTENDERS = [Contender(OURS, (str(PROGRAMS / "audio_worker"),)), *baseline("audio")]


def name_of(kind: Kind, hidden: int) -> str:
    return f"audio {'LSTM' if kind == 'lstm' else 'GRU'} {hidden}"


class AudioCase(RecurrentCase):
    def __init__(self, kind: Kind, hidden: int) -> None:
        super().__init__(
            Workload(name_of(kind, hidden), 1, 1, 1, hidden, kind, (1024,), streaming=True)
        )

    def prepare(self, entry: Entry, scratch: Path) -> tuple[Path, Check]:
        directory, check = super().prepare(entry, scratch)
        return directory, replace(check, expected=check.expected.mean(axis=1))


def pairs(hidden: int, isa: str) -> list[tuple[AudioCase, Entry]]:
    cases = AudioCase("after", hidden), AudioCase("lstm", hidden)
    return [(case, Entry(each, "", "f32", 1, isa)) for case in cases for each in _CONTENDERS]
