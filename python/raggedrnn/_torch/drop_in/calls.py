"""Computes one call of a PyTorch module, or finds the Cause that keeps us from it."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from torch.nn.utils.rnn import PackedSequence

from raggedrnn import _core
from raggedrnn._torch import quantized
from raggedrnn._torch.drop_in import causes
from raggedrnn._torch.drop_in.causes import Cause
from raggedrnn._torch.drop_in.service import Service

# A tensor's address, shape and strides.
Memory = tuple[int, tuple[int, ...], tuple[int, ...]]

_CELL_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
_LSTM_CELLS = (nn.LSTMCell, *quantized.classes("LSTMCell"))
_ELMAN_CELLS = (nn.RNNCell, *quantized.classes("RNNCell"))
_swapped = operator.itemgetter(1, 0, 2)


def _states(hx: Any, is_lstm: bool) -> Sequence[Any]:
    """Nothing, h, or an LSTM's h and c. Anything else is a tensor of the wrong type."""
    if hx is None:
        return ()
    if not is_lstm:
        return (hx,)
    return hx if isinstance(hx, tuple | list) and len(hx) == 2 else (None,)


def _obstacle_in(tensors: Sequence[Any], weights: list[Any]) -> Cause | None:
    for tensor in tensors:
        if cause := causes.of_tensor(tensor):
            return cause
    if torch.is_grad_enabled() and any(
        t is not None and t.requires_grad for t in (*tensors, *weights)
    ):
        return causes.GRADIENTS
    return None


def _stored(module: nn.Module) -> Any:
    """Removing a parametrization can leave a weight as a buffer."""
    return module._parameters | module._buffers if module._buffers else module._parameters


def _parameters_in_effect(module: Any) -> list[Any] | None:
    """A module computes with its list _flat_weights, which need not hold its parameters."""
    weights = list(map(_stored(module).get, module._flat_weights_names))
    if all(map(operator.is_, weights, module._flat_weights)):
        return weights
    if any(weight is None for weight in weights):
        return None
    module._update_flat_weights()  # As PyTorch's forward does first, for replaced parameters.
    return weights if all(map(operator.is_, weights, module._flat_weights)) else None


def _quantized_model(
    module: Any, service: Service, tensors: Sequence[Any], activation: str, rank: int
) -> _core.Rnn | Cause:
    """Such a module takes only batches, which have this rank."""
    if cause := _obstacle_in(tensors, []):
        return cause
    if tensors[0].dim() != rank:
        return causes.UNUSUAL_INPUT
    return service.model_of_quantized(module, activation)


def _sequence_model(module: Any, service: Service, tensors: Sequence[Any]) -> _core.Rnn | Cause:
    if (weights := _parameters_in_effect(module)) is None:
        return causes.COMPUTED_WEIGHTS
    if cause := _obstacle_in(tensors, weights):
        return cause
    activation = "relu" if module.mode == "RNN_RELU" else "tanh"
    return service.model(module._flat_weights_names, weights, activation, tensors[0].numel())


def _cell_model(
    module: Any, service: Service, tensors: Sequence[Any], activation: str
) -> _core.Rnn | Cause:
    parameters = _stored(module)
    if any(name not in parameters or name in vars(module) for name in _CELL_WEIGHTS):
        return causes.COMPUTED_WEIGHTS
    names = [name for name in _CELL_WEIGHTS if parameters[name] is not None]
    weights = [parameters[name] for name in names]
    if cause := _obstacle_in(tensors, weights):
        return cause
    return service.model(names, weights, activation, tensors[0].numel())


def run_sequences(module: Any, service: Service, input: Any, hx: Any) -> Any:
    """For nn.GRU, nn.LSTM and nn.RNN, and their quantized forms."""
    if cause := causes.of_context():
        return cause
    packed = input if isinstance(input, PackedSequence) else None
    x, mode = input if packed is None else packed.data, module.mode
    states = _states(hx, mode == "LSTM")
    if is_float := isinstance(module, nn.RNNBase):
        model = _sequence_model(module, service, (x, *states))
    else:
        model = _quantized_model(module, service, (x, *states), "tanh", 3 if packed is None else 2)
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
    widths = ((is_float and module.proj_size) or hidden, hidden) if mode == "LSTM" else (hidden,)
    if cells * sum(widths) != model.state_size or 0 in shape:
        return causes.UNUSUAL_INPUT
    finals, initial, final, count = [], [], [], batch[0] if batch else 1
    for i, width in enumerate(widths):
        finals.append(last := x.new_empty(cells, *batch, width))
        final.append((last.data_ptr(), (count, cells, width), (width, count * width, 1)))
        if not states:
            continue
        if (state := states[i]).shape != (cells, *batch, width):
            return causes.UNUSUAL_INPUT
        if packed is not None and packed.sorted_indices is not None:
            states = [*states]  # It keeps the copy alive.
            states[i] = state = state.index_select(1, packed.sorted_indices)
        initial.append(_by_sequence(state))

    width = model.output_size
    if len(shape) == 2:
        y = x.new_empty(shape[0], width)
        rows: tuple[Memory, Memory] = (
            (x.data_ptr(), shape, x.stride()),
            (y.data_ptr(), (shape[0], width), (width, 1)),
        )
    else:  # Like PyTorch's, the output is time-major in memory in any case.
        strides = (width, count * width, 1)
        if module.batch_first:
            y, along = x.new_empty_strided((count, shape[1], width), strides), x.stride()
        else:
            y, along, shape = (
                x.new_empty(shape[0], count, width),
                _swapped(x.stride()),
                _swapped(shape),
            )
        rows = (x.data_ptr(), shape, along), (y.data_ptr(), (count, shape[1], width), strides)
    _core.run_at(model, rows[0], batch_sizes, rows[1], initial, final, _threads())
    service.served += 1
    last = tuple(finals) if mode == "LSTM" else finals[0]
    if packed is None:
        return y, last
    return PackedSequence(y, *packed[1:]), module.permute_hidden(last, packed.unsorted_indices)


def run_step(module: Any, service: Service, x: Any, hx: Any) -> Any:
    """For nn.GRUCell, nn.LSTMCell and nn.RNNCell, and their quantized forms."""
    if cause := causes.of_context():
        return cause
    is_lstm = isinstance(module, _LSTM_CELLS)
    states = _states(hx, is_lstm)
    activation = module.nonlinearity if isinstance(module, _ELMAN_CELLS) else "tanh"
    if activation not in ("tanh", "relu"):
        return causes.UNUSUAL_INPUT
    if isinstance(module, nn.RNNCellBase):
        model = _cell_model(module, service, (x, *states), activation)
    else:
        model = _quantized_model(module, service, (x, *states), activation, 2)
    if isinstance(model, Cause):
        return model

    *batch, inputs = x.shape or [0]
    shape = (*batch, model.output_size)
    if len(batch) > 1 or inputs != model.input_size or 0 in batch:
        return causes.UNUSUAL_INPUT
    if any(state.shape != shape for state in states):
        return causes.UNUSUAL_INPUT
    y = x.new_empty(*shape)
    finals = (x.new_empty(*shape), x.new_empty(*shape)) if is_lstm else ()
    initial, final = list(map(_as_one_step, states)), list(map(_as_one_step, finals))
    _core.run_at(model, _as_one_step(x), None, _as_one_step(y), initial, final, _threads())
    service.served += 1
    return finals or y


def _threads() -> int:
    count: int = torch.get_num_threads()
    return count if count < _core.MAX_THREADS else _core.MAX_THREADS


# These stand in for a tensor's own views, each of which takes longer than a small model's step.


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
