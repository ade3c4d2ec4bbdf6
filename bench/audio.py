"""A small cell and a dense output on audio, 64 samples a call. Times are given per sample."""

from dataclasses import replace
from pathlib import Path

from bench.cases import Check, RecurrentCase
from bench.contenders import OURS, RELEASE, Contender, Entry
from bench.paths import FIRST_RELEASE, PROGRAMS
from bench.workloads import Kind, Workload

SIZES = (8, 12, 16, 24, 32, 40)
SAMPLE_RATE = 48_000

_OURS = Contender(OURS, (str(PROGRAMS / "audio_worker"),))
_RELEASE = Contender(RELEASE, (str(FIRST_RELEASE.with_name("audio_worker")),))


def name_of(kind: Kind, hidden: int) -> str:
    return f"audio {'LSTM' if kind == 'lstm' else 'GRU'} {hidden}"


class AudioCase(RecurrentCase):
    def __init__(self, kind: Kind, hidden: int) -> None:
        super().__init__(
            Workload(name_of(kind, hidden), 1, 1, 1, hidden, kind, (1024,), streaming=True)
        )

    def prepare(self, entry: Entry, scratch: Path) -> tuple[Path, Check]:
        directory, check = super().prepare(entry, scratch)
        if entry.contender is _OURS:
            check = replace(check, expected=check.expected.mean(axis=1))
        return directory, check


def pairs(hidden: int, isa: str) -> list[tuple[AudioCase, Entry]]:
    gru, lstm = AudioCase("after", hidden), AudioCase("lstm", hidden)
    chosen = [(gru, _OURS), (gru, _RELEASE), (lstm, _OURS)]
    return [(case, Entry(contender, "", "f32", 1, isa)) for case, contender in chosen]
