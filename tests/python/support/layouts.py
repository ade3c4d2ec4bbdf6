"""The same values in many arrangements of memory."""

import numpy as np
from hypothesis import strategies as st

shapes = st.lists(st.integers(1, 5), max_size=4).flatmap(
    lambda sizes: st.sampled_from([[], [1], [17], [70], [600]]).flatmap(
        lambda long: st.permutations(sizes + long).map(tuple)
    )
)


def values(shape, dtype, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


@st.composite
def arranged(draw, array):
    """A copy whose axes are in any order in memory, each perhaps stepped, reversed or padded."""
    order = draw(st.permutations(range(array.ndim)))
    steps = [draw(st.sampled_from([1, 1, 1, -1, 2])) for _ in order]
    sizes = [array.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    memory = np.full(
        [size + draw(st.sampled_from([0, 0, 1])) for size in sizes], np.nan, array.dtype
    )
    view = memory[(*map(slice, sizes), ...)][(*(slice(None, None, step) for step in steps), ...)]
    view = view.transpose(np.argsort(order))
    view[...] = array
    return view


def assert_dense_in_order_of(result, model):
    outermost_first = np.argsort([-abs(stride) for stride in model.strides], kind="stable")
    assert result.transpose(outermost_first).flags.c_contiguous


def stepped(array):
    return np.repeat(array, 3, axis=-1)[..., ::3]


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = {
    "transposed": np.asfortranarray,
    "stepped": stepped,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "rows broadcast": lambda array: np.broadcast_to(array[:1], array.shape),
    "columns broadcast": lambda array: np.broadcast_to(array[..., :1], array.shape),
    "unaligned": unaligned,
    "big-endian": lambda array: array.astype(">f4"),
    "float64": np.float64,
}
