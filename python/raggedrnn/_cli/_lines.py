"""Turns a stream of bytes into batches of lines, in bounded memory."""

import codecs
import io
from collections.abc import Iterable, Iterator
from itertools import chain


def line_batches(
    chunks: Iterable[bytes], *, name: str, encoding: str, max_length: int
) -> Iterator[list[str]]:
    """Yields the lines that each chunk completes, before it asks for the next chunk.

    A line ends at LF, CRLF, CR or the end of the input, and nowhere else (U+2028 is text). Line
    ends and a leading byte-order mark are dropped. Bytes that do not decode, and a line that
    passes `max_length` characters, raise a ValueError that starts with `name` and the line number.
    """
    decoder = codecs.getincrementaldecoder(encoding)()
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    next_number = 1
    unfinished = ""
    at_start = True
    for chunk in chain(chunks, [b""]):
        at_end = not chunk
        try:
            text = newlines.decode(decoder.decode(chunk, at_end), at_end)
        except UnicodeError as error:
            number = next_number + newlines.decode(_text_before(error), True).count("\n")
            raise ValueError(
                f"{name}, line {number}: not valid {encoding}; name the input's encoding with "
                "--encoding, such as gb18030 (which covers GBK), big5, utf-16 or utf-16-le"
            ) from None
        if at_start and text:
            text, at_start = text.removeprefix("\N{BYTE ORDER MARK}"), False

        *lines, unfinished = (unfinished + text).split("\n")
        for number, line in enumerate([*lines, unfinished], next_number):
            if len(line) > max_length:
                raise ValueError(
                    f"{name}, line {number}: longer than the limit of {max_length:,} characters; "
                    "put each sentence or paragraph on a line of its own"
                )
        if at_end and unfinished:
            lines.append(unfinished)
        if lines:
            yield lines
        next_number += len(lines)


def _text_before(error: UnicodeError) -> str:
    """The part of the failed chunk that was valid, which serves only to number the bad line."""
    if not isinstance(error, UnicodeDecodeError):
        return ""
    return error.object[: error.start].decode(error.encoding, "replace")
