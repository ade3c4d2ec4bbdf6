"""The options that many calls share, in the form that the native module takes."""

import enum
import operator
from typing import SupportsIndex, TypeVar

from raggedrnn import _core

Choice = TypeVar("Choice", bound=enum.Enum)


def isas() -> list[str]:
    """The instruction sets that this CPU runs, best first."""
    return _core.isas()


def choice(name: str, value: object, choices: type[Choice]) -> Choice:
    if isinstance(value, str) and value in choices.__members__:
        return choices[value]
    expected = " or ".join(map(repr, choices.__members__))
    raise ValueError(f"{name}: expected {expected}, got {value!r}")


def integer(name: str, value: SupportsIndex, least: int, most: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name}: expected an integer, got {value!r}") from None
    if not least <= number <= most:
        raise ValueError(f"{name}: expected {least} to {most}, got {number}")
    return number


def thread_count(threads: int | None) -> int:
    return 0 if threads is None else integer("threads", threads, 1, _core.MAX_THREADS)


def isa_name(isa: str | None) -> str:
    if isa is not None and not isinstance(isa, str):
        raise TypeError(f"isa: expected one of {isas()} or None, got {isa!r}")
    return isa or ""
