"""Finds the GRUs in other frameworks' models, and converts their weights to layers."""

import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from raggedrnn._cell import Layer


@dataclass(frozen=True)
class Found:
    """A GRU within a model."""

    name: str
    # Reads the weights. Raises ValueError with the reason if we cannot compute them exactly.
    layers: Callable[[], list[Layer]]
    # What the model gives this GRU that its layers do not hold, by the argument that would.
    caveats: Callable[[], dict[str, str]] = dict
    # Why it would be left to ONNX Runtime within its model, or "".
    reason_to_leave: Callable[[], str] = str

    def warn(self, *, given: Collection[str] = ()) -> None:
        for argument, caveat in self.caveats().items():
            if argument not in given:
                warnings.warn(f"{self.name} {caveat}: pass it as {argument}=", stacklevel=3)


def select(found: Sequence[Found], name: str | None, argument: str) -> Found:
    """The GRU of that name, or the only one. `argument` is how the user gives a name."""
    matches = [gru for gru in found if name in (None, gru.name)]
    if len(matches) == 1:
        return matches[0]
    names = ", ".join(repr(gru.name) for gru in found)
    if name is None:
        raise ValueError(f"the model has {len(found)} GRUs, so give {argument} one of: {names}")
    raise ValueError(f"{argument}: expected one of {names}, got {name!r}")
