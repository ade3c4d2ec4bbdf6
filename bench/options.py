"""What the benchmark's and the sweep's command lines share."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

import raggedrnn
from bench.contenders import PRECISIONS
from bench.measure import LEAST_ROUNDS
from bench.paths import BUILD
from bench.results import Method

Item = TypeVar("Item")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_names(parser: argparse.ArgumentParser, flag: str, names: Sequence[str]) -> None:
    """A filter with a long and a short flag, which lets everything through by default."""
    parser.add_argument(
        flag[1:3],
        flag,
        nargs="+",
        choices=names,
        default=names,
        metavar="NAME",
        help=", ".join(names),
    )


def add_common(parser: argparse.ArgumentParser, turn_ms: int) -> None:
    add, default = parser.add_argument, " (default: %(default)s)"
    add_names(parser, "--precision", PRECISIONS)
    add(
        "--isa",
        choices=raggedrnn.isas(),
        default=os.environ.get("RAGGEDRNN_ISA", ""),
        help="caps raggedrnn and oneDNN; ONNX Runtime cannot be capped",
    )
    add("--rounds", type=positive, default=24, help="turns of each contender" + default)
    add("--turn-ms", type=positive, default=turn_ms, help="least length of a turn" + default)
    add(
        "--case-s",
        type=positive,
        default=75,
        help=f"ends a case that has {LEAST_ROUNDS} rounds" + default,
    )
    add("--json", type=Path, help=f"default: a file in {BUILD}")


def method(arguments: argparse.Namespace) -> Method:
    return Method(arguments.rounds, arguments.turn_ms / 1000, arguments.case_s)


def json_path(stem: str, isa: str = "") -> Path:
    return BUILD / f"{stem}{'-' * bool(isa)}{isa}.json"


def track(console: Console, items: dict[str, Item]) -> Iterator[tuple[str, Item]]:
    """Shows progress. It is redrawn only between items: a thread would disturb the workers."""
    with Progress(console=console, auto_refresh=False, transient=True) as progress:
        task = progress.add_task("", total=len(items))
        for done, (name, item) in enumerate(items.items()):
            progress.update(task, description=name, completed=done, refresh=True)
            yield name, item


def run(main: Callable[[], None]) -> None:
    try:
        main()
    except (RuntimeError, OSError) as error:
        sys.exit(f"error: {error}")
