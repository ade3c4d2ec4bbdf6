"""Sound files, read and written a block at a time by libsndfile."""

import os
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import numpy as np

from raggedrnn import _formats
from raggedrnn._arrays import Array
from raggedrnn._warnings import warn

# libsndfile's formats, by suffix.
FORMATS = {
    **dict.fromkeys([".wav", ".wave"], "WAV"),
    **dict.fromkeys([".aif", ".aiff"], "AIFF"),
    **{f".{name.lower()}": name for name in ("CAF", "FLAC", "MP3", "OGG", "RF64", "W64")},
}
_KINDS_OF_WAV = ("WAV", "WAVEX", "RF64")
_LOSSY_FORMATS = ("MP3", "OGG")
_FLOAT_TYPES = ("FLOAT", "DOUBLE")
_SAMPLE_TYPES = ("PCM", "ULAW", "ALAW", *_FLOAT_TYPES)  # The starts of their names.

# libsndfile reads what it can of a damaged file, and only its log tells.
_IS_SHORT = r"(?m)^ *(RIFF|riff|Riff size|data|SSND) : \d+ \(should be|(?i:end-of-stream)"
_HAS_MORE = r"Exiting parser"
_UNKNOWN_LENGTH = 2**63 - 1
_MP3_SLACK_SAMPLES = 2 * 1152  # An MP3 file that states no length gets an estimate.
_MOST_TRAILING_BYTES = 2048  # Of padding and tags, after the sound.


def is_sound(path: Path) -> bool:
    """Whether an input is meant as sound, and not as NumPy's arrays."""
    suffix = path.suffix.lower()
    if suffix in (*FORMATS, ".npz", ".npy"):
        return suffix in FORMATS
    return path.is_file() and not is_zipfile(path)


@contextmanager
def _named(path: Path, fault: str) -> Iterator[None]:
    import soundfile  # It loads a library, which the other commands do not need.

    try:
        yield
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path}: {fault}: {error.error_string}") from None


@contextmanager
def opened(path: Path) -> Iterator["Source"]:
    import soundfile

    class InOrder(soundfile.SoundFile):  # type: ignore[misc]
        def seekable(self) -> bool:
            return False  # It would seek after each read, which makes an MP3 decoder click.

    with path.open("rb", buffering=0) as file:
        with _named(path, "it cannot be read as sound"), _formats.naming_placeholders(path):
            sound = InOrder(os.dup(file.fileno()))
        with sound:
            yield Source(path, file, sound)


class Source:
    def __init__(self, path: Path, file: Any, sound: Any) -> None:
        self.path, self._file, self._sound = path, file, sound
        self.rate, self.channels = sound.samplerate, sound.channels
        self.format, self.subtype = sound.format, sound.subtype
        self.stated_length = None if sound.frames == _UNKNOWN_LENGTH else sound.frames
        self.length = 0  # As far as it has been read.

    def blocks(self, size: int) -> Generator[Array, None, None]:
        """Of [size, channels]. At their end, a warning says if they may not be all its sound."""
        with _named(self.path, "it is damaged"):
            while len(block := self._read(size)):
                self.length += len(block)
                yield block
        fault = self._fault()
        if fault and not self.length:
            raise ValueError(f"{self.path} {fault}; no sound could be read")
        if fault:
            warn(f"{self.path} {fault}; {self.length / self.rate:.3f} s of sound were read")
        elif not self.length:
            warn(f"{self.path} has no samples, according to its header")

    def _read(self, size: int) -> Array:
        """Past the stated end, libsndfile would decode more and drop it, which hides the rest."""
        block: Array = self._sound.read(
            min(size, self._sound.frames - self.length), "float32", always_2d=True
        )
        return block

    def _fault(self) -> str:
        log = self._sound.extra_info
        if re.search(_IS_SHORT, log) or self.length + _MP3_SLACK_SAMPLES < (
            self.stated_length or 0
        ):
            return "is truncated, or was written to a pipe: it is not as long as its header says"
        is_a_stream = self.format in _LOSSY_FORMATS and self._file.seekable()
        unread = self.path.stat().st_size - self._file.tell() if is_a_stream else 0
        if unread > _MOST_TRAILING_BYTES or re.search(_HAS_MORE, log):
            return "goes on past the end that its header gives, and may be unfinished or joined"
        return ""


def write(blocks: Iterable[Array], like: Source, draft: Path, path: Path) -> dict[str, Any]:
    """Fills the draft of `path`, in the format that its name says, and returns what it has."""
    import soundfile

    kind = FORMATS.get(path.suffix.lower(), like.format)
    if kind == "WAV" and like.format in _KINDS_OF_WAV:
        kind = like.format
    subtype = like.subtype
    if kind in _LOSSY_FORMATS:
        subtype = subtype if kind == like.format else soundfile.default_subtype(kind)
    elif not subtype.startswith(_SAMPLE_TYPES):
        has_floats = soundfile.check_format(kind, "FLOAT")
        subtype = "FLOAT" if has_floats else soundfile.default_subtype(kind)
    if not soundfile.check_format(kind, subtype):
        raise ValueError(f"{path}: {kind} cannot hold the input's {subtype} samples")
    samples = clipped = 0
    settings = (like.rate, like.channels, subtype)
    with (
        draft.open("r+b") as file,
        _named(path, "writing failed"),
        soundfile.SoundFile(os.dup(file.fileno()), "w", *settings, format=kind) as target,
    ):
        for y in blocks:
            samples += len(y)
            if subtype not in _FLOAT_TYPES:  # libsndfile would wrap some types around.
                clipped += int(np.count_nonzero(np.abs(y) > 1))
                y = np.clip(y, -1, 1)
            target.write(y)
    if clipped:
        warn(f"{clipped:,} sample(s) were past full scale, and {subtype} clips them")
    return {"samples": samples, "type": subtype}
