"""A progress bar on standard error, for a command that works through a file."""

import time
from collections.abc import Generator, Iterable, Sized
from typing import TypeVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    DownloadColumn,
    Progress,
    TaskProgressColumn,
    TimeRemainingColumn,
)

# A short run draws nothing, so the bar stays out of the output of pipelines such as `... | head`.
_DELAY_SECONDS = 0.5

Chunk = TypeVar("Chunk", bound=Sized)


def with_progress(
    chunks: Iterable[Chunk], label: str, total: int | None, *, in_bytes: bool = True
) -> Generator[Chunk, None, None]:
    """Passes `chunks` on, and counts each as done when the next is asked for.

    Closing the generator erases the bar. `total` is the sum of their lengths, or None if unknown.
    """
    bar = Progress(
        "{task.description}",
        BarColumn(),
        DownloadColumn() if in_bytes else TaskProgressColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(label, total=total)
    show_at = time.monotonic() + _DELAY_SECONDS
    try:
        for chunk in chunks:
            yield chunk
            bar.advance(task, len(chunk))
            if time.monotonic() >= show_at:
                bar.start()
    finally:
        if bar.live.is_started:
            bar.stop()
