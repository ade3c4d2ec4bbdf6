"""Plays a sound file through a model, into another or into a table."""

import argparse
import csv
import os
import re
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from raggedrnn import _files
from raggedrnn._arrays import Array
from raggedrnn._cli import _output
from raggedrnn._cli._player import AmpPlayer, Player, ProgramPlayer
from raggedrnn._program import Program
from raggedrnn._rnn import Rnn
from raggedrnn._warnings import warn

# libsndfile's formats, by suffix.
_FORMATS = {
    **dict.fromkeys([".wav", ".wave"], "WAV"),
    **dict.fromkeys([".aif", ".aiff"], "AIFF"),
    **{f".{name.lower()}": name for name in ("CAF", "FLAC", "MP3", "OGG", "RF64", "W64")},
}
_TABLES = ("", ".csv", ".txt")
_FLOAT_TYPES = ("FLOAT", "DOUBLE")
_LOSSY_TYPES = ("VORBIS", "OPUS", "MPEG")  # The starts of their names.
_STDOUT, _STDERR = 1, 2

Record = dict[str, Any]


def is_sound(path: Path) -> bool:
    return path.suffix.lower() in _FORMATS


def play(model: Program | Rnn, arguments: argparse.Namespace) -> None:
    with _opened(arguments.input) as source:
        if model.sample_rate not in (None, source.samplerate):
            raise ValueError(
                f"{arguments.input}: its sample rate is {source.samplerate} Hz, and the model is "
                f"for {model.sample_rate:g} Hz; resample it"
            )
        player = _player_for(model, source.channels, arguments)
        with closing(_blocks(source, player.block_samples, arguments)) as blocks:
            record = _write(player, blocks, source, arguments)
    if player.first_fault is not None:
        seconds = min(player.first_fault, source.frames) / source.samplerate
        warn(
            f"the model's output was not finite, first at {seconds:.3f} s of the input. Each such "
            "frame was replaced by zeros, and its channel's state was reset"
        )
    if arguments.json:
        _output.print_json({"output": arguments.output and str(arguments.output)} | record)
    elif arguments.output:
        _output.print_table(f"Wrote {arguments.output}", list(record), [list(record.values())])


def _player_for(model: Program | Rnn, channels: int, arguments: argparse.Namespace) -> Player:
    if isinstance(model, Rnn):
        return AmpPlayer(model, channels, arguments.knob, arguments.threads)
    if arguments.knob:
        raise ValueError("--knob: it is for an amp, and this is a program")
    return ProgramPlayer(model, channels, arguments.threads)


@contextmanager
def _named(path: Path, fault: str) -> Iterator[None]:
    import soundfile  # It loads a library, which the other commands do not need.

    try:
        yield
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path}: {fault}: {error.error_string}") from None


def _opened(path: Path) -> Any:
    import soundfile

    with path.open("rb") as file, _named(path, "it cannot be read as sound"):
        source = soundfile.SoundFile(os.dup(file.fileno()))
    if re.search(r"^ *(data|SSND) : \d+ \(should be", source.extra_info, re.MULTILINE):
        warn(f"{path} is truncated, or was written to a pipe: it is shorter than its header says")
    elif not source.frames:
        warn(f"{path} has no samples, according to its header")
    return source


def _blocks(source: Any, size: int, arguments: argparse.Namespace) -> Generator[Array, None, None]:
    def read() -> Generator[Array, None, None]:
        with _named(arguments.input, "it is damaged"):
            while len(block := source.read(size, "float32", always_2d=True)):
                yield block

    # A bar would garble a table that is being printed on the terminal.
    if not os.isatty(_STDERR) or (arguments.output is None and os.isatty(_STDOUT)):
        return read()
    from raggedrnn._cli._progress import with_progress  # rich is slow to import.

    return with_progress(read(), "Playing", source.frames, in_bytes=False)


