"""How an operator is described.

Each is a function of values, written as for NumPy. Its parameters are the node's inputs and
attributes, under ONNX's names, so that one parameter serves where an attribute became an input in a
later version. A node with an attribute that its function does not name is refused.
"""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from raggedrnn._onnx.graph import onnx

ANY = 1 << 30


class Node(NamedTuple):
    """Given to a function that has a keyword parameter `node`."""

    proto: onnx.NodeProto
    opset: int
    graph: Any


@dataclass(frozen=True)
class Operator:
    function: Callable[..., Any]
    computed: Collection[int]  # The inputs that need not be constants.
    folds: bool  # It takes constants too, which otherwise go to ONNX's own evaluator.
    choices: dict[str, Collection[Any]]  # The attributes of which only some values are taken.
    parameters: set[str]


OPERATORS: dict[str, Operator] = {}

Function = TypeVar("Function", bound=Callable[..., Any])


def operator(
    *names: str,
    computed: int | Collection[int] = ANY,
    folds: bool = False,
    more: Collection[str] = (),
    **choices: Collection[Any],
) -> Callable[[Function], Function]:
    """`computed` may be a count of first inputs. `more` names attributes that it reads itself."""

    def register(function: Function) -> Function:
        inputs = range(computed) if isinstance(computed, int) else computed
        parameters = {*inspect.signature(function).parameters, *more}
        OPERATORS.update(
            dict.fromkeys(names, Operator(function, inputs, folds, choices, parameters))
        )
        return function

    return register


def ints(value: Any) -> list[int]:
    """From an attribute's list or an input's array."""
    return [int(each) for each in (value.ravel() if hasattr(value, "ravel") else value)]


def axis_of(axis: Any, rank: int) -> int:
    number = int(axis.item() if hasattr(axis, "item") else axis)
    if not -rank <= number < rank:
        raise ValueError(f"there is no axis {number} among {rank}")
    return number % rank
