"""PyTorch's recurrent modules and cells, from a module, a state dict or a safetensors file."""

import operator
import os
import re
import sys
from collections.abc import Callable, Collection, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from raggedrnn import _arrays, _extras, _formats, _layouts
from raggedrnn._arrays import Array, Tensor
from raggedrnn._cell import Cell, GruCell, Layer, LstmCell, check_widths
from raggedrnn._found import Found, home_of
from raggedrnn._torch import quantized
from raggedrnn._warnings import warn

_PARTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
# A cell's keys have no layer number.
_KEY = re.compile(
    r"(?P<owner>.*\.|)(?:(?:weight|bias)_[ih]h|weight_hr)(?:_l(?P<layer>\d+)(?P<reverse>_reverse)?)?"
)
_MODES = {"RNN_TANH": "tanh", "RNN_RELU": "relu"}

# What the forward of PyTorch's modules calls, and a subclass could change its result through.
METHODS_OF_FORWARD = ("permute_hidden", "_init_flat_weights", "_update_flat_weights")


def find(source: Any, activation: str | None = None) -> list[Found]:
    """Each is named by its path within the model, which is "" for the model itself."""
    if isinstance(source, str | os.PathLike):
        keys, read = _open_safetensors(Path(source))
    elif hasattr(source, "named_modules"):
        keys, read = _open_module(source)
    elif hasattr(source, "keys"):
        keys, read = {key for key in source if isinstance(key, str)}, source.__getitem__
    else:
        raise TypeError(
            "source: expected a module, a state dict or the path of a safetensors file, "
            f"got {type(source).__name__}"
        )
    owners = sorted({match["owner"] for key in keys if (match := _KEY.fullmatch(key))})
    if (
        any(key.endswith(("_all_weight_values.0.param", "_packed_weight_ih")) for key in keys)
        and not owners
    ):
        raise ValueError("this is the state dict of a quantized model: pass the module itself")
    if not owners:
        raise ValueError(
            "found no GRU, LSTM or RNN: no key ends like PyTorch's weight_ih_l0 or weight_ih"
        )

    def found(owner: str) -> Found:
        name, kind = owner.removesuffix("."), _kind_of(owner, keys, read)
        module = source.get_submodule(name) if hasattr(source, "named_modules") else None
        # An nn.RNN computes by its mode, and its cell by its nonlinearity.
        own = _MODES.get(getattr(module, "mode", "")) or getattr(module, "nonlinearity", None)

        def layers() -> list[Layer]:
            is_shown = kind._KIND != "RNN" or own is not None
            if is_shown and activation not in (None, own or "tanh"):
                raise ValueError("activation: expected only for the weights of a plain RNN")
            result = _layers(owner, keys, read, kind, own or activation or "tanh")
            if module is not None:
                _warn_unless_plain(source, name)
            return result

        def caveats() -> dict[str, str]:
            is_guess = kind._KIND == "RNN" and not (own or activation)
            return (
                {"activation": "does not show its nonlinearity, so tanh is assumed"}
                if is_guess
                else {}
            )

        return Found(name, kind, layers, caveats, precision=quantized.default_precision(module))

    return list(map(found, owners))


def _open_module(model: Any) -> tuple[Collection[str], Callable[[str], Tensor]]:
    """Reads attributes, so that a parametrized weight is the one in effect."""
    nn = sys.modules["torch"].nn
    keys, unpacked = set(), dict[str, Tensor]()
    for path, module in model.named_modules(remove_duplicate=False):
        if quantized.is_dynamic(module):
            weights = quantized.weights_of(module).items()
            unpacked |= {f"{path}.{name}".removeprefix("."): value for name, value in weights}
        if not isinstance(module, nn.RNNBase | nn.RNNCellBase):
            continue
        # Pruning and the old weight_norm leave a stale attribute. Their parts get it refused.
        names = [name for name, _ in module.named_parameters(recurse=False)]
        names += _weight_names(module)
        present = [name for name in names if getattr(module, name, None) is not None]
        keys |= {f"{path}.{name}".removeprefix(".") for name in present}

    def read(key: str) -> Tensor:
        return unpacked[key] if key in unpacked else reduce(getattr, key.split("."), model).cpu()

    return keys | unpacked.keys(), read


def _weight_names(module: Any) -> Sequence[str]:
    return getattr(module, "_flat_weights_names", _PARTS)


def _warn_unless_plain(model: Any, path: str) -> None:
    module = model.get_submodule(path)
    if extra := _more_than_weights(module) or _weight_kept_outside(model, path):
        warn(
            f"the {type(module).__name__} has {extra}, which is left out and may change its "
            "result: if its weights are all that you want, pass its state_dict()"
        )


def _weight_kept_outside(model: Any, path: str) -> str:
    """A wrapper that drops weights keeps the real one, and gives the module a copy at each call."""
    names = _weight_names(model.get_submodule(path))
    while path:
        path = path.rpartition(".")[0]
        for outer, _ in model.get_submodule(path).named_parameters(recurse=False):
            if any(name in outer for name in names):
                return f"a wrapper that holds {outer}"
    return ""


