"""Reads the .json programs of Paddle 3.

An operator is {"#": "dialect.type", "A": attributes, "I": inputs, "O": outputs}, and a value is
known by its "%": a number, or 0 for none. A parameter is the operator "p". Inputs have no names,
and a list of them is the output of a "combine".
"""

import json
from collections.abc import Iterator
from typing import Any

from raggedrnn._paddle.program import Operator, Program, Value

_SLOTS = {
    "fc": "Input W Bias",
    "fusion_gru": "X H0 WeightX WeightH Bias",
    "fusion_lstm": "X WeightX WeightH Bias H0 C0",
    "gru": "Input H0 Weight Bias",
    "lstm": "Input H0 C0 Weight Bias",
    "multi_gru": "X WeightX WeightH Bias Scale_weights",
    "rnn": "Input PreState WeightList",
}
_TYPES = {"0.t_ui8": "uint8", "0.t_bf16": "bfloat16"}


def read(data: bytes) -> Program:
    try:
        file = json.loads(data)
    except (RecursionError, ValueError) as error:
        raise ValueError(f"it is truncated or damaged: {error}") from None
    if not isinstance(file, dict) or "base_code" not in file:
        raise ValueError("it lacks the key base_code")
    values: dict[int, list[Value]] = {0: []}
    program = Program([], [])
    for each in _within(file["program"], values):
        kind = each["#"].rpartition(".")[2].rstrip("_")
        if kind == "p":
            name = each["A"][3]
            is_stored = bool(each["OA"][0]) if "OA" in each else "__non_persistable" not in name
            values[each["O"]["%"]] = [Value(name, *_declared(each["O"]), is_stored)]
            if is_stored:
                program.parameters.append(name)
            continue
        inputs = [values[value["%"]] for value in each["I"]]
        if kind == "combine":
            values[each["O"][0]["%"]] = [value for part in inputs for value in part]
            continue
        slots = dict(zip(_SLOTS.get(kind, "X Y").split(), inputs, strict=False))
        attributes = {a["N"].lower(): _attribute_of(a["AT"]) for a in each["A"]}
        program.operators.append(operator := Operator(kind, slots, attributes))
        values.update({v["%"]: [Value("", *_declared(v), maker=operator)] for v in each["O"]})
    return program


def _within(owner: Any, values: dict[int, list[Value]]) -> Iterator[Any]:
    """The operators of its blocks and theirs. The blocks' arguments go into `values`."""
    for block in (block for region in owner.get("regions", []) for block in region["blocks"]):
        arguments = [*block.get("args", []), *block.get("kwargs", [])]
        values.update({each.get("#", each.get("%")): [Value()] for each in arguments})
        for operator in block["ops"]:
            yield operator
            yield from _within(operator, values)


def _declared(value: Any) -> tuple[str, list[int]]:
    if value["TT"]["#"] != "0.t_dtensor":
        return "", []
    element, shape, *_ = value["TT"]["D"]
    return _TYPES.get(element["#"], ""), list(map(int, shape))


def _attribute_of(attribute: Any) -> Any:
    value = attribute.get("D")
    return list(map(_attribute_of, value)) if attribute["#"] == "0.a_array" else value
