"""Recognises the equations of a GRU, an LSTM or a plain RNN in the symbols of a Loop's body."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from raggedrnn import _layouts
from raggedrnn._arrays import Array
from raggedrnn._cell import Cell, ElmanCell, GruCell, LstmCell
from raggedrnn._onnx.symbols import Affine, Applied, Frame, State


@dataclass(frozen=True)
class Step:
    """A step that a standard node computes."""

    kind: type[Cell]
    x: Frame
    states: list[State]  # h, and perhaps c.
    weights: dict[str, Array]  # In ONNX's layout.
    attributes: dict[str, Any]


@dataclass(frozen=True)
class _Match:
    kind: type[Cell]
    states: list[State]
    sums: list[Affine]  # Of x and h, for each gate in our order.
    functions: list[Any]  # The Applied of each kind of activation, or None for a linear one.
    behind_reset: Array | None = None  # The bias that a GRU's reset multiplies.
    attributes: dict[str, Any] = field(default_factory=dict)


def find_step(updates: dict[State, Any]) -> Step | None:
    """From the next value of each carried state."""
    for h, new_h in updates.items():
        for match in (*_grus(h, new_h), *_lstms(h, new_h, updates), *_plain_rnns(h, new_h)):
            if step := _checked(match):
                return step
    return None


def is_projected_lstm(updates: dict[State, Any]) -> bool:
    """Whether some state is an LSTM's output times a matrix."""
    return any(
        next(_lstms(h, rows, updates), None)
        for h, new_h in updates.items()
        if isinstance(new_h, Affine)
        for rows in new_h.matrices
    )


def _either_way(value: Any, operator: str) -> list[tuple[Any, ...]]:
    is_it = isinstance(value, Applied) and value.operator == operator
    return [value.operands, value.operands[::-1]] if is_it else []


def _factors_beside(value: Any, known: Any) -> list[Any]:
    return [other for factor, other in _either_way(value, "Mul") if factor == known]


def _activated(value: Any) -> tuple[Any, Any]:
    """The function, if it is not linear, and its argument."""
    has_function = isinstance(value, Applied) and value.operator in ("Tanh", "Relu")
    return (value, value.operands[0]) if has_function else (None, value)


def _alike(*functions: Any) -> bool:
    return len({each and (each.operator, each.slope) for each in functions}) == 1


def _are_gates(*gates: Any) -> bool:
    if not all(isinstance(g, Applied) and g.operator in ("Sigmoid", "HardSigmoid") for g in gates):
        return False
    return _alike(*gates)


def _plain_rnns(h: State, new_h: Any) -> Iterator[_Match]:
    function, total = _activated(new_h)
    if function:
        yield _Match(ElmanCell, [h], [total], [function])


def _grus(h: State, new_h: Any) -> Iterator[_Match]:
    """h' = z * h + (1 - z) * candidate."""
    for kept, added in _either_way(new_h, "Add"):
        for z in _factors_beside(kept, h):
            for rest, candidate in _either_way(added, "Mul"):
                if (z,) not in _either_way(rest, "OneMinus"):
                    continue
                function, argument = _activated(candidate)
                for r, total, bias in _resets(argument, h):
                    if _are_gates(z, r):
                        sums = [z.operands[0], r.operands[0], total]
                        after = {"linear_before_reset": int(bias is not None)}
                        yield _Match(GruCell, [h], sums, [z, function], bias, after)


def _resets(argument: Any, h: State) -> Iterator[tuple[Any, Affine, Array | None]]:
    """r, the candidate's sum without it, and any bias that it multiplies."""
    if isinstance(argument, Affine) and h not in argument.matrices:  # x W + (r * h) U + b
        for rows in argument.matrices:
            for r in _factors_beside(rows, h):
                matrices = {h if key is rows else key: m for key, m in argument.matrices.items()}
                yield r, Affine(matrices, argument.bias), None
    for of_x, gated in _either_way(argument, "Add"):  # x W + b + r * (h U + d)
        for r, of_h in _either_way(gated, "Mul"):
            if not (isinstance(of_x, Affine) and isinstance(of_h, Affine)):
                continue
            if list(of_h.matrices) == [h] and h not in of_x.matrices:
                yield r, Affine(of_x.matrices | of_h.matrices, of_x.bias), of_h.bias


def _lstms(h: State, new_h: Any, updates: dict[State, Any]) -> Iterator[_Match]:
    """c' = f * c + i * g, and h' = o * a(c')."""
    for o, shown in _either_way(new_h, "Mul"):
        outer, new_c = _activated(shown)
        for c in (state for state, value in updates.items() if value is new_c):
            for kept, added in _either_way(new_c, "Add"):
                for f in _factors_beside(kept, c):
                    for i, g in _either_way(added, "Mul"):
                        inner, total = _activated(g)
                        if _are_gates(i, f, o) and _alike(inner, outer):
                            sums = [i.operands[0], f.operands[0], total, o.operands[0]]
                            yield _Match(LstmCell, [h, c], sums, [i, inner, outer])


def _checked(match: _Match) -> Step | None:
    """Each sum must be of one frame and h, and of nothing else, with no broadcasting."""
    h, sums = match.states[0], match.sums
    if not all(isinstance(total, Affine) for total in sums):
        return None
    x = next((rows for rows in sums[0].matrices if isinstance(rows, Frame)), None)
    if x is None or any(total.matrices.keys() != {x, h} for total in sums):
        return None
    inputs, units = sums[0].matrices[x].shape
    shapes = {(total.matrices[x].shape, total.matrices[h].shape) for total in sums}
    if shapes != {((inputs, units), (units, units))}:
        return None

    def theirs(blocks: list[Array]) -> Array:
        return _layouts.to_theirs(np.hstack(blocks), _layouts.ONNX[match.kind])

    second_bias = [np.zeros(units, np.float32)] * len(sums)
    if match.behind_reset is not None:
        second_bias[-1] = match.behind_reset
    weights = {
        "W": theirs([total.matrices[x] for total in sums])[None],
        "R": theirs([total.matrices[h] for total in sums])[None],
        "B": np.hstack([theirs([total.bias for total in sums]), *second_bias])[None],
    }
    functions = [(f.operator, f.slope, 0.5) if f else ("Affine", 1.0, 0.0) for f in match.functions]
    attributes = match.attributes | {"hidden_size": units, "activations": [f[0] for f in functions]}
    if parameters := [f[1:] for f in functions if f[1]]:
        attributes["activation_alpha"], attributes["activation_beta"] = zip(
            *parameters, strict=True
        )
    return Step(match.kind, x, match.states, weights, attributes)
