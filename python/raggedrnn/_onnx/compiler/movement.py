"""The operators that only move elements, and sequences of arrays."""

import itertools
import math
from typing import Any

import numpy as np

from raggedrnn._arrays import Array
from raggedrnn._graph import Computed, Value, check_size
from raggedrnn._onnx.compiler.operators import Node, axis_of, ints, operator


@operator("Identity", folds=True)
def identity(x: Value) -> Value:
    return x


@operator("Dropout", computed=1, folds=True)
def dropout(x: Value, ratio: Any = None, training_mode: Any = None, *, seed: int = 0) -> Value:
    if training_mode and (ratio is None or ratio != 0):
        raise ValueError("it is in training mode, and so random")
    return x, np.ones(x.shape, bool)


@operator("Shape", folds=True)
def shape_of(x: Value, *, start: int = 0, end: int | None = None) -> Array:
    return np.array(x.shape[start:end], np.int64)


@operator("Size", folds=True)
def size_of(x: Value) -> Array:
    return np.array(x.size, np.int64)


@operator("Reshape", computed=1, folds=True)
def reshape(x: Value, shape: Any, *, allowzero: int = 0) -> Value:
    return x.reshape([n if n or allowzero else x.shape[i] for i, n in enumerate(ints(shape))])


@operator("Flatten", folds=True)
def flatten(x: Value, *, axis: int = 1) -> Value:
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


@operator("Squeeze", computed=1, folds=True)
def squeeze(x: Value, axes: Any = None) -> Value:
    return np.squeeze(x, None if axes is None else tuple(ints(axes)) or None)


@operator("Unsqueeze", computed=1, folds=True)
def unsqueeze(x: Value, axes: Any) -> Value:
    return np.expand_dims(x, ints(axes))


@operator("Transpose", folds=True)
def transpose(x: Value, *, perm: list[int] | None = None) -> Value:
    return x.transpose(perm)


def _along(x: Value, axis: int, index: slice) -> Value:
    return x[(slice(None),) * axis_of(axis, x.ndim) + (index,)]


