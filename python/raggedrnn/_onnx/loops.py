"""Replaces each Loop that is provably a recurrent layer, such as Keras's, by a standard node."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from raggedrnn._found import LeftLoop
from raggedrnn._onnx.editing import constant_node, fresh_names, prune, record_shapes, used_names
from raggedrnn._onnx.file import Loaded
from raggedrnn._onnx.graph import (
    STANDARD_DOMAINS,
    Scope,
    all_nodes,
    is_pure,
    malformed_as,
    onnx,
    opset_of,
    subgraphs,
)
from raggedrnn._onnx.steps import Step, find_step, is_projected_lstm
from raggedrnn._onnx.symbols import (
    Continues,
    Counter,
    Length,
    Reader,
    State,
    Unknown,
    continues,
    scalar,
)

FROM_A_LOOP = "It replaces a Loop."  # The doc_string of such a node.


def replace_loops(loaded: Loaded) -> list[LeftLoop]:
    """Returns those that are left, with the reasons."""
    model = loaded.model
    if all(node.op_type != "Loop" for node in all_nodes(model.graph.node)):
        return []
    shaped = False
    left: list[LeftLoop] = []
    replaced: list[tuple[Scope, onnx.NodeProto, list[onnx.NodeProto]]] = []
    names, used = fresh_names(model), used_names(model)
    for node, scope in list(loaded.scope(use_defaults=False).walk()):
        if node.op_type != "Loop" or node.domain not in STANDARD_DOMAINS:
            continue
        inner = {each.op_type for each in all_nodes([node])}
        try:
            with malformed_as("it is malformed"):
                loop = _Loop(node, scope)
                if not shaped:
                    record_shapes(model)
                    shaped = True
                replaced.append((scope, node, loop.replacement(names, used)))
        except ValueError as error:
            name = str(node.name) or f"Loop#{len(left)}"
            multiplies = bool(inner & {"MatMul", "Gemm"}) and not inner & {"GRU", "LSTM", "RNN"}
            left.append(LeftLoop(name, str(error), multiplies))
    freed = {n for _, node, _ in replaced for each in all_nodes([node]) for n in each.input}
    for scope, node, nodes in replaced:
        place = list(scope.graph.node).index(node)
        del scope.graph.node[place]
        for each in reversed(nodes):
            scope.graph.node.insert(place, each)
    prune(model, freed)
    return left


class _Loop:
    """Raises ValueError with the reason unless the loop runs one step on each frame of a tensor."""

    def __init__(self, node: onnx.NodeProto, scope: Scope) -> None:
        self._node, self._scope = node, scope
        (self._body,) = subgraphs(node)
        if opset_of(scope.model) < 11:
            raise ValueError("its operator set is older than 11")
        trip_count, condition, *self._initial = node.input
        self._trips = Reader(scope)[trip_count]
        is_length = isinstance(self._trips, Length) and not self._trips.within
        if not (is_length or isinstance(scalar(self._trips), int)):
            raise ValueError("its trip count is neither a constant nor the length of a tensor")
        self._outside = Reader(scope, self._trips)
        body_scope = scope.inner(self._body)
        inside = Reader(body_scope, self._trips, self._outside)

        # What is assumed of a carried value here is proved by induction below.
        iteration, going_on, *carried = (value.name for value in self._body.input)
        next_condition, *results = (value.name for value in self._body.output)
        inside.known |= {iteration: Counter(0), going_on: Continues()}
        self._unchanged = set()
        for i, (name, first) in enumerate(zip(carried, self._initial, strict=True)):
            start = self._outside[first]
            if _is_copy(body_scope, results[i], name):
                self._unchanged.add(i)
                inside.known[name] = start
            else:
                count = scalar(start)
                inside.known[name] = Counter(count) if isinstance(count, int) else State(i)
        self._results = [inside[name] for name in results]
        pairs = [(inside[name], self._results[i]) for i, name in enumerate(carried)]
        for now, later in pairs:
            if isinstance(now, Counter) and not (
                isinstance(later, Counter) and later.offset == now.offset + 1
            ):
                raise ValueError("it carries an integer that does not count its iterations")

        updates = {now: later for now, later in pairs if isinstance(now, State)}
        if (step := find_step(updates)) is None:
            if is_projected_lstm(updates):
                raise ValueError(
                    "it is an LSTM with a projection, which no ONNX node can hold: to run it on "
                    "raggedrnn, pass its weights to LstmCell or its module to Rnn.from_torch"
                )
            causes = (value.reason for value in updates.values() if isinstance(value, Unknown))
            raise ValueError(next(causes, "its body is not a GRU, LSTM or simple RNN step"))
        if not continues(inside[next_condition]) or (
            condition and not continues(self._outside[condition])
        ):
            raise ValueError("it may stop before its trip count")
        if not all(np.isfinite(each).all() for each in step.weights.values()):
            raise ValueError("its weights are not finite")
        self._step: Step = step

    def replacement(self, names: Iterator[str], used: set[str]) -> list[onnx.NodeProto]:
        step, nodes = self._step, []

        def add(operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
            nodes.append(
                onnx.helper.make_node(operator, inputs, [output or next(names)], **attributes)
            )
            return str(nodes[-1].output[0])

        def constant(value: Any) -> str:
            nodes.append(constant_node(next(names), np.asarray(value)))
            return str(nodes[-1].output[0])

        def squeeze(value: str, axis: int, output: str) -> None:
            if opset_of(self._scope.model) < 13:
                add("Squeeze", value, axes=[axis], output=output)
            else:
                add("Squeeze", value, constant(np.array([axis], np.int64)), output=output)

        x, units = step.x.of, step.attributes["hidden_size"]
        shape = _declared_shape(self._scope.owner(x).graph, x)
        states = [self._body.input[2 + state.position].name for state in step.states]
        if len(shape) != 3 or any(len(_declared_shape(self._body, each)) != 2 for each in states):
            raise ValueError(
                "its input is not known to be [steps, batch, features], with states [batch, units]"
            )
        if not (
            self._outside.is_length_of(self._trips, x) or shape[0] == (scalar(self._trips) or -1)
        ):
            zero, one = (constant(np.int64(n)) for n in (0, 1))
            x = add("Gather", x, add("Range", zero, self._node.input[0], one))
        # The loop would broadcast a first state that has one row.
        one, two, width = (constant(np.array([n], np.int64)) for n in (1, 2, units))
        state_shape = add("Concat", one, add("Slice", add("Shape", x), one, two), width, axis=0)
        initial = [add("Expand", self._initial[s.position], state_shape) for s in step.states]
        inputs = [x, *map(constant, step.weights.values()), "", *initial]
        y, *finals = outputs = [next(names) for _ in range(1 + len(initial))]
        described = {"name": self._node.name, "doc_string": FROM_A_LOOP}
        nodes.append(
            onnx.helper.make_node(step.kind._KIND, inputs, outputs, **described, **step.attributes)
        )

        positions = [state.position for state in step.states]
        for i, output in enumerate(self._node.output):
            if output not in used or not output:
                continue
            if i in positions:
                squeeze(finals[positions.index(i)], 0, output)
            elif i in self._unchanged:
                add("Identity", self._initial[i], output=output)
            elif i >= len(self._initial) and self._results[i] is self._results[positions[0]]:
                squeeze(y, 1, output)
            else:
                raise ValueError(
                    f"its output {output} is neither the step's output nor a final state"
                )
        return nodes


def _is_copy(scope: Scope, name: str, original: str) -> bool:
    node = scope.producer(name)
    if node is not None and node.op_type == "Identity" and is_pure(node):
        return _is_copy(scope, node.input[0], original)
    return name == original


def _declared_shape(graph: onnx.GraphProto, name: str) -> list[int]:
    """With 0 for a free size. Empty if even the rank is unknown."""
    values = (
        each for each in (*graph.input, *graph.value_info, *graph.output) if each.name == name
    )
    return next(([d.dim_value for d in v.type.tensor_type.shape.dim] for v in values), [])
