"""Why PyTorch runs a call itself, and what the user can do about it."""

from typing import Any, NamedTuple

import torch
from torch import nn
from torch.utils._device import DeviceContext


class Cause(NamedTuple):
    text: str
    cure: str


_BY_HAND = "leave it out with only=, or copy its weights into a plain module"

GRADIENTS = Cause(
    "gradients are needed", "call the model under torch.no_grad() or torch.inference_mode()"
)
DROPOUT = Cause("dropout is active", "call model.eval()")
AUTOCAST = Cause("autocast is on", 'turn it off, and accelerate with precision="bf16"')
TRACING = Cause(
    "the model is being traced, exported or compiled",
    "run it eagerly, or call restore(model) to keep PyTorch's operations",
)
TRANSFORM = Cause(
    "a function transform or a mode is watching PyTorch's operations",
    "call the model outside torch.func, forward-mode autograd and modes",
)
COMPUTED_WEIGHTS = Cause(
    "the weights are computed, and are not its parameters",
    "make pruning, weight norms and parametrizations permanent by removing them",
)
OWN_FORWARD = Cause("its own forward does not call super().forward", _BY_HAND)
SCRIPTED = Cause(
    "it is scripted or traced with TorchScript", "accelerate the model that it was made from"
)
QUANTIZED = Cause(
    "PyTorch has quantized it statically",
    'accelerate the float model with precision="int8" instead',
)
TRAINING = Cause(
    "it may be part of a training step", "for inference, call model.eval() and use torch.no_grad()"
)
UNUSUAL_INPUT = Cause("the input is empty or has an unusual form", "pass a plain batch")


def overrides(method: str) -> Cause:
    return Cause(f"it has its own {method}", _BY_HAND)


def unpackable(error: Exception) -> Cause:
    return Cause(f"the weights cannot be packed ({error})", "correct them, or restore(model)")


def of_context() -> Cause | None:
    """Whatever records or changes PyTorch's operations would miss ours."""
    if torch._C._is_tracing():
        return TRACING
    if torch._C._len_torch_dispatch_stack():
        return TRACING if torch.compiler.is_exporting() else TRANSFORM
    if torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0:
        return TRANSFORM
    if torch._C._len_torch_function_stack():
        modes = torch.overrides._get_current_function_mode_stack()
        if not all(isinstance(mode, DeviceContext) for mode in modes):
            return TRANSFORM
    return AUTOCAST if torch.is_autocast_enabled("cpu") else None


def of_tensor(tensor: Any) -> Cause | None:
    """None if the tensor's memory holds its values, as f32."""
    if type(tensor) not in (torch.Tensor, nn.Parameter):
        return Cause(f"a tensor is of the subclass {type(tensor).__name__}", "use plain tensors")
    if tensor.dtype is not torch.float32:
        return Cause(f"a tensor is {tensor.dtype}", "convert the model and its input with .float()")
    if not tensor.is_cpu:
        return Cause(f"a tensor is on {tensor.device}", "move the model and its input with .cpu()")
    address = address_of(tensor)
    if not address or address % 4 or tensor.is_nested or tensor.is_neg():
        return Cause("a tensor is empty, or not plainly in memory", "use dense tensors with values")
    return None


def address_of(tensor: torch.Tensor) -> int:
    """0 if it has no memory of its own."""
    try:
        return int(tensor.data_ptr())
    except RuntimeError:
        return 0