@operator("Slice", computed=1, folds=True)
def slice_of(x: Value, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Value:
    count = len(ints(starts))
    axes = range(count) if axes is None else axes
    steps = [1] * count if steps is None else steps
    for start, end, axis, step in zip(*map(ints, (starts, ends, axes, steps)), strict=True):
        # Going backwards, Python takes nothing from before the start, and ONNX the first element.
        x = _along(x, axis, slice(max(start, -x.shape[axis]), end, step))
    return x


def _parts(x: Value, axis: int, sizes: list[int]) -> list[Value]:
    if sum(sizes) != x.shape[axis] or min(sizes, default=0) < 0:
        raise ValueError(f"the parts {sizes} do not make up the length {x.shape[axis]}")
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [_along(x, axis, slice(*each)) for each in bounds]


@operator("Split", computed=1, folds=True)
def split_up(
    x: Value, split: Any = None, *, axis: int = 0, num_outputs: int = 0, node: Node
) -> Value:
    if split is None:
        count = len(node.proto.output)
        if num_outputs not in (0, count):
            raise ValueError(f"num_outputs is {num_outputs}, and it has {count}")
        size = -(-x.shape[axis] // count)
        split = [size] * (count - 1) + [x.shape[axis] - size * (count - 1)]
    return tuple(_parts(x, axis, ints(split)))


@operator("Concat", folds=True)
def concat(*parts: Value, axis: int) -> Value:
    check_size(sum(part.size for part in parts))
    return np.concatenate([part for part in parts if part.size] or parts, axis)


def take(x: Value, indices: Array, axis: int, fill: Value = None) -> Value:
    """With a `fill`, the index that is the axis's length stands for that value."""
    axis = axis_of(axis, x.ndim)
    check_size(*x.shape[:axis], indices.size, *x.shape[axis + 1 :])
    if fill is not None:
        shape = [*x.shape[:axis], 1, *x.shape[axis + 1 :]]
        if isinstance(x, Computed):  # One constant serves for all.
            fill = Computed(x.graph, x.graph.elements_of(fill), x.dtype)
        x = np.concatenate([x, np.broadcast_to(fill.reshape(()), shape)], axis)
    return np.take(x, indices, axis)


@operator("Pad", computed=(0, 2), folds=True, mode=("constant", "reflect", "edge", "wrap"))
def pad(
    x: Value, pads: Any, value: Value = None, axes: Any = None, *, mode: Any = "constant"
) -> Value:
    if value is None or isinstance(value, float) or not value.size:
        value = np.array(value if isinstance(value, float) else 0, x.dtype)
    axes, pads = ints(range(x.ndim) if axes is None else axes), ints(pads)
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        if before == after == 0:
            continue
        check_size(abs(before) + abs(after))
        size = x.shape[axis]
        if mode == "constant":
            indices = np.arange(-before, size + after)
            x = take(x, np.where((indices < 0) | (indices >= size), size, indices), axis, value)
        else:
            kept = np.arange(max(-before, 0), size - max(-after, 0))
            x = take(x, np.pad(kept, (max(before, 0), max(after, 0)), mode), axis)
    return x


@operator("Gather", computed=1, folds=True)
def gather(x: Value, indices: Array, *, axis: int = 0) -> Value:
    return take(x, indices, axis)


@operator("GatherElements", computed=1, folds=True)
def gather_elements(x: Value, indices: Array, *, axis: int = 0) -> Value:
    index: list[Array] = list(np.indices(indices.shape, sparse=True))
    index[axis_of(axis, x.ndim)] = indices
    return x[tuple(index)]


@operator("GatherND", computed=1, folds=True)
def gather_nd(x: Value, indices: Array, *, batch_dims: int = 0) -> Value:
    check_size(*indices.shape[:-1], *x.shape[batch_dims + indices.shape[-1] :])
    batch = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    return x[(*batch, *np.moveaxis(indices, -1, 0))]


_COMBINE: dict[str, Any] = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


@operator("ScatterND", computed=(0, 2), folds=True, reduction=("none", "mean", *_COMBINE))
def scatter_nd(x: Value, indices: Array, updates: Value, *, reduction: str = "none") -> Value:
    places = gather_nd(np.arange(x.size).reshape(x.shape), indices)
    return _scattered(x, places, updates, reduction)


@operator("ScatterElements", computed=(0, 2), folds=True, reduction=("none", "mean", *_COMBINE))
def scatter_elements(
    x: Value, indices: Array, updates: Value, *, axis: int = 0, reduction: str = "none"
) -> Value:
    places = gather_elements(np.arange(x.size).reshape(x.shape), indices, axis=axis)
    return _scattered(x, places, updates, reduction)


def _scattered(x: Value, places: Array, updates: Value, reduction: str) -> Value:
    """`places` count the elements of x in order."""
    if places.shape != updates.shape:
        raise ValueError(f"expected updates of shape {list(places.shape)}")
    if reduction == "mean":
        counts = 1 + np.bincount(places.ravel(), minlength=x.size).reshape(x.shape)
        total = _scattered(x, places, updates, "add")
        return total // counts if x.dtype.kind in "iu" else total / counts.astype(x.dtype)
    places, flat, updates = places.ravel(), x.reshape(-1), updates.reshape(-1)
    while places.size:  # Each round takes the first update that is left for each place.
        now = np.arange(places.size)
        if reduction != "none":
            now = np.unique(places, return_index=True)[1]
        new = (
            updates[now]
            if reduction == "none"
            else _COMBINE[reduction](flat[places[now]], updates[now])
        )
        sources = np.arange(x.size)
        sources[places[now]] = x.size + np.arange(now.size)
        flat = np.concatenate([flat, new])[sources]
        later = np.delete(np.arange(places.size), now)
        places, updates = places[later], updates[later]
    return flat.reshape(x.shape)


@operator("ReverseSequence", computed=1, folds=True)
def reverse_sequence(x: Value, lengths: Array, *, batch_axis: int = 1, time_axis: int = 0) -> Value:
    """Keras writes it around a loop that goes backwards."""
    index = list(np.indices(x.shape[:2], sparse=True))
    steps, length = index[time_axis], lengths[index[batch_axis]]
    index[time_axis] = np.where(steps < length, length - 1 - steps, steps)
    return x[tuple(index)]


@operator("Expand", computed=1, folds=True)
def expand(x: Value, shape: Array) -> Value:
    check_size(*ints(shape))
    check_size(*(whole := np.broadcast_shapes(x.shape, ints(shape))))
    return np.broadcast_to(x, whole)


@operator("Tile", computed=1, folds=True)
def tile(x: Value, repeats: Array) -> Value:
    check_size(x.size, *ints(repeats))
    return np.tile(x, ints(repeats))


@operator("DepthToSpace", folds=True, mode=("DCR", "CRD"))
def depth_to_space(x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    n, _, h, w = x.shape
    if mode == "DCR":
        x = x.reshape(n, blocksize, blocksize, -1, h, w).transpose(0, 3, 4, 1, 5, 2)
    else:
        x = x.reshape(n, -1, blocksize, blocksize, h, w).transpose(0, 1, 4, 2, 5, 3)
    return x.reshape(n, -1, h * blocksize, w * blocksize)


# A sequence is a list, which is never changed.


@operator("SequenceEmpty", folds=True)
def sequence_empty(*, dtype: int = 1) -> list[Value]:
    return []


@operator("SequenceConstruct", folds=True)
def sequence_construct(*parts: Value) -> list[Value]:
    return list(parts)


@operator("SequenceLength", folds=True)
def sequence_length(sequence: list[Value]) -> Array:
    return np.array(len(sequence), np.int64)


@operator("SequenceAt", computed=1, folds=True)
def sequence_at(sequence: list[Value], position: Array) -> Value:
    return sequence[position.item()]


@operator("SequenceInsert", computed=2, folds=True)
def sequence_insert(sequence: list[Value], x: Value, position: Any = None) -> list[Value]:
    place = len(sequence) if position is None else position.item()
    if abs(place) > len(sequence):
        raise ValueError(f"a sequence of {len(sequence)} has no position {place}")
    return [*sequence[:place], x, *sequence[place:]]


@operator("SequenceErase", computed=1, folds=True)
def sequence_erase(sequence: list[Value], position: Any = None) -> list[Value]:
    rest = list(sequence)
    del rest[-1 if position is None else position.item()]
    return rest


@operator("SplitToSequence", computed=1, folds=True)
def split_to_sequence(
    x: Value, split: Any = None, *, axis: int = 0, keepdims: int = 1
) -> list[Value]:
    if split is not None and split.ndim == 1:
        return _parts(x, axis, ints(split))
    size = 1 if split is None else split.item()
    parts = [_along(x, axis, slice(i, i + size)) for i in range(0, x.shape[axis], size)]
    return parts if keepdims or split is not None else [np.squeeze(p, axis) for p in parts]


@operator("ConcatFromSequence", folds=True)
def concat_from_sequence(sequence: list[Value], *, axis: int, new_axis: int = 0) -> Value:
    return concat(*(np.expand_dims(p, axis) if new_axis else p for p in sequence), axis=axis)
