"""Paddle's recurrent layers, and the weights of its recurrent operators."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from raggedrnn import _arrays, _layouts, _options
from raggedrnn._arrays import Tensor
from raggedrnn._cell import GruCell, Layer, LstmCell
from raggedrnn._importers import Found, torch
from raggedrnn._paddle_layout import cell_from_paddle

_KEY = re.compile(
    r"(?P<owner>|.*?\.)(?:(?P<layer>\d+\.)?(?P<cell>cell|cell_fw|cell_bw)\.)?"
    r"(?P<part>(?:weight|bias)_[ih]h|weight_ho)"
)


def find(source: Any, activation: Any, is_reverse: bool, origin_mode: bool) -> list[Found]:
    _options.flag("is_reverse", is_reverse)
    _options.flag("origin_mode", origin_mode)
    if isinstance(source, list | tuple):
        cell = _of_operator(source, activation or "tanh", origin_mode)
        return [
            Found("", type(cell), lambda: [Layer(backward=cell) if is_reverse else Layer(cell)])
        ]
    if origin_mode:
        raise ValueError("origin_mode: expected only with an operator's weights")
    if isinstance(source, Mapping):
        found = torch.find(_with_pytorchs_keys(source), activation)
        if is_reverse:
            return [replace(each, layers=partial(_reversed, each.layers)) for each in found]
        return found
    if not hasattr(source, "named_sublayers"):
        raise TypeError(
            "source: expected a Paddle layer, a state dict or a list of an operator's weights, "
            f"got {type(source).__name__}"
        )
    if activation is not None or is_reverse:
        raise ValueError("activation and is_reverse: expected only with weights, not with a layer")
    weights, layers = _with_pytorchs_keys(source.state_dict()), dict(source.named_sublayers())
    return [
        replace(each, layers=partial(_of_layer, layers.get(each.name, source)), caveats=dict)
        for each in torch.find(weights)
    ]


def _with_pytorchs_keys(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """A stack lists its weights twice: under PyTorch's keys, which name the wrong tensors once
    there is a projection, and under those of its cells."""
    matches = [match for key in weights if (match := _KEY.fullmatch(key))]
    stacks = {m["owner"] for m in matches if m["layer"] and f"{m['owner']}weight_ih_l0" in weights}
    result = {key: weights[key] for key in weights if not key.startswith(tuple(stacks))}
    for match in matches:
        owner, layer, value = match["owner"], match["layer"] or "", weights[match[0]]
        result.pop(match[0], None)
        if owner not in stacks:  # The number is a place in some list, and no layer of a stack.
            owner, layer = owner + layer, ""
        suffix = f"_l{layer[:-1] or 0}" + ("_reverse" if match["cell"] == "cell_bw" else "")
        if match["part"] == "weight_ho":
            result[f"{owner}weight_hr{suffix}"] = _arrays.as_numpy(match[0], value).T
        else:
            result[owner + match["part"] + suffix] = value
    return result


def _of_layer(layer: Any) -> list[Layer]:
    parts = [layer, *layer.sublayers()]
    for part in parts:
        has_own_forward = not part.forward.__module__.startswith("paddle.nn.")
        if has_own_forward or part._forward_pre_hooks or part._forward_post_hooks:
            raise ValueError(
                f"the {type(part).__name__} has its own forward or hooks, which may change its "
                "result: to import just its weights, pass its state_dict()"
            )
    cell = next(part for part in parts if hasattr(part, "weight_hh"))
    weights = _with_pytorchs_keys(layer.state_dict())
    read = torch.find(weights, getattr(cell, "activation", None))[0].layers
    return _reversed(read) if getattr(layer, "is_reverse", False) else read()


def _reversed(read: Callable[[], list[Layer]]) -> list[Layer]:
    first, *others = read()
    if others or first.backward:
        raise ValueError("is_reverse: expected the weights of a single cell")
    return [Layer(backward=first.forward)]


def _of_operator(weights: Sequence[Tensor], activation: Any, origin_mode: bool) -> Any:
    if len(weights) not in (2, 3):
        raise ValueError(f"source: expected WeightX, WeightH and Bias, got {len(weights)} arrays")
    names = ("WeightX", "WeightH", "Bias")
    w, u, *bias = (
        _arrays.weight_array(*each)
        for each in zip(names, weights, strict=False)
        if each[1] is not None or each[0] != "Bias"
    )
    kind = _layouts.kind_with(*u.shape[::-1]) if u.ndim == 2 else None
    if kind is GruCell:
        cell = cell_from_paddle(
            w, u, bias[0].reshape(1, -1) if bias else None, origin_mode=origin_mode
        )
        return replace(cell, activation=activation)
    if kind is not LstmCell:
        raise ValueError(f"WeightH: expected shape [H, 4H] or [H, 3H], got {list(u.shape)}")
    if origin_mode:
        raise ValueError("origin_mode: expected only for a GRU")
    columns = u.shape[1]
    if bias and bias[0].size not in (columns, columns + 3 * len(u)):
        raise ValueError(f"Bias: expected shape [1, 4H] or [1, 7H], got {list(bias[0].shape)}")
    peepholes = bias[0].ravel()[columns:] if bias and bias[0].size > columns else None
    arrays = zip(names, [w, u, *(b.ravel()[:columns] for b in bias)], strict=False)
    ours = [_layouts.to_ours(name, a.T, _layouts.PADDLE_LSTM_OPERATOR) for name, a in arrays]
    return LstmCell(*ours, peepholes=peepholes, activation=activation)
