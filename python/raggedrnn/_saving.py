"""What every model that can be saved has."""

import os
from collections.abc import Mapping
from pathlib import Path

from raggedrnn import _files


class Saveable:
    _metadata: dict[str, str]

    @property
    def metadata(self) -> dict[str, str]:
        """Text by key, which its file keeps for the host. It is all of a model that may change."""
        return self._metadata

    @metadata.setter
    def metadata(self, entries: Mapping[str, str]) -> None:
        self._metadata = checked_metadata(entries)

    def to_bytes(self) -> bytes:
        """The contents of an .rrnn file, which `load` and the C and C++ libraries read."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an .rrnn file. A failure leaves an existing one as it was."""
        with _files.replacing(Path(path)) as draft:
            draft.write_bytes(self.to_bytes())


def is_text(value: object) -> bool:
    """Whether C can read it, as UTF-8 that a null character ends."""
    return (
        isinstance(value, str)
        and "\0" not in value
        and value.encode(errors="replace").decode() == value
    )


def checked_metadata(entries: object) -> dict[str, str]:
    if not isinstance(entries, Mapping):
        raise TypeError(f"metadata: expected a dict of str by str, got {type(entries).__name__}")
    for key, value in entries.items():
        if not isinstance(key, str) or not isinstance(value, str):
            raise TypeError(f"metadata: expected str by str, got {value!r} for {key!r}")
        if not is_text(key + value):
            raise ValueError(f"metadata: {key!r} holds a null character or a lone surrogate")
    return dict(entries)
