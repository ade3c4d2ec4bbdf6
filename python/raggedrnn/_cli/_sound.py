"""Plays a sound file through a model, into another or into a table."""

import argparse
import csv
import os
import sys
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, TextIO

from raggedrnn import _files
from raggedrnn._arrays import Array
from raggedrnn._cli import _output, _sound_files
from raggedrnn._cli._player import AmpPlayer, Player, ProgramPlayer
from raggedrnn._cli._sound_files import FORMATS, Source
from raggedrnn._program import Program
from raggedrnn._rnn import Rnn
from raggedrnn._warnings import warn

_TABLES = ("", ".csv", ".txt")
_STDOUT, _STDERR = 1, 2

Record = dict[str, Any]


def play(model: Program | Rnn, arguments: argparse.Namespace) -> None:
    with _sound_files.opened(arguments.input) as source:
        if model.sample_rate not in (None, source.rate):
            raise ValueError(
                f"{arguments.input}: its sample rate is {source.rate} Hz, and the model is "
                f"for {model.sample_rate:g} Hz; resample it"
            )
        player = _player_for(model, source.channels, arguments)
        with closing(_blocks(source, player.block_samples, arguments)) as blocks:
            record = _write(player, blocks, source, arguments)
    if player.first_fault is not None:
        seconds = min(player.first_fault, source.length) / source.rate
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


def _blocks(
    source: Source, size: int, arguments: argparse.Namespace
) -> Generator[Array, None, None]:
    # A bar would garble a table that is being printed on the terminal.
    if not os.isatty(_STDERR) or (arguments.output is None and os.isatty(_STDOUT)):
        return source.blocks(size)
    from raggedrnn._cli._progress import with_progress  # rich is slow to import.

    return with_progress(source.blocks(size), "Playing", source.stated_length, in_bytes=False)


def _write(
    player: Player, blocks: Iterator[Array], source: Source, arguments: argparse.Namespace
) -> Record:
    columns = _columns_of_sound(player, arguments.output)
    rows = (
        [start / source.rate, *(float(str(value)) for value in values)]  # The fewest digits.
        for start, values in player.frames(blocks)
    )
    facts = {"channels": source.channels, "sample_rate": source.rate, "hop": player.hop}
    if arguments.output is None:
        if arguments.json:
            return facts | {"columns": _header(player), "table": list(rows)}
        return facts | _write_table(_header(player), rows, sys.stdout)
    with _files.replacing(arguments.output, arguments.model, arguments.input) as draft:
        if columns is not None:
            sound = player.sound(blocks, columns)
            return facts | _sound_files.write(sound, source, draft, arguments.output)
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
    if output.suffix.lower() not in ("", ".csv", *FORMATS):
        raise ValueError(f"{output}: expected a name that ends in .csv or {', '.join(FORMATS)}")
    first = sum(sizes[: sizes.index(player.hop)])
    return None if output.suffix.lower() == ".csv" else slice(first, first + player.hop)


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