def _more_than_weights(module: Any) -> str:
    """What a module has, beside its weights, that its result could depend on."""
    torch = sys.modules["torch"]
    for name in ("forward", "__call__", "_call_impl", *METHODS_OF_FORWARD):
        if name in vars(module) or not _is_pytorchs_method(type(module), name):
            return f"its own {name}"
    if module._forward_pre_hooks or module._forward_hooks:
        return "forward hooks"
    if quantized.is_dynamic(module):
        return ""
    parametrized = getattr(module, "parametrizations", {})
    weights = {n: getattr(module, n) for n in _weight_names(module) if n not in parametrized}
    # Wrappers that drop weights put a plain tensor among the parameters, anew for each call.
    stored = [n for n, w in module._parameters.items() if isinstance(w, torch.nn.Parameter)]
    stored += module._buffers
    for name, weight in weights.items():
        if weight is not None and type(weight) not in (torch.Tensor, torch.nn.Parameter):
            return f"a {name} of the subclass {type(weight).__name__}"
        if weight is not None and name not in stored:
            return f"a {name} that is computed, and is no parameter"
    if isinstance(module, torch.nn.RNNBase) and not parametrized:
        module._update_flat_weights()  # As its forward does first.
        if not all(map(operator.is_, weights.values(), module._flat_weights)):
            return "other _flat_weights than its parameters"
    return ""


def _is_pytorchs_method(cls: type, name: str) -> bool:
    """The drop-in's count too, since they compute the same."""
    method = getattr(cls, name, None)
    if cls.__dict__.get("_raggedrnn_original") and name == "forward":  # Ours may wrap the user's.
        method = getattr(method, "__wrapped__", method)
    return method is None or home_of(method).startswith(
        ("torch.nn.modules.", quantized.HOME, "raggedrnn.")
    )


def _open_safetensors(path: Path) -> tuple[Collection[str], Callable[[str], Tensor]]:
    with _extras.needs("safetensors"):
        import safetensors

    path.open("rb").close()  # For the operating system's own message.
    try:
        file: Any = safetensors.safe_open(path, "numpy")
    except safetensors.SafetensorError as error:
        _formats.refuse_others(path, ".safetensors")
        with path.open("rb") as stream:
            if (other := _formats.described(stream.read(512))) and "a safetensors" not in other:
                raise ValueError(f"{path}: this is {other}") from None
        raise ValueError(f"{path}: not a valid safetensors file ({error})") from None

    def read(key: str) -> Tensor:
        element_type = file.get_slice(key).get_dtype()
        if element_type == "BF16":
            _arrays.bf16()  # Makes the type known to NumPy.
        elif element_type not in ("F16", "F32", "F64"):
            raise ValueError(
                f"{key}: expected a floating type of 16 bits or more, got {element_type}"
            )
        return file.get_tensor(key)

    return set(file.keys()), read


def _layers(
    owner: str,
    keys: Collection[str],
    read: Callable[[str], Tensor],
    kind: type[Cell],
    activation: str,
) -> list[Layer]:
    for key in sorted(keys):
        name = key.removeprefix(owner)
        if (
            key.startswith(owner)
            and name.startswith(("weight", "bias", "parametrizations."))
            and not _KEY.fullmatch(name)
        ):
            raise ValueError(
                f"{key} is no part of a plain {kind._KIND}: "
                "remove pruning and weight norms before importing"
            )
    matches = [m for key in keys if (m := _KEY.fullmatch(key)) and m["owner"] == owner]
    numbers = [int(match["layer"]) for match in matches if match["layer"]]
    directions = ["", "_reverse"] if any(match["reverse"] for match in matches) else [""]
    parts = _PARTS if any(m[0].startswith(f"{owner}bias") for m in matches) else _PARTS[:2]

    is_projected = any("weight_hr" in match[0] for match in matches)

    def weight(key: str) -> Array:
        if key not in keys:
            raise ValueError(f"the key {key} is missing")
        array = _arrays.as_numpy(key, read(key))
        check_widths(key, array.shape[::-1], kind._GATES)
        return _arrays.weight_array(key, array)

    def cell(suffix: str) -> Any:
        names = [owner + part + suffix for part in parts]
        w, u, *biases = (_layouts.to_ours(n, weight(n), _layouts.TORCH[kind]) for n in names)
        options: dict[str, Any] = {"reset": "after"} if kind is GruCell else {}
        if is_projected:
            options["projection"] = weight(f"{owner}weight_hr{suffix}").T
        return _layouts.cell_of(kind, w, u, biases, activation=activation, **options)

    if not numbers:
        return [Layer(cell(""))]
    return [Layer(*(cell(f"_l{k}{d}") for d in directions)) for k in range(max(numbers) + 1)]


def _kind_of(owner: str, keys: Collection[str], read: Callable[[str], Tensor]) -> type[Cell]:
    """All kinds have the same keys, so it goes by shape. A malformed one is refused as a GRU."""
    if {f"{owner}weight_hr", f"{owner}weight_hr_l0"}.intersection(keys):
        return LstmCell
    for key in {f"{owner}weight_hh", f"{owner}weight_hh_l0"}.intersection(keys):
        match np.shape(read(key)):
            case (rows, units):
                return _layouts.kind_with(rows, units) or GruCell
    return GruCell
