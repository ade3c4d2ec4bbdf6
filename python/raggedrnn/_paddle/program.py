"""A saved program's operators and the values between them, whichever format it came from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(eq=False)
class Value:
    name: str = ""
    type: str = ""  # "uint8" or "bfloat16" as it was declared, or "" for any other.
    shape: list[int] = field(default_factory=list)  # With -1 for a size that is open.
    is_parameter: bool = False
    maker: Operator | None = None


@dataclass(eq=False)
class Operator:
    type: str
    inputs: dict[str, list[Value]]  # By the names that the older format has for them.
    attributes: dict[str, Any]  # By their names in lower case.

    def input(self, slot: str) -> Value | None:
        return next(iter(self.inputs.get(slot, [])), None)


class Program(NamedTuple):
    operators: list[Operator]  # In order, with those of inner blocks.
    parameters: list[str]
