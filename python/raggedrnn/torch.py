"""Runs the GRUs of a PyTorch model on raggedrnn: ``accelerate(model)``."""

from __future__ import annotations

import functools
import weakref
from typing import Any, TypeVar

import numpy as np

from raggedrnn import _core, _extras, _options, _pickling
from raggedrnn._arrays import Array
from raggedrnn._gru import Gru

with _extras.needs("torch"):
    import torch
    from torch import nn
    from torch.nn.utils import parametrize
    from torch.nn.utils.rnn import PackedSequence
    from torch.optim.optimizer import register_optimizer_step_post_hook

__all__ = ["accelerate"]

Model = TypeVar("Model", bound=nn.Module)


def accelerate(model: Model, precision: str = "f32") -> Model:
    """Makes every nn.GRU and nn.GRUCell in the model, or the model itself, run on raggedrnn.

    The modules are changed in place, and keep their parameters, hooks and state_dict. They run
    PyTorch's own code when gradients are needed, so call the model under torch.no_grad() or
    torch.inference_mode(); and likewise for dropout in training, other devices and other types.

    Changed weights are noticed, except edits through `.data` or NumPy: call this again after those.
    """
    _options.choice("precision", precision, _core.Precision)
    if not isinstance(model, nn.Module):
        raise TypeError(f"model: expected a torch.nn.Module, got {type(model).__name__}")
    for module in model.modules():
        if isinstance(module, nn.GRU | nn.GRUCell) and not parametrize.is_parametrized(module):
            if not isinstance(module, _Accelerated):
                module.__class__ = _accelerated_class(module.__class__)
            vars(module).update(_raggedrnn_precision=precision, _raggedrnn_packed=None)
    return model


class _Packed:
    """A module's weights as a Gru, and what shows that they have changed since."""

    def __init__(self, module: nn.Module, weights: list[torch.Tensor], precision: str) -> None:
        self.fingerprint = _fingerprint(weights)
        self._memory = [(w, w.detach()) for w in weights]  # So that no address is used again.
        _live.add(self)
        self.gru: _core.Gru | None = None
        names = getattr(
            module, "_flat_weights_names", ["weight_ih", "weight_hh", "bias_ih", "bias_hh"]
        )
        if all(w.dtype == torch.float32 and w.is_cpu and w.isfinite().all() for w in weights):
            named = dict(zip(names, weights, strict=False))
            self.gru = Gru.from_torch(named, precision=precision)._native

    def __deepcopy__(self, memo: object) -> None:
        """A copy of a module packs its own weights."""


_live: weakref.WeakSet[_Packed] = weakref.WeakSet()


def _after_optimizer_step(optimizer: Any, *_: object) -> None:
    """Fused optimizers change weights without counting the change."""
    if _live:
        stepped = {id(weight) for group in optimizer.param_groups for weight in group["params"]}
        for packed in list(_live):
            if any(identity in stepped for identity, *_ in packed.fingerprint):
                packed.fingerprint = []


register_optimizer_step_post_hook(_after_optimizer_step)


def _fingerprint(weights: list[torch.Tensor]) -> list[tuple[int, int, int]]:
    return [(id(weight), weight.data_ptr(), weight._version) for weight in weights]


def _is_observed() -> bool:
    """Whether something records PyTorch's operations, and would miss ours."""
    return bool(
        torch.jit.is_tracing()
        or torch._C._len_torch_dispatch_stack()
        or torch.autograd.forward_ad._current_level >= 0
    )


def _is_plain(tensor: Any) -> bool:
    return (
        type(tensor) in (torch.Tensor, nn.Parameter)
        and tensor.dtype == torch.float32
        and tensor.is_cpu
        and not (tensor.requires_grad and torch.is_grad_enabled())
    )


class _Accelerated(nn.Module):
    """What the two drop-ins share. Whatever they cannot serve, bad input too, goes to PyTorch."""

    _original: type[nn.Module]
    _raggedrnn_precision = "f32"
    _raggedrnn_packed: _Packed | None = None

    def _arrays(
        self, names: list[str], x: Any, hx: Any
    ) -> tuple[_core.Gru, Array, Array | None] | None:
        """The packed weights and the arguments' memory, or None if this call is PyTorch's."""
        if _is_observed() or torch.is_autocast_enabled("cpu"):
            return None
        if not _is_plain(x) or not (hx is None or _is_plain(hx)):
            return None
        # Pruning and weight_norm compute a weight anew for each call, and it is no parameter.
        weights: list[Any] = [self._parameters.get(name) for name in names]
        if any(w is None or (w.requires_grad and torch.is_grad_enabled()) for w in weights):
            return None
        try:
            fingerprint = _fingerprint(weights)
            arrays = x.detach().numpy(), None if hx is None else hx.detach().numpy()
        except (RuntimeError, TypeError):
            return None  # No memory of their own, as under vmap, or no count of their changes.
        packed = self._raggedrnn_packed
        if packed is None or packed.fingerprint != fingerprint:
            packed = self._raggedrnn_packed = _Packed(self, weights, self._raggedrnn_precision)
        return None if packed.gru is None else (packed.gru, *arrays)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, raggedrnn={self._raggedrnn_precision}"

    def __reduce_ex__(self, protocol: Any) -> Any:
        state: Any = self.__getstate__()
        return _restore, (_pickling.VERSION, self._original), state | {"_raggedrnn_packed": None}


