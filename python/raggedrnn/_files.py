"""Writing files without ever leaving half of one."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from raggedrnn import _core


@contextmanager
def replacing(path: Path, *inputs: Path) -> Iterator[Path]:
    """Yields a file to write, which takes the place of `path` only if all goes well."""
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise ValueError(f"{path}: the output would overwrite an input")
    draft = _core.Draft(path)
    with _removed_at_the_end(draft.path):
        draft.create()
        yield draft.path
        draft.commit()


@contextmanager
def _removed_at_the_end(path: Path) -> Iterator[None]:
    """Also if a signal ends the process, which runs no `finally`. A program's handlers stay."""

    def remove_and_die(number: int, _: object) -> None:
        path.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    may_handle = threading.current_thread() is threading.main_thread()
    fatal = [s for s in signal.Signals if s.name in ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM")]
    handled = [s for s in fatal if may_handle and signal.getsignal(s) == signal.SIG_DFL]
    try:
        for number in handled:
            signal.signal(number, remove_and_die)
        yield
    finally:
        path.unlink(missing_ok=True)
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
