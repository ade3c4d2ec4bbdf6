"""Our forward for each of PyTorch's modules.

The classes here define no helper methods, since a user's subclass could have one of the same name.
Whatever we cannot serve goes to PyTorch, bad input too, so that errors are PyTorch's own.
"""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from raggedrnn._torch import quantized
from raggedrnn._torch.drop_in import calls, causes
from raggedrnn._torch.drop_in.causes import Cause
from raggedrnn._torch.drop_in.service import Service, Voice
from raggedrnn._tracing import untraced

# The compiler can pass a number to a function that it runs while tracing, but not a module.
BY_ID: "weakref.WeakValueDictionary[int, Accelerated]" = weakref.WeakValueDictionary()

_IS_OLD = torch.__version__ < (2, 10)


class Accelerated(nn.Module):
    _raggedrnn_precision = "f32"
    _raggedrnn_strict = False
    _raggedrnn_was_wrapped = False
    _raggedrnn_service: Service | None = None
    _raggedrnn_obstacle: Cause | None = None  # Set for a class that we can never serve.

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        BY_ID[id(self)] = self

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, raggedrnn={self._raggedrnn_precision}"

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        super()._load_from_state_dict(*args, **kwargs)
        service_of(self).forget_weights()  # In inference mode PyTorch does not count the change.

    def __prepare_scriptable__(self) -> None:
        raise RuntimeError("an accelerated model cannot be scripted: call restore(model) first")


# The compiler remembers a graph break by function, so modules and cells must not share a forward.


class _Sequences(Accelerated):
    def forward(self, input: Any, hx: Any = None) -> Any:
        if not isinstance(self, Accelerated):  # Someone kept this method from before restore().
            return _pytorchs_forward(self, input, hx)
        if torch.compiler.is_compiling() and torch.compiler.is_exporting():
            _note_compilation(id(self))
            return self(input, hx) if _exports_whole(self) else super().forward(input, hx)
        # Under the compiler this is a graph break, as PyTorch's own module is.
        return _serve(calls.run_sequences, self, input, hx)


class _Steps(Accelerated):
    def forward(self, input: Any, hx: Any = None) -> Any:
        if not isinstance(self, Accelerated):
            return _pytorchs_forward(self, input, hx)
        if torch.compiler.is_compiling():  # It takes a cell into its graph, which we would break.
            _note_compilation(id(self))
            return super().forward(input, hx)
        return _serve(calls.run_step, self, input, hx)


CELLS = (nn.GRUCell, nn.LSTMCell, nn.RNNCell, *quantized.classes("GRUCell", "LSTMCell", "RNNCell"))
_STACKS = (nn.GRU, nn.LSTM, nn.RNN, *quantized.classes("GRU", "LSTM"))

# Our subclass of each of PyTorch's modules.
OURS: dict[Any, type] = {
    theirs: type(theirs.__name__, (ours, theirs), {})
    for ours, modules in [(_Sequences, _STACKS), (_Steps, CELLS)]
    for theirs in modules
}


@untraced
def _serve(run: Callable[..., Any], module: Accelerated, input: Any, hx: Any) -> Any:
    service = service_of(module)
    outcome = module._raggedrnn_obstacle or run(module, service, input, hx)
    return service.result_of(outcome, lambda: _pytorchs_forward(module, input, hx))


def _exports_whole(module: Any) -> bool:
    """Before 2.10 a strict export cannot trace into the forward, but can record a module call."""
    is_pytorchs = type(module).__module__ == nn.GRU.__module__
    has_hooks = module._forward_hooks or module._forward_pre_hooks
    return _IS_OLD and torch.compiler.is_dynamo_compiling() and is_pytorchs and not has_hooks


def _pytorchs_forward(module: nn.Module, input: Any, hx: Any) -> Any:
    return next(cls for cls in OURS if isinstance(module, cls)).forward(module, input, hx)


def service_of(module: Accelerated) -> Service:
    if module._raggedrnn_service is None:
        subject, voice = f"a {type(module).__name__}", Voice(module._raggedrnn_strict)
        module._raggedrnn_service = Service(subject, module._raggedrnn_precision, voice)
    return module._raggedrnn_service


def _note_compilation(key: int) -> None:
    if (module := BY_ID.get(key)) is not None:
        service_of(module).step_aside(causes.TRACING)


# The compiler runs such a function once, while it traces, and leaves it out of the graph. This is
# torch.compiler.assume_constant_result, without the seconds that importing the compiler takes.
vars(_note_compilation)["_dynamo_marked_constant"] = True