def _threads() -> int:
    return min(torch.get_num_threads(), _core.MAX_THREADS)


class _Gru(_Accelerated, nn.GRU):
    def forward(self, input: Any, hx: Any = None) -> Any:
        if not torch.compiler.is_compiling():
            result = self._run(input, hx)
        elif torch.compiler.is_exporting():
            result = None
        else:
            result = torch.compiler.disable(self._run)(input, hx)  # As for nn.GRU, a graph break.
        return super().forward(input, hx) if result is None else result

    def _run(self, input: Any, hx: Any) -> Any:
        if self.training and self.dropout and self.num_layers > 1:
            return None
        packed = input if isinstance(input, PackedSequence) else None
        served = self._arrays(
            self._flat_weights_names, input if packed is None else packed.data, hx
        )
        if served is None:
            return None
        gru, x, h = served
        if x.ndim not in (2, 3) or x.shape[-1] != gru.input_size or not x.size:
            return None

        # Like PyTorch's, the output is time-major in memory, even with batch_first.
        batch_first = self.batch_first and x.ndim == 3
        x = x.swapaxes(0, 1) if batch_first else x
        y = np.empty((*x.shape[:-1], gru.output_size), np.float32)
        rows, batch_sizes = (x, y), None
        if packed is not None:
            batch_sizes = packed.batch_sizes.numpy()
            batch = [int(batch_sizes[0])]
        elif x.ndim == 2:
            batch = []
        else:
            rows = x.swapaxes(0, 1), y.swapaxes(0, 1)
            batch = [len(rows[0])]
        final = np.empty((gru.state_size // self.hidden_size, *batch, self.hidden_size), np.float32)
        if h is not None and h.shape != final.shape:
            return None
        if packed is not None and packed.sorted_indices is not None and h is not None:
            h = h[:, packed.sorted_indices.numpy()]

        def by_sequence(state: Array) -> Array:
            return state.swapaxes(0, 1) if batch else state[None]

        gru.run(
            rows[0],
            _core.BatchKind.batch_sizes,
            batch_sizes,
            rows[1],
            None if h is None else by_sequence(h),
            by_sequence(final),
            _threads(),
        )
        output, h_n = torch.from_numpy(rows[1] if batch_first else y), torch.from_numpy(final)
        if packed is None:
            return output, h_n
        return PackedSequence(output, *packed[1:]), self.permute_hidden(
            h_n, packed.unsorted_indices
        )


class _GruCell(_Accelerated, nn.GRUCell):
    def forward(self, input: Any, hx: Any = None) -> Any:
        # The compiler takes nn.GRUCell into its graph, which a call to us would break.
        result = None if torch.compiler.is_compiling() else self._run(input, hx)
        return super().forward(input, hx) if result is None else result

    def _run(self, input: Any, hx: Any) -> Any:
        names = ["weight_ih", "weight_hh", "bias_ih", "bias_hh"]
        served = self._arrays(names if self.bias else names[:2], input, hx)
        if served is None:
            return None
        gru, x, h = served
        shape = (*x.shape[:-1], self.hidden_size)
        if x.ndim not in (1, 2) or x.shape[-1] != gru.input_size:
            return None
        if h is not None and h.shape != shape:
            return None
        y = np.empty(shape, np.float32)
        gru.run(
            x.reshape(-1, 1, gru.input_size),
            _core.BatchKind.lengths,
            None,
            y.reshape(-1, 1, self.hidden_size),
            None if h is None else h.reshape(-1, self.hidden_size),
            None,
            _threads(),
        )
        return torch.from_numpy(y)


@functools.cache
def _accelerated_class(original: Any) -> Any:
    """Ours goes just above PyTorch's class, so that a subclass's own forward still runs first."""
    # It keeps the module's name too, by which torch.fx knows not to trace into it.
    ours = _Gru if issubclass(original, nn.GRU) else _GruCell
    bases = (ours,) if original in (nn.GRU, nn.GRUCell) else (original, ours)
    return type(
        original.__name__, bases, {"_original": original, "__module__": original.__module__}
    )


def _restore(version: int, original: Any) -> Any:
    """Pickles name this function, so its path and arguments are fixed."""
    _pickling.check_version(version)
    return object.__new__(_accelerated_class(original))
