"""A progress bar on standard error, for a command that works through a file."""

import time
from collections.abc import Generator, Iterable

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

# A short run draws nothing, so the bar stays out of the output of pipelines such as `... | head`.
_DELAY_SECONDS = 0.5


def with_progress(
    chunks: Iterable[bytes], label: str, total: int | None
) -> Generator[bytes, None, None]:
    """Passes `chunks` on, and counts each as done when the next is asked for.

    Closing the generator erases the bar. `total` is in bytes, or None if unknown.
    """
    bar = Progress(
        "{task.description}",
        BarColumn(),
        DownloadColumn(),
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
