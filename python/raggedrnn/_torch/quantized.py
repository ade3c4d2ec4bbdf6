"""PyTorch's dynamically quantized GRU, LSTM and cells, whose weights are packed objects."""

import sys
from typing import Any

HOME = "torch.ao.nn.quantized.dynamic.modules.rnn"


def classes(*names: str) -> tuple[Any, ...]:
    """PyTorch imports them itself. It has announced their removal, and then there are none."""
    home = sys.modules.get(HOME)
    return tuple(getattr(home, name) for name in names if home)


def is_dynamic(module: object) -> bool:
    return isinstance(module, classes("RNNBase", "RNNCellBase"))


def packs_of(module: Any) -> list[object]:
    """They never change: other weights come in other packs."""
    if hasattr(module, "_all_weight_values"):
        return [each.param for each in module._all_weight_values]
    return [module._packed_weight_ih, module._packed_weight_hh]


def weights_of(module: Any) -> dict[str, Any]:
    """What the codes stand for, under the names of the float module's parameters."""
    parts = module._weight_bias()
    weights = {name: each.dequantize() for name, each in parts["weight"].items()}
    return weights | {name: each for name, each in parts["bias"].items() if each is not None}


def default_precision(module: Any) -> str:
    """quantize_dynamic can also round weights to float16, and then multiplies in f32."""
    if not is_dynamic(module):
        return "f32"
    dtype = module.dtype if hasattr(module, "_all_weight_values") else module.weight_dtype
    return "int8" if str(dtype) == "torch.qint8" else "f32"
