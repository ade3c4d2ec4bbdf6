"""ONNX's own tests of its operators. Each float32 case is right, or refused by name.

With -s, it prints how many are which, and the refused cases of operators that programs have.
"""

import copy
import re
import warnings
from collections import defaultdict

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

import raggedrnn as rr
from raggedrnn._onnx.compiler.table import OPERATORS
from raggedrnn._onnx.graph import all_nodes

# What a program does not do, though it has the operator.
LIMITS = re.compile(
    "|".join(
        [
            r"mode '(linear|cubic)' is not supported",
            r"antialias 1 is not supported",
            r"not float32",
            r"its output \w+ is not supported",  # MaxPool's indices.
            r"in training mode",
            r"3 dimensions",
            r"last window passes the padding",
            r"1 operand",
            r"opset [1-6],",
        ]
    )
)


def is_float32(value):
    return isinstance(value, np.ndarray | np.generic) and value.dtype == np.float32


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        every = collect_testcases(None)
    return [case for case in every if any(map(is_float32, case.data_sets[0][0][:1]))]


def with_constants(case, stays):
    """The case's model and feed, with the inputs for which `stays` is false made constants."""
    model, feed = copy.deepcopy(case.model), {}
    del model.graph.input[:]
    for i, (declared, value) in enumerate(
        zip(case.model.graph.input, case.data_sets[0][0], strict=False)
    ):
        if isinstance(value, onnx.TensorProto):
            value = onnx.numpy_helper.to_array(value)
        if stays(i, value) or not isinstance(value, np.ndarray | np.generic):
            model.graph.input.append(declared)
            feed[declared.name] = value
        else:
            model.graph.initializer.append(
                onnx.numpy_helper.from_array(np.asarray(value), declared.name)
            )
    return model, feed


def refusal_of(case, stays, isa):
    """Empty if the case is right."""
    model, feed = with_constants(case, stays)
    try:
        program = rr.onnx.compile(model, feed, isa=isa)
    except ValueError as error:
        return str(error)
    for output, wanted in zip(program.run(None, feed), case.data_sets[0][1], strict=True):
        if isinstance(wanted, onnx.TensorProto):
            wanted = onnx.numpy_helper.to_array(wanted)
        wanted = np.asarray(wanted)
        assert (output.shape, output.dtype) == (wanted.shape, wanted.dtype), case.name
        largest = np.abs(wanted[np.isfinite(wanted)], dtype=float).max(initial=0)
        np.testing.assert_allclose(
            output, wanted, case.rtol, 1e-6 * largest + 1e-7, err_msg=case.name
        )
    return ""


def test_each_case_is_right_or_refused_by_name(cases, isa):
    right, of_others, of_ours = set(), 0, defaultdict(list)
    for case in cases:
        kinds = [node.op_type for node in all_nodes(case.model.graph.node)]
        is_ours = len(kinds) == 1 and kinds[0] in OPERATORS and not case.model.graph.node[0].domain
        if not (refusal := refusal_of(case, lambda i, _: i == 0, isa)):
            right.add((case.name, *kinds))
        elif is_ours:
            limit = LIMITS.search(refusal)
            assert limit, (case.name, refusal)
            of_ours[limit[0]].append(case.name.removeprefix("test_"))
        else:
            assert re.search(rf"({'|'.join(set(kinds))}|input|output) '|opset", refusal), refusal
            of_others += 1
    print(f"\n{len(right)} right, {of_others} refused for other operators, and {dict(of_ours)}")
    assert len(right) > 500
    untested = OPERATORS.keys() - {kind for _, *kinds in right for kind in kinds}
    # These have no case of which the first input and all outputs are floats.
    assert {name for name in untested if "Sequence" not in name} <= {"And", "Einsum", "Not", "Or"}


def test_so_it_is_with_every_float_input_fed(cases, isa):
    fed = [case for case in cases if sum(map(is_float32, case.data_sets[0][0])) > 1]
    right = [case.name for case in fed if not refusal_of(case, lambda _, x: is_float32(x), isa)]
    assert {"test_matmul_4d", "test_convtranspose", "test_layer_normalization_2d_axis0"} <= set(
        right
    )
