"""Our forward for each of PyTorch's modules.

The classes here define no helper methods, since a user's subclass could have one of the same name.
Whatever we cannot serve goes to PyTorch, bad input too, so that errors are PyTorch's own.
"""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from torch.nn.utils.rnn import PackedSequence

from raggedrnn import _core
from raggedrnn._drop_in import causes
from raggedrnn._drop_in.causes import Cause
from raggedrnn._drop_in.service import Service, Voice

# A tensor's address, shape and strides.
Memory = tuple[int, Sequence[int], Sequence[int]]

_CELL_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
_swapped = operator.itemgetter(1, 0, 2)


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
        outcome = _run_step(self, input, hx)
        return _fall_back(self, input, hx, outcome) if isinstance(outcome, Cause) else outcome


# Our subclass of each of PyTorch's modules.
OURS = {
    theirs: type(theirs.__name__, (ours, theirs), {})
    for ours, modules in [(_Sequences, [nn.GRU]), (_Steps, [nn.GRUCell])]
    for theirs in modules
}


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


def _model(
    module: Accelerated, names: Sequence[str], weights: list[Any], x: Any, hx: Any
) -> _core.Gru | Cause:
    """The packed weights, if nothing but the shapes can now keep us from serving this call."""
    if cause := causes.of_tensor(x) or (hx is not None and causes.of_tensor(hx)):
        return cause
    if torch.is_grad_enabled() and any(
        t is not None and t.requires_grad for t in (x, hx, *weights)
    ):
        return causes.GRADIENTS
    return service_of(module).model(names, weights, x.numel())


def _stored(module: nn.Module) -> Any:
    """Removing a parametrization can leave a weight as a buffer."""
    return module._parameters | module._buffers if module._buffers else module._parameters


def _parameters_in_effect(module: Any) -> list[Any] | None:
    """nn.GRU computes with its list _flat_weights, which need not hold its parameters."""
    weights = list(map(_stored(module).get, module._flat_weights_names))
    if all(map(operator.is_, weights, module._flat_weights)):
        return weights
    if any(weight is None for weight in weights):
        return None
    module._update_flat_weights()  # As PyTorch's forward does first, for replaced parameters.
    return weights if all(map(operator.is_, weights, module._flat_weights)) else None


def _run_sequences(module: Any, input: Any, hx: Any) -> Any:
    """nn.GRU's result, or the Cause that keeps us from it."""
    if cause := module._raggedrnn_obstacle or causes.of_context():
        return cause
    if (weights := _parameters_in_effect(module)) is None:
        return causes.COMPUTED_WEIGHTS
    packed = input if isinstance(input, PackedSequence) else None
    x = input if packed is None else packed.data
    model = _model(module, module._flat_weights_names, weights, x, hx)
    if isinstance(model, Cause):
        return model
    if module.training and module.dropout and module.num_layers > 1:
        return causes.DROPOUT

    shape = tuple(x.shape)  # A torch.Size is slow to slice.
    if len(shape) not in ((2, 3) if packed is None else (2,)) or shape[-1] != model.input_size:
        return causes.UNUSUAL_INPUT
    batch_sizes = None
    if packed is not None:
        sizes = packed.batch_sizes
        if sizes.dtype is not torch.int64 or not sizes.is_contiguous() or not sizes.numel():
            return causes.UNUSUAL_INPUT
        batch_sizes, batch = (sizes.data_ptr(), sizes.numel()), [int(sizes[0])]
    else:
        batch = [] if len(shape) == 2 else [shape[0 if module.batch_first else 1]]
    cells, hidden = module.num_layers * (2 if module.bidirectional else 1), module.hidden_size
    state_shape = (cells, *batch, hidden)
    if cells * hidden != model.state_size or 0 in shape:
        return causes.UNUSUAL_INPUT
    if hx is not None and hx.shape != state_shape:
        return causes.UNUSUAL_INPUT

    width = model.output_size
    if len(shape) == 2:
        y, rows = x.new_empty(shape[0], width), _as_it_is
    elif module.batch_first:  # Like PyTorch's, the output is time-major in memory even so.
        y = x.new_empty_strided((*shape[:2], width), (width, shape[0] * width, 1))
        rows = _as_it_is
    else:
        y, rows = x.new_empty(shape[0], shape[1], width), _by_sequence
    final = x.new_empty(*state_shape)
    if packed is not None and hx is not None:
        hx = module.permute_hidden(hx, packed.sorted_indices)
    initial = None if hx is None else _by_sequence(hx)
    _core.run_at(model, rows(x), batch_sizes, rows(y), initial, _by_sequence(final), _threads())
    module._raggedrnn_service.served += 1
    if packed is None:
        return y, final
    return PackedSequence(y, *packed[1:]), module.permute_hidden(final, packed.unsorted_indices)


def _run_step(module: Any, x: Any, hx: Any) -> Any:
    """nn.GRUCell's result, or the Cause that keeps us from it."""
    if cause := module._raggedrnn_obstacle or causes.of_context():
        return cause
    parameters = _stored(module)
    if any(name not in parameters or name in vars(module) for name in _CELL_WEIGHTS):
        return causes.COMPUTED_WEIGHTS
    names = [name for name in _CELL_WEIGHTS if parameters[name] is not None]
    model = _model(module, names, [parameters[name] for name in names], x, hx)
    if isinstance(model, Cause):
        return model

    *batch, inputs = x.shape or [0]
    shape = (*batch, model.output_size)
    if len(batch) > 1 or inputs != model.input_size or 0 in batch:
        return causes.UNUSUAL_INPUT
    if hx is not None and hx.shape != shape:
        return causes.UNUSUAL_INPUT
    y = x.new_empty(*shape)
    initial = None if hx is None else _as_one_step(hx)
    _core.run_at(model, _as_one_step(x), None, _as_one_step(y), initial, None, _threads())
    module._raggedrnn_service.served += 1
    return y


def _threads() -> int:
    return int(min(torch.get_num_threads(), _core.MAX_THREADS))


# These stand in for a tensor's own views, each of which takes longer than a small model's step.


def _as_it_is(tensor: Any) -> Memory:
    return tensor.data_ptr(), tensor.shape, tensor.stride()


def _by_sequence(tensor: Any) -> Memory:
    """[S, N, C] as [N, S, C], or an unbatched [S, C] as [1, S, C]."""
    shape, strides = tensor.shape, tensor.stride()
    if len(strides) == 2:
        return tensor.data_ptr(), (1, *shape), (0, *strides)
    return tensor.data_ptr(), _swapped(shape), _swapped(strides)


def _as_one_step(tensor: Any) -> Memory:
    """[N, C] as [N, 1, C], or an unbatched [C] as [1, 1, C]."""
    shape, strides = tensor.shape, tensor.stride()
    batch = shape[0] if len(shape) == 2 else 1
    return tensor.data_ptr(), (batch, 1, shape[-1]), (strides[0], 0, strides[-1])