def _write(
    player: Player, blocks: Iterator[Array], source: Any, arguments: argparse.Namespace
) -> Record:
    columns = _columns_of_sound(player, arguments.output)
    rows = (
        [start / source.samplerate, *(float(str(value)) for value in values)]  # The fewest digits.
        for start, values in player.frames(blocks)
    )
    facts = {"channels": source.channels, "sample_rate": source.samplerate, "hop": player.hop}
    if arguments.output is None:
        if arguments.json:
            return facts | {"columns": _header(player), "table": list(rows)}
        return facts | _write_table(_header(player), rows, sys.stdout)
    with _files.replacing(arguments.output, arguments.model, arguments.input) as draft:
        if columns is not None:
            return facts | _write_sound(player.sound(blocks, columns), source, draft, arguments)
        with draft.open("w", encoding="utf-8", newline="") as file:
            return facts | _write_table(_header(player), rows, file)


def _columns_of_sound(player: Player, output: Path | None) -> slice | None:
    """Where a frame's outputs have as many samples as it took. None asks for a table."""
    sizes = list(player.sizes.values())
    if player.hop not in sizes:
        if output and output.suffix.lower() not in _TABLES:
            raise ValueError(
                f"{output}: the model gives {sum(sizes)} value(s) for {player.hop} sample(s), "
                "which is no sound; name a .csv file for their table"
            )
        return None
    if output is None:
        raise ValueError("the model gives sound: name its file with -o")
    if output.suffix.lower() not in ("", ".csv", *_FORMATS):
        raise ValueError(f"{output}: expected a name that ends in .csv or {', '.join(_FORMATS)}")
    first = sum(sizes[: sizes.index(player.hop)])
    return None if output.suffix.lower() == ".csv" else slice(first, first + player.hop)


def _write_sound(
    blocks: Iterator[Array], source: Any, draft: Path, arguments: argparse.Namespace
) -> Record:
    import soundfile

    named, own = (_FORMATS.get(path.suffix.lower()) for path in (arguments.output, arguments.input))
    kind = source.format if named in (None, own) else named
    subtype = source.subtype
    if subtype.startswith(_LOSSY_TYPES) and kind != source.format:  # It has no type of sample.
        subtype = (
            "FLOAT" if soundfile.check_format(kind, "FLOAT") else soundfile.default_subtype(kind)
        )
    if not soundfile.check_format(kind, subtype):
        raise ValueError(f"{arguments.output}: {kind} cannot hold the input's {subtype} samples")
    samples = clipped = 0
    settings = (source.samplerate, source.channels, subtype)
    with (
        draft.open("r+b") as file,
        _named(arguments.output, "writing failed"),
        soundfile.SoundFile(os.dup(file.fileno()), "w", *settings, format=kind) as target,
    ):
        for y in blocks:
            samples += len(y)
            if subtype not in _FLOAT_TYPES:  # libsndfile would wrap some types around.
                clipped += int(np.count_nonzero(np.abs(y) > 1))
                y = np.clip(y, -1, 1)
            target.write(y)
    if clipped:
        warn(f"{clipped:,} sample(s) were past full scale, and {subtype} clips them")
    return {"samples": samples, "type": subtype}


def _header(player: Player) -> list[str]:
    names = [
        name if size == 1 else f"{name}[{i}]"
        for name, size in player.sizes.items()
        for i in range(size)
    ]
    if player.channels > 1:
        names = [f"{name} (channel {n + 1})" for n in range(player.channels) for name in names]
    return ["time", *names]


def _as_text(name: str) -> str:
    """A spreadsheet would take a name with such a start for a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name


def _write_table(header: list[str], rows: Iterator[list[float]], file: TextIO) -> Record:
    table, count = csv.writer(file, lineterminator="\n"), 0
    table.writerow(_as_text(_output.printable(name)) for name in header)
    for row in rows:
        table.writerow(row)
        count += 1
    file.flush()
    return {"rows": count}
