"""The options that many calls share, in the form that the native module takes."""

import enum
import math
import numbers
import operator
from collections.abc import Collection
from typing import SupportsIndex, TypeVar

from raggedrnn import _core

Choice = TypeVar("Choice", bound=enum.Enum)
PRECISIONS = tuple(_core.Precision.__members__)


def isas() -> list[str]:
    """The instruction sets that this CPU runs, best first."""
    return _core.isas()


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise ValueError(f"{name}: expected {' or '.join(map(repr, choices))}, got {value!r}")


def choice(name: str, value: object, choices: type[Choice]) -> Choice:
    return choices[one_of(name, value, choices.__members__)]


def precision(value: object, name: str = "precision") -> _core.Precision:
    return choice(name, value, _core.Precision)


def flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise TypeError(f"{name}: expected True or False, got {value!r}")
    return bool(value)


def real(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name}: expected a number, got {value!r}")
    try:
        return float(value)
    except OverflowError:
        return -math.inf if value < 0 else math.inf  # Refused by name later.


def positive(name: str, value: object) -> float:
    if not 0 < (number := real(name, value)) < math.inf:
        raise ValueError(f"{name}: expected a finite, positive number, got {value!r}")
    return number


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
