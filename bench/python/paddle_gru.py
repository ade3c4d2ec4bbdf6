"""Paddle's own fusion_gru, with its oneDNN or its plain kernel, as one static program.

Input, weights and output stay in the program's scope, so a run feeds and fetches nothing.
"""

import itertools
import os
from typing import Any

# Only the old IR can name the operator.
os.environ.update(FLAGS_enable_pir_api="0", GLOG_minloglevel="2")

import numpy as np
import paddle  # type: ignore[import-not-found, unused-ignore]
from numpy.typing import NDArray
from paddle.base import core, framework  # type: ignore[import-not-found, unused-ignore]

from bench.problem import Cell, Floats, Problem
from bench.python.serve import Settings, Task, serve
from tests.python.support import reference

_SCALE, _SHIFT = 63.0, 64.0  # 7-bit codes, as in native/elements.h.
_SCRATCH_OUTPUTS = ("ReorderedH0", "XX", "BatchedInput", "BatchedOut")

# The oneDNN kernel caches weights and states by variable name, so no name is used twice.
_names = (f"variable_{number}" for number in itertools.count())


class Graph:
    def __init__(self, precision: str, onednn: bool) -> None:
        self.program, self.scope = paddle.static.Program(), core.Scope()
        self._block = self.program.global_block()
        self._precision, self._onednn = precision, onednn

    def constant(self, array: NDArray[Any], offsets: list[int] | None = None) -> Any:
        variable = self._variable(
            shape=array.shape,
            dtype=framework.convert_np_dtype_to_dtype_(array.dtype),
            lod_level=int(offsets is not None),
        )
        tensor = self.scope.var(variable.name).get_tensor()
        tensor.set(np.ascontiguousarray(array), paddle.CPUPlace())
        if offsets:
            tensor.set_lod([offsets])
        return variable

    def gru(self, x: Any, cell: Cell, reverse: bool) -> Any:
        """The plain kernel ignores origin_mode, so the update gate is negated instead."""
        hidden = len(cell.recurrent_weights)
        sign = np.repeat(np.array([-1, 1, 1], np.float32), hidden)
        w, u, bias = cell.input_weights * sign, cell.recurrent_weights * sign, cell.biases[0] * sign
        blocks = np.concatenate([part.ravel() for part in np.hsplit(u, [2 * hidden])])
        inputs = {"WeightX": w, "WeightH": blocks.reshape(u.shape), "Bias": bias[None]}
        attributes: dict[str, object] = {"is_reverse": reverse, "use_onednn": self._onednn}
        if self._precision == "bf16":
            attributes["mkldnn_data_type"] = "bfloat16"
        if self._precision == "int8":
            scales = (127 / np.abs(np.vstack([w, u])).max(axis=0)).tolist()
            attributes |= {"Scale_data": _SCALE, "Shift_data": _SHIFT, "Scale_weights": scales}
            attributes["mkldnn_data_type"] = "int8"
        y = self._variable(dtype=x.dtype)
        self._block.append_op(
            type="fusion_gru",
            inputs={"X": x} | {slot: self.constant(array) for slot, array in inputs.items()},
            outputs={"Hidden": y} | {slot: self._variable() for slot in _SCRATCH_OUTPUTS},
            attrs=attributes,
        )
        return y

    def join(self, directions: list[Any]) -> Any:
        if len(directions) == 1:
            return directions[0]
        y = self._variable(dtype=directions[0].dtype)
        self._block.append_op(
            type="concat", inputs={"X": directions}, outputs={"Out": y}, attrs={"axis": 1}
        )
        return y

    def _variable(self, **properties: object) -> Any:
        return self._block.create_var(name=next(_names), persistable=True, **properties)


def make_task(problem: Problem, settings: Settings) -> Task:
    if problem.workload.kind != "before":
        raise ValueError("fusion_gru resets before the product")
    precision = settings["precision"]
    core.set_num_threads(int(settings["threads"]))
    x: NDArray[Any] = problem.x
    if precision != "f32":
        x = reference.to_bf16(x) if precision == "bf16" else reference.quantize(x, _SCALE, _SHIFT)

    graph = Graph(precision, settings["kernel"] == "onednn")
    y = graph.constant(x, [0, *itertools.accumulate(problem.workload.lengths)])
    for cells in problem.layers:
        y = graph.join([graph.gru(y, cell, direction == 1) for direction, cell in enumerate(cells)])

    # Below Executor.run, whose Python would cost more than a short sequence does.
    place = core.Place()
    place.set_place(paddle.CPUPlace())
    executor = core.Executor(place)
    prepared = executor.prepare(graph.program.desc, 0, [], False)

    def run() -> None:
        executor.run_prepared_ctx(prepared, graph.scope, False, True, True)

    def take_output() -> Floats:
        tensor = graph.scope.find_var(y.name).get_tensor()
        output: NDArray[Any] = np.array(tensor)
        tensor.set(np.zeros_like(output), paddle.CPUPlace())
        if precision == "int8":
            output = reference.dequantize(output, _SCALE, _SHIFT)
        return np.asarray(
            reference.from_bf16(output) if precision == "bf16" else output, np.float32
        )

    return Task(f"Paddle {paddle.__version__}", run, take_output)


if __name__ == "__main__":
    paddle.enable_static()
    serve(make_task)
