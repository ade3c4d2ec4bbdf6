"""Times LAC's three modes against the Tagger, on the sentences in RAGGEDRNN_TEST_DATA."""

import os
import subprocess
import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from raggedrnn.lac import LAC, Tagger

# Each is a ratio of times, but for the last.
BOUNDS = {
    "seg, over the Tagger": 1.0,
    "lac, over the Tagger": 1.3,
    "rank, over the Tagger": 1.8,
    "lac with 100,000 phrases, over none": 1.3,
    "rank, ten times the sentences": 11.0,
    "rank, ten times the length": 11.0,
    "rank, seconds to a new process's first result": 1.0,
}


def measure() -> dict[str, float]:
    if not (data := os.environ.get("RAGGEDRNN_TEST_DATA")):
        return {}
    sentences = Path(data, "lac/sentences.txt").read_text("utf-8").splitlines()
    seg, lac, rank, custom = (LAC(mode=mode, threads=1) for mode in ("seg", "lac", "rank", "lac"))
    # Pieces of the text itself, so that nearly every place has a match.
    text, rng = "".join(sentences).replace(" ", ""), np.random.default_rng(0)
    phrases = {text[at : at + n] for n in range(2, 9) for at in range(len(text))}
    with TemporaryDirectory() as folder:
        lines = (f"{phrase}/X\n" for phrase in rng.permutation(sorted(phrases))[:100_000])
        Path(folder, "phrases").write_text("".join(lines), "utf-8")
        custom.load_customization(Path(folder, "phrases"))

    tagger = partial(Tagger(threads=1).words, sentences)
    pairs = [(partial(model.run, sentences), tagger) for model in (seg, lac, rank)]
    pairs.append((partial(custom.run, sentences), partial(lac.run, sentences)))
    for small in (sentences[:200], text[:4000]):
        pairs.append((partial(rank.run, small * 10), partial(rank.run, small)))
    script = "from raggedrnn.lac import LAC; LAC(mode='rank').run('百度')"
    start = partial(subprocess.run, [sys.executable, "-c", script], check=True)
    seconds = float(np.median(timeit.repeat(start, number=1, repeat=5)))
    return dict(zip(BOUNDS, [*(_ratio(*pair) for pair in pairs), seconds], strict=True))


def _ratio(above: Callable[[], object], below: Callable[[], object], rounds: int = 9) -> float:
    once = partial(timeit.timeit, number=1)
    return float(np.median([once(above) / once(below) for _ in range(rounds)]))
