"""Writing files without ever leaving half of one."""

import os
import shutil
import signal
import stat
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path, *inputs: Path) -> Iterator[Path]:
    """Yields a file to write, which takes the place of `path` only if all goes well."""
    target = _checked_target(path, inputs)
    draft = target.with_name(f".raggedrnn-{uuid.uuid4().hex}")
    with _removed_at_the_end(draft):
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)


def _checked_target(path: Path, inputs: tuple[Path, ...]) -> Path:
    """The file that `path` leads to, through any links."""
    with suppress(FileNotFoundError, NotADirectoryError):
        mode = path.stat().st_mode  # A loop of links raises OSError here.
        if any(each.exists() and path.samefile(each) for each in inputs):
            raise ValueError(f"{path}: the output would overwrite an input")
        # A rename needs no leave to write the file that it replaces, and root needs none at all.
        if not (mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH) and os.access(path, os.W_OK)):
            raise ValueError(f"{path}: the file is read-only; make it writable, or name another")
    target = path.resolve()
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise ValueError(f"{path}: expected a file in a folder that exists")
    if not os.access(target.parent, os.W_OK):
        raise ValueError(f"{path}: the folder is read-only; name a file in another")
    return target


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
