"""A table of text, for the terminal and for Markdown."""

import re
from dataclasses import dataclass, field

import rich.table
from rich import box
from rich.text import Text


class Loss(str):
    """A cell that shows a loss or a miss: red in the terminal."""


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
        """Each ratio under 1 is bold."""

        def text(cell: str) -> str:
            escaped = cell.replace("*", r"\*").replace("|", r"\|")
            return re.sub(r"(?<![\d.])0\.\d\dx", r"**\g<0>**", escaped)

        rule = ["--:" if index in self.figures else "---" for index in range(len(self.header))]
        lines = [f"| {' | '.join(map(text, row))} |" for row in (self.header, rule, *self.rows)]
        return "\n".join(lines)


def duration(seconds: float) -> str:
    value, unit = (seconds * 1e3, "ms") if seconds >= 1e-3 else (seconds * 1e6, "µs")
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def is_loss(ratio: float | None) -> bool:
    """To two decimals, as it is shown."""
    return ratio is not None and round(ratio, 2) < 1


def times(ratio: float | None, stand_in: bool = False) -> str:
    if ratio is None:
        return ""
    text = f"{ratio:.2f}x" + "*" * stand_in
    return Loss(text) if is_loss(ratio) else text
