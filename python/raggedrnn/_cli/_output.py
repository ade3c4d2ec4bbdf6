"""What the commands print."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence


def printable(text: str) -> str:
    """Escapes line breaks and terminal codes, which a name in a file may hold."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))


def print_json(record: object) -> None:
    print(json.dumps(record, indent=2), flush=True)


def print_facts(facts: Mapping[str, object]) -> None:
    """A line for each, and for each entry of a dict."""
    for key, value in facts.items():
        if isinstance(value, dict):
            print_facts({f"{key} {name}": each for name, each in value.items()})
        else:
            print(
                printable(
                    f"{key}: {', '.join(map(str, value)) if isinstance(value, list) else value}"
                )
            )


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box, console, table, text  # Slow to import.

    def plain(value: object) -> text.Text:
        return text.Text(printable("" if value is None else str(value)))

    shown = table.Table(box=box.SIMPLE_HEAD)
    for name in header:
        shown.add_column(name, overflow="fold")
    for row in rows:
        shown.add_row(*map(plain, row))
    # A pipe gets whole lines, whatever their length.
    output = console.Console(width=None if os.isatty(1) else 10_000)
    with output.capture() as capture:
        output.print(shown)
    lines = [line.rstrip() for line in capture.get().splitlines()]
    print(printable(title), *lines, sep="\n", flush=True)
