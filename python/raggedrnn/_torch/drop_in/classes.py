"""Puts our forward into a module's class, and takes it out again.

A module of the user's class Sub gets a new class of the same name, with this order of bases:

    new class, detour, Sub, ours, PyTorch's

Ours is just above PyTorch's, so Sub's forward runs first and reaches ours through super(). Some
code writes super(type(self), self), which would now find Sub again and recurse. So the new class
repeats Sub's methods, and the detour holds those that Sub's own super() finds.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.nn.utils import parametrize

from raggedrnn import _pickling
from raggedrnn._torch import quantized
from raggedrnn._torch.drop_in import causes, modules
from raggedrnn._torch.weights import METHODS_OF_FORWARD

_PREFIX = "_raggedrnn_"
_CHECKS_OF_FORWARD = ("check_forward_args", "check_hidden_size", "check_input")
_OF_QUANTIZED = ("forward_impl", "forward_packed", "forward_tensor", "check_forward_input")


class _EqualToOriginal(type):
    """For tools that look a module's exact type up in a table, as quantize_dynamic does."""

    def __eq__(cls, other: object) -> bool:
        return cls is other or other is vars(cls).get("_raggedrnn_original", cls)

    def __hash__(cls) -> int:
        return type.__hash__(vars(cls).get("_raggedrnn_original", cls))


def install(module: nn.Module) -> None:
    if not isinstance(module, modules.Accelerated):
        _change_class(module, accelerated_class)
        modules.BY_ID[id(module)] = module
        if "forward" in vars(module):
            vars(module)["_raggedrnn_was_wrapped"] = True


def uninstall(module: nn.Module) -> None:
    _change_class(module, lambda ours: ours._raggedrnn_original)
    modules.BY_ID.pop(id(module), None)
    for name in [name for name in vars(module) if name.startswith(_PREFIX)]:
        del vars(module)[name]


def _change_class(module: Any, change: Callable[[Any], Any]) -> None:
    old = type(module)
    if parametrize.is_parametrized(module):
        # PyTorch has put a class on top, and returns to its base with the last parametrization.
        module.__class__ = type(old.__name__, (change(old.__bases__[0]),), dict(vars(old)))
    else:
        module.__class__ = change(old)


def obstacle_of(cls: type) -> causes.Cause | None:
    """A subclass's own form of something that PyTorch's forward calls, and ours would not."""
    if cls in modules.OURS:
        return None
    theirs = next(each for each in modules.OURS if issubclass(cls, each))
    names = [*METHODS_OF_FORWARD, *_CHECKS_OF_FORWARD]
    if theirs.__module__ == quantized.HOME:
        names += _OF_QUANTIZED
    own = [name for name in names if getattr(cls, name, None) is not getattr(theirs, name, None)]
    return causes.overrides(own[-1]) if own else None


@functools.cache
def accelerated_class(original: Any) -> Any:
    theirs, ours = next(pair for pair in modules.OURS.items() if issubclass(original, pair[0]))
    # It keeps the name of its module too, by which torch.fx knows not to trace into it.
    members = {"__module__": original.__module__, "_raggedrnn_original": original}
    if original.__reduce_ex__ is theirs.__reduce_ex__:
        members["__reduce_ex__"] = _reduce
    if original is theirs:
        members["__setattr__"] = _yielding_to_quantization
        return _EqualToOriginal(original.__name__, (ours,), members)

    members["_raggedrnn_obstacle"] = obstacle_of(original)
    methods = {
        name: value
        for name, value in vars(original).items()
        if inspect.isfunction(value) or isinstance(value, property)
    }
    inherited: dict[str, Any] = {name: _Inherited(original, name) for name in methods}
    # Neither the user's __init_subclass__ nor their metaclass may take ours for a class of theirs.
    detour = type("Detour", (), inherited | {"__init_subclass__": classmethod(lambda cls: None)})
    if original.forward is not theirs.forward:
        members["forward"] = _noticing_bypass(original.forward)
    bases = detour, original, ours
    return type.__new__(type(original), original.__name__, bases, methods | members)


def _yielding_to_quantization(module: Any, name: str, value: Any) -> None:
    """quantize_dynamic marks the modules that it will replace, and then wants their very types."""
    module._raggedrnn_original.__setattr__(module, name, value)
    if name == "qconfig" and value and getattr(value.activation(), "is_dynamic", False):
        uninstall(module)


class _Inherited:
    """An attribute as super() finds it from within `owner`."""

    def __init__(self, owner: type, name: str) -> None:
        self._owner, self._name = owner, name

    def __get__(self, instance: object, cls: type) -> Any:
        return getattr(super(self._owner, cls if instance is None else instance), self._name)


def _noticing_bypass(own_forward: Any) -> Any:
    """A subclass's forward may call nn.GRU.forward by name, or compute something else."""

    @functools.wraps(own_forward)
    def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return own_forward(self, *args, **kwargs)
        service = modules.service_of(self)
        before = service.served + service.fallbacks.total()
        result = own_forward(self, *args, **kwargs)
        if service.served + service.fallbacks.total() == before:
            service.step_aside(causes.OWN_FORWARD)
        return result

    return forward


def _reduce(module: Any, protocol: object) -> Any:
    state = module.__getstate__() | {"_raggedrnn_service": None}
    version = _pickling.version_for(module._raggedrnn_precision)
    if quantized.is_dynamic(module):
        version = _pickling.WITH_QUANTIZED_MODULES
    return _restore, (version, module._raggedrnn_original), state


def _restore(version: int, original: Any) -> Any:
    _pickling.check_version(version)
    return object.__new__(accelerated_class(original))


_restore.__module__ = "raggedrnn.torch"  # Pickles name it, so its path and arguments are fixed.
