"""Writing files without ever leaving half of one."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, *inputs: Path) -> Iterator[Path]:
    """Yields a file to write, which takes the place of `path` only if all goes well."""
    if path.exists() and any(map(path.samefile, inputs)):
        raise ValueError(f"{path}: the output would overwrite an input")
    target = path.resolve()
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise ValueError(f"{path}: expected a file in a folder that exists")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".raggedrnn-") as folder:
        yield Path(folder, target.name)
        if target.exists():
            shutil.copymode(target, Path(folder, target.name))
        Path(folder, target.name).replace(target)
