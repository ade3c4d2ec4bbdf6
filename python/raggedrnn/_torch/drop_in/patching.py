"""Serves every recurrent module in the process, by replacing the forward of PyTorch's classes."""

from __future__ import annotations

import functools
import threading
import types
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.utils.weak import WeakIdKeyDictionary

from raggedrnn._torch import quantized
from raggedrnn._torch.drop_in import calls, causes, classes, modules
from raggedrnn._torch.drop_in.causes import Cause
from raggedrnn._torch.drop_in.service import Service, Voice
from raggedrnn._tracing import untraced

_active: list[Patch] = []  # The last one serves.
_replaced: dict[Any, Any] = {}  # Our forward, by class.
_lock = threading.Lock()


class Patch:
    """In effect until `undo`, or the end of its with block. It stores nothing in any module."""

    def __init__(self, precision: str | None, voice: Voice) -> None:
        self._precision, self._voice = precision, voice
        self._services: dict[nn.Module, Service] = WeakIdKeyDictionary()
        self._history: list[Service] = []  # Also those of modules that are gone.
        self._expects_training = False

    def __enter__(self) -> Patch:
        with _lock:
            for cls in modules.OURS.keys() - _replaced.keys():
                cls.forward = _replaced[cls] = _forward_for(cls.forward)
            if self not in _active:
                _active.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()

    def undo(self) -> None:
        """Gives PyTorch its own methods again, unless another patch is in effect."""
        self._suspend()
        for service in self._history:
            service.forget_weights()

    def _suspend(self) -> None:
        with _lock:
            if self in _active:
                _active.remove(self)
            # A forward that someone has wrapped since must stay, and now passes its calls on.
            for cls in [c for c, ours in _replaced.items() if c.forward is ours and not _active]:
                cls.forward = _replaced.pop(cls).__wrapped__

    def _expect_training(self) -> None:
        self._expects_training = True

    def _serve(self, module: nn.Module, theirs: Callable[[], Any], input: Any, hx: Any) -> Any:
        service = self._service_of(module)
        run = calls.run_step if isinstance(module, modules.CELLS) else calls.run_sequences
        obstacle = self._obstacle_of_training(module) or classes.obstacle_of(type(module))
        return service.result_of(obstacle or run(module, service, input, hx), theirs)

    def _service_of(self, module: nn.Module) -> Service:
        if (service := self._services.get(module)) is None:
            precision = self._precision or quantized.default_precision(module)
            service = Service(
                f"{module._get_name()}({module.extra_repr()})", precision, self._voice
            )
            self._services[module] = service
            self._history.append(service)
            weakref.finalize(module, service.forget_weights).atexit = False
        return service

    def _obstacle_of_training(self, module: nn.Module) -> Cause | None:
        """Even a call that needs no gradients shapes them, if it is that of a frozen part or of a
        target network, or a checkpoint's first pass. That one runs within an autograd Function."""
        if module.training and torch.is_grad_enabled():
            self._expect_training()
        is_in_function = not (torch._C._is_fwd_grad_enabled() or torch.is_inference_mode_enabled())
        is_training = is_in_function or (module.training and self._expects_training)
        return causes.TRAINING if is_training else None


def usual_voice() -> Voice:
    """A patch covers a whole process, so training within it deserves no warning."""
    return Voice(strict=False, unsaid=[causes.TRAINING])


def service_of(module: nn.Module) -> Service | None:
    """That of the patch in effect, if there is one and it can serve this module."""
    is_served = _active and isinstance(module, tuple(modules.OURS))
    return _active[-1]._service_of(module) if is_served else None


def _forward_for(original: Any) -> Any:
    """TorchScript compiles the source of the function that is wrapped, but looks its names up in
    the wrapper's globals. So the wrapper gets PyTorch's, and uses none of this module's."""
    dispatch = _dispatch

    def forward(self: Any, input: Any, hx: Any = None) -> Any:
        if torch.compiler.is_compiling():
            return original(self, input, hx)
        return dispatch(original, self, input, hx)

    parts = forward.__code__, original.__globals__, None, forward.__defaults__, forward.__closure__
    return functools.wraps(original)(types.FunctionType(*parts))


@untraced
def _dispatch(original: Any, module: nn.Module, input: Any, hx: Any) -> Any:
    theirs = functools.partial(original, module, input, hx)
    latest = _active[-1:]
    if not latest or isinstance(module, modules.Accelerated):  # That one has stepped aside.
        return theirs()
    return latest[0]._serve(module, theirs, input, hx)
