"""PyTorch's nn.GRU and nn.GRUCell, from a module, a state dict or a safetensors file."""

import os
import re
import sys
from collections.abc import Callable, Collection
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np

from raggedrnn import _arrays, _extras
from raggedrnn._arrays import Array, Tensor
from raggedrnn._cell import GruCell, Layer
from raggedrnn._importers import Found

_PARTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
# A GRUCell's keys have no layer number.
_KEY = re.compile(
    r"(?P<owner>.*\.|)(?:weight|bias)_[ih]h(?:_l(?P<layer>\d+)(?P<reverse>_reverse)?)?"
)


def find(source: Any) -> list[Found]:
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
    if not owners:
        raise ValueError("found no GRU: no key ends like PyTorch's weight_ih_l0 or weight_ih")
    # LSTMs and plain RNNs have the same keys. They are listed, with the reason, only if no GRU is.
    grus = [owner for owner in owners if not _other_cell(owner, keys, read)]
    return [
        Found(each.removesuffix("."), partial(_layers, each, keys, read)) for each in grus or owners
    ]


def _open_module(model: Any) -> tuple[Collection[str], Callable[[str], Tensor]]:
    """Reads attributes, so that a parametrized weight is the one in effect."""
    nn = sys.modules["torch"].nn
    keys = set()
    for path, module in model.named_modules(remove_duplicate=False):
        if not isinstance(module, nn.RNNBase | nn.RNNCellBase):
            continue
        # Pruning and the old weight_norm leave a stale attribute. Their parts get it refused.
        names = [name for name, _ in module.named_parameters(recurse=False)]
        names += getattr(module, "_flat_weights_names", _PARTS)
        keys |= {f"{path}.{n}".removeprefix(".") for n in names if getattr(module, n) is not None}
    return keys, lambda key: reduce(getattr, key.split("."), model).cpu()


def _open_safetensors(path: Path) -> tuple[Collection[str], Callable[[str], Tensor]]:
    with _extras.needs("safetensors"):
        import safetensors

    path.open("rb").close()  # For the operating system's own message.
    try:
        file: Any = safetensors.safe_open(path, "numpy")
    except safetensors.SafetensorError as error:
        raise ValueError(
            f"{path}: not a valid safetensors file ({error}); "
            "PyTorch's .pt files are pickles, and are never opened"
        ) from None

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


def _layers(owner: str, keys: Collection[str], read: Callable[[str], Tensor]) -> list[Layer]:
    if kind := _other_cell(owner, keys, read):
        raise ValueError(f"expected a GRU's recurrent weights, [3H, H], got {kind}")
    for key in sorted(keys):
        name = key.removeprefix(owner)
        if (
            key.startswith(owner)
            and name.startswith(("weight", "bias", "parametrizations."))
            and not _KEY.fullmatch(name)
        ):
            raise ValueError(
                f"{key} is no part of a plain GRU: remove pruning and weight norms before importing"
            )
    matches = [m for key in keys if (m := _KEY.fullmatch(key)) and m["owner"] == owner]
    numbers = [int(match["layer"]) for match in matches if match["layer"]]
    directions = ["", "_reverse"] if any(match["reverse"] for match in matches) else [""]
    parts = _PARTS if any(m[0].startswith(f"{owner}bias") for m in matches) else _PARTS[:2]

    def cell(suffix: str) -> GruCell:
        names = [owner + part + suffix for part in parts]
        if missing := [name for name in names if name not in keys]:
            raise ValueError(f"the key {missing[0]} is missing")
        arrays = [_arrays.weight_array(name, read(name)) for name in names]
        return GruCell(*map(_reorder, names, arrays), reset="after")

    if not numbers:
        return [Layer(cell(""))]
    return [Layer(*(cell(f"_l{k}{d}") for d in directions)) for k in range(max(numbers) + 1)]


def _other_cell(owner: str, keys: Collection[str], read: Callable[[str], Tensor]) -> str:
    for key in {f"{owner}weight_hh", f"{owner}weight_hh_l0"}.intersection(keys):
        match np.shape(read(key)):
            case (rows, hidden) if rows >= 4 * hidden:
                return "an LSTM's"
            case (rows, hidden) if rows == hidden:
                return "a plain RNN's"
    return ""


def _reorder(name: str, array: Array) -> Array:
    """PyTorch has a row for each gate unit, in the order r, z, c."""
    if array.ndim == 0 or len(array) % 3:
        raise ValueError(f"{name}: expected 3H rows, got shape {list(array.shape)}")
    r, z, c = np.split(array, 3)
    return np.concatenate([z, r, c]).T
