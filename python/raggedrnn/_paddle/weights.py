"""Paddle's recurrent layers, and the weights of its recurrent operators."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from raggedrnn import _arrays, _layouts, _options
from raggedrnn._arrays import Tensor
from raggedrnn._cell import GruCell, Layer, LstmCell, check_widths
from raggedrnn._found import Found, home_of
from raggedrnn._paddle.layout import cell_from_paddle
from raggedrnn._torch.weights import find as find_by_pytorchs_keys

_KEY = re.compile(
    r"(?P<owner>|.*?\.)(?:(?P<layer>\d+\.)?(?P<cell>cell|cell_fw|cell_bw)\.)?"
    r"(?P<part>(?:weight|bias)_[ih]h|weight_ho)"
)


def find(source: Any, activation: Any, is_reverse: bool, origin_mode: bool) -> list[Found]:
    _options.flag("is_reverse", is_reverse)
    _options.flag("origin_mode", origin_mode)
    if isinstance(source, list | tuple):
        cell = cell_of_operator(source, activation or "tanh", origin_mode)
        return [
            Found("", type(cell), lambda: [Layer(backward=cell) if is_reverse else Layer(cell)])
        ]
    if origin_mode:
        raise ValueError("origin_mode: expected only with an operator's weights")
    if isinstance(source, Mapping):
        found = find_by_pytorchs_keys(_with_pytorchs_keys(source), activation)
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
    if not (found := list(_within(source))):
        raise ValueError(f"found no GRU, LSTM or SimpleRNN in the {type(source).__name__}")
    return found


def _within(layer: Any, name: str = "") -> Iterator[Found]:
    """The outermost recurrent layers."""
    is_recurrent = any(base.__module__ == "paddle.nn.layer.rnn" for base in type(layer).__mro__)
    cells = [part for part in (layer, *layer.sublayers()) if hasattr(part, "weight_hh")]
    if is_recurrent and cells:
        yield Found(name, _found_in(cells[0]).kind, partial(_of_layer, layer))
        return
    for key, child in layer.named_children():
        yield from _within(child, f"{name}.{key}".removeprefix("."))


def _found_in(cell: Any) -> Found:
    return find_by_pytorchs_keys(
        _with_pytorchs_keys(cell.state_dict()), getattr(cell, "activation", None)
    )[0]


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
    has_own_forward = not home_of(layer.forward).startswith("paddle.nn.")
    if has_own_forward or layer._forward_pre_hooks or layer._forward_post_hooks:
        raise ValueError(
            f"the {type(layer).__name__} has its own forward or hooks, which may change its "
            "result: to import just its weights, pass its state_dict()"
        )
    if hasattr(layer, "weight_hh"):
        _check_functions(layer)
        return _found_in(layer).layers()
    if hasattr(layer, "cell_fw"):
        return [Layer(*(_of_layer(cell)[0].forward for cell in (layer.cell_fw, layer.cell_bw)))]
    if hasattr(layer, "cell"):
        read = partial(_of_layer, layer.cell)
        return _reversed(read) if layer.is_reverse else read()
    return [each for child in layer.children() for each in _of_layer(child)]


def _check_functions(cell: Any) -> None:
    """A cell calls the functions that it holds, whatever its `activation` says."""
    paddle = sys.modules["paddle"]
    simple = paddle.nn.functional.relu if getattr(cell, "activation", "") == "relu" else paddle.tanh
    usual = {
        "_gate_activation": paddle.nn.functional.sigmoid,
        "_activation": paddle.tanh,
        "_activation_fn": simple,
    }
    for name, function in usual.items():
        if getattr(cell, name, function) is not function:
            raise ValueError(
                f"the {type(cell).__name__} has its own {name}: to import just its weights, pass "
                "its state_dict()"
            )


def _reversed(read: Callable[[], list[Layer]]) -> list[Layer]:
    first, *others = read()
    if others or first.backward:
        raise ValueError("is_reverse: expected the weights of a single cell")
    return [Layer(backward=first.forward)]


def cell_of_operator(weights: Sequence[Tensor], activation: Any, origin_mode: bool) -> Any:
    if len(weights) not in (2, 3):
        raise ValueError(f"source: expected WeightX, WeightH and Bias, got {len(weights)} arrays")
    names = ("WeightX", "WeightH", "Bias")
    for name, matrix in zip(names[:2], weights, strict=False):
        check_widths(name, _arrays.as_numpy(name, matrix).shape, LstmCell._GATES)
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
