"""A table of text, for the terminal and for Markdown."""

from dataclasses import dataclass, field

import rich.table
from rich import box
from rich.text import Text


class Loss(str):
    """A cell that shows a loss or a miss: red in the terminal, bold in Markdown."""


@dataclass
class Table:
    title: str
    header: list[str]
    figures: range  # The columns that are aligned to the right.
    note: str = ""
    rows: list[list[str]] = field(default_factory=list)

    def __rich__(self) -> rich.table.Table:
        table = rich.table.Table(
            title=self.title,
            caption=Text(self.note) if self.note else None,
            title_justify="left",
            caption_justify="left",
            box=box.SIMPLE_HEAD,
            collapse_padding=True,
        )
        for index, name in enumerate(self.header):
            table.add_column(name, justify="right" if index in self.figures else "left")
        for row in self.rows:
            table.add_row(*(Text(cell, "red" if isinstance(cell, Loss) else "") for cell in row))
        return table

    def markdown(self) -> str:
        def text(cell: str) -> str:
            escaped = cell.replace("*", r"\*").replace("|", r"\|")
            return f"**{escaped}**" if isinstance(cell, Loss) else escaped

        rule = ["--:" if index in self.figures else "---" for index in range(len(self.header))]
        lines = [f"| {' | '.join(map(text, row))} |" for row in (self.header, rule, *self.rows)]
        return "\n".join(lines)


def duration(seconds: float) -> str:
    value, unit = (seconds * 1e3, "ms") if seconds >= 1e-3 else (seconds * 1e6, "µs")
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def times(ratio: float | None, stand_in: bool = False) -> str:
    """Below 1 is a loss."""
    if ratio is None:
        return ""
    text = f"{ratio:.2f}x" + "*" * stand_in
    return text if ratio >= 1 else Loss(text)
