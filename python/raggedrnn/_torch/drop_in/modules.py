"""Our forward for each of PyTorch's modules.

The classes here define no helper methods, since a user's subclass could have one of the same name.
Whatever we cannot serve goes to PyTorch, bad input too, so that errors are PyTorch's own.
"""

from typing import Any

import torch
from torch import nn

from raggedrnn._torch.drop_in import calls, causes
from raggedrnn._torch.drop_in.causes import Cause
from raggedrnn._torch.drop_in.service import Service, Voice


class Accelerated(nn.Module):
    _raggedrnn_precision = "f32"
    _raggedrnn_strict = False
    _raggedrnn_was_wrapped = False
    _raggedrnn_service: Service | None = None
    _raggedrnn_obstacle: Cause | None = None  # Set for a class that we can never serve.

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
        if not torch.compiler.is_compiling():
            outcome = _run_sequences(self, input, hx)
        elif torch.compiler.is_exporting():
            _note_compilation(self)
            return super().forward(input, hx)
        else:  # A graph break, as for PyTorch's own module.
            outcome = torch.compiler.disable(_run_sequences)(self, input, hx)
        return _fall_back(self, input, hx, outcome) if isinstance(outcome, Cause) else outcome


class _Steps(Accelerated):
    def forward(self, input: Any, hx: Any = None) -> Any:
        if not isinstance(self, Accelerated):
            return _pytorchs_forward(self, input, hx)
        if torch.compiler.is_compiling():  # It takes a cell into its graph, which we would break.
            _note_compilation(self)
            return super().forward(input, hx)
        outcome = calls.run_step(self, service_of(self), input, hx)
        return _fall_back(self, input, hx, outcome) if isinstance(outcome, Cause) else outcome


# Our subclass of each of PyTorch's modules.
OURS = {
    theirs: type(theirs.__name__, (ours, theirs), {})
    for ours, modules in [
        (_Sequences, [nn.GRU, nn.LSTM, nn.RNN]),
        (_Steps, [nn.GRUCell, nn.LSTMCell, nn.RNNCell]),
    ]
    for theirs in modules
}


def _run_sequences(module: Accelerated, input: Any, hx: Any) -> Any:
    return calls.run_sequences(module, service_of(module), input, hx)


def _pytorchs_forward(module: nn.Module, input: Any, hx: Any) -> Any:
    return next(cls for cls in OURS if isinstance(module, cls)).forward(module, input, hx)


def _fall_back(module: Accelerated, input: Any, hx: Any, cause: Cause) -> Any:
    result = _pytorchs_forward(module, input, hx)  # First, so that bad input gets no warning.

    def note() -> None:
        service_of(module).step_aside(cause)

    (torch.compiler.disable(note) if torch.compiler.is_dynamo_compiling() else note)()
    return result


def service_of(module: Accelerated) -> Service:
    if module._raggedrnn_service is None:
        subject, voice = f"a {type(module).__name__}", Voice(module._raggedrnn_strict)
        module._raggedrnn_service = Service(subject, module._raggedrnn_precision, voice)
    return module._raggedrnn_service


def _note_compilation(module: Accelerated) -> None:
    service_of(module).step_aside(causes.TRACING)


# The compiler runs such a function once, while it traces, and leaves it out of the graph. This is
# torch.compiler.assume_constant_result, without the seconds that importing the compiler takes.
vars(_note_compilation)["_dynamo_marked_constant"] = True
