"""The recurrent parts that an importer finds in a model, and the choice of one."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from raggedrnn._cell import Cell
from raggedrnn._warnings import warn

NO_LAYERS = "has no GRU node, and no LSTM or RNN"
_OWNERS = {"GRU": "a GRU's", "LSTM": "an LSTM's", "RNN": "a plain RNN's"}


@dataclass(frozen=True)
class Found:
    """A GRU, LSTM or plain RNN within a model."""

    name: str
    kind: type[Cell]  # Or Dense, for a whole model that has no cell.
    # Reads the weights. Raises ValueError with the reason if we cannot compute them exactly.
    layers: Callable[[], list[Any]]
    # What the model gives it that its layers do not hold, by the argument that would.
    caveats: Callable[[], dict[str, str]] = dict
    # Why it would be left to ONNX Runtime within its model, or "".
    reason_to_leave: Callable[[], str] = str
    was_a_loop: bool = False
    # For a file that holds a whole model: the arguments of its Rnn, but for the layers.
    whole: dict[str, Any] | None = None
    precision: str = "f32"  # If the user names none. A quantized layer's is int8.

    def warn(self, *, given: Collection[str] = (), flags: bool = False) -> None:
        for argument, caveat in self.caveats().items():
            if argument not in given:
                way = "--activation" if flags and argument == "activation" else f"{argument}="
                warn(f"{self.name or 'the model'} {caveat}: pass it as {way}")


@dataclass(frozen=True)
class LeftLoop:
    """A loop in an ONNX model that did not prove to be a recurrent layer."""

    name: str
    reason: str
    multiplies: bool  # Whether it may be a recurrent layer at all.


def home_of(function: object) -> str:
    """The module whose code a function is. functools.wraps would lend it another's `__module__`."""
    return str(
        getattr(function, "__globals__", {}).get("__name__") or getattr(function, "__module__", "")
    )


def require_any(found: list[Found], loops: list[LeftLoop]) -> list[Found]:
    if not found:
        raise ValueError(
            f"the model {NO_LAYERS}, and the loop {loops[0].name!r} cannot be taken for one: "
            f"{loops[0].reason}"
        )
    return found


def select(found: Sequence[Found], name: str | None, argument: str, kind: type[Cell]) -> Found:
    """The one of that kind and name, or the only one. `argument` is how the user gives a name."""
    named = [each for each in found if name in (None, each.name)]
    matches = [each for each in named if issubclass(each.kind, kind)]
    for preferred in (matches, [each for each in matches if not each.was_a_loop]):
        if len(preferred) == 1:
            return preferred[0]
    if named and not matches and not named[0].whole:
        raise ValueError(
            f"found no {kind._KIND} node or module, but {_OWNERS[named[0].kind._KIND]} weights: "
            "import them with Rnn"
        )
    names = ", ".join(
        repr(each.name) for each in found if each.whole or issubclass(each.kind, kind)
    )
    if name is not None:
        raise ValueError(f"{argument}: expected one of {names or 'none'}, got {name!r}")
    kinds = " and ".join(sorted({f"{each.kind._KIND}s" for each in matches}))
    raise ValueError(f"the model has {len(matches)} {kinds}, so give {argument} one of: {names}")
