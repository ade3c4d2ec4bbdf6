"""Where a call writes: the caller's `out`, or a new array of the same kind as its input."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from raggedrnn import _arrays, _core
from raggedrnn._arrays import Array, Tensor


class Result:
    """`tensor` is for the caller, and `array` is the same memory for the native module.

    Write within ``with result as array``, so that the framework that owns `out` hears of it.

    Args:
        like: The input. A torch tensor gives a torch tensor, and all else a NumPy array.
        order: For a new array, its axes from the outermost in memory.
    """

    __slots__ = ("_out", "array", "tensor")

    def __init__(
        self,
        like: Tensor,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        out: Tensor | None = None,
        order: Sequence[int] | None = None,
    ) -> None:
        self._out = out
        if out is not None:
            self.tensor, self.array = out, _checked(_memory_of(out), shape, dtype)
        elif _arrays.is_torch(like):
            torch = sys.modules["torch"]
            self.tensor = torch.empty_permuted(
                shape,
                order or list(range(len(shape))),
                dtype=getattr(torch, dtype.type.__name__),
                device="cpu",
            )
            self.array = _memory_of(self.tensor)
        elif order:
            permuted = np.empty([shape[axis] for axis in order], dtype)
            self.tensor = self.array = permuted.transpose(np.argsort(order))
        else:
            self.tensor = self.array = np.empty(shape, dtype)

    def __enter__(self) -> Array:
        return _arrays.native(self.array)

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        """Autograd counts a tensor's changes, to refuse a gradient from overwritten values."""
        if self._out is None or error in (TypeError, ValueError):  # A refusal writes nothing.
            return
        if _arrays.is_torch(self._out):
            sys.modules["torch"].autograd.graph.increment_version(self._out)
        elif hasattr(self._out, "_bump_inplace_version"):  # Paddle's count.
            self._out._bump_inplace_version()


def _memory_of(out: Tensor) -> Array:
    """Never a copy, which is what np.asarray makes of some frameworks' tensors."""
    if isinstance(out, np.ndarray):
        return np.asarray(out)
    if not hasattr(out, "__dlpack__"):
        raise TypeError(f"out: expected an array, got {type(out).__name__}")
    try:
        return _arrays.from_capsule(_writable_capsule(out), to_write=True)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise TypeError(
            f"out: cannot write into this {type(out).__name__} ({error}); "
            "give a NumPy array or a torch tensor in CPU memory, or leave out= out"
        ) from error


def _writable_capsule(out: Tensor) -> object:
    if _arrays.is_torch(out):
        if out.is_neg():
            raise BufferError("it is a negated view")
        return _arrays.torch_capsule(out)
    try:
        capsule = out.__dlpack__(max_version=(1, 0))
    except TypeError:  # It predates that argument.
        capsule = out.__dlpack__()
    if _core.states_access(capsule):
        return capsule
    if hasattr(out, "__array__"):
        shared, array = _arrays.from_capsule(out.__dlpack__()), np.asarray(out)
        if array.flags.writeable and np.may_share_memory(shared, array):
            return capsule
    raise BufferError("it does not say that its memory may be written")


def _checked(array: Array, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    if array.dtype != dtype:
        raise TypeError(f"out: expected {dtype}, got {array.dtype}")
    if array.shape != shape:
        raise ValueError(f"out: expected shape {list(shape)}, got {list(array.shape)}")
    flags = array.flags
    if not (flags.writeable and flags.aligned):
        fault = "not aligned" if flags.writeable else "read-only"
        raise ValueError(f"out: expected a writable, aligned array, got one that is {fault}")
    return array
