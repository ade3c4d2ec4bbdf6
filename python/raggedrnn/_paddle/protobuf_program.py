"""Reads `__model__` and .pdmodel files, which hold a ProgramDesc of Paddle's framework.proto."""

import functools
from dataclasses import replace
from typing import Any

from raggedrnn import _extras
from raggedrnn._paddle.program import Operator, Program, Value

with _extras.needs("paddle"):
    from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

# The fields that we read, as "type name number". A * marks one that is repeated.
_SCHEMA = {
    "Program": ["*Block blocks 1"],
    "Block": ["*Variable variables 3", "*Operator operators 4"],
    "Variable": ["bytes name 1", "Type type 2", "bool persistable 3"],
    "Type": ["int32 kind 1", "Dense dense 3"],
    "Dense": ["Tensor tensor 1"],
    "Tensor": ["int32 type 1", "*int64 shape 2"],
    "Operator": ["*Slot inputs 1", "*Slot outputs 2", "bytes type 3", "*Attribute attributes 4"],
    "Slot": ["bytes name 1", "*bytes variables 2"],
    "Attribute": [
        *("bytes name 1", "int32 i 3", "float f 4", "bytes s 5", "*float floats 7", "bool b 10"),
        *("int32 block 12", "int64 l 13", "double d 19"),
    ],
}
_DENSE_TENSOR = 7
_TYPES = {20: "uint8", 22: "bfloat16"}


@functools.cache
def _program_class() -> Any:
    file, kinds = (
        descriptor_pb2.FileDescriptorProto(name="paddle"),
        descriptor_pb2.FieldDescriptorProto,
    )
    for name, fields in _SCHEMA.items():
        described = file.message_type.add(name=name)
        for kind, key, number in map(str.split, fields):
            label = kinds.LABEL_REPEATED if kind[0] == "*" else kinds.LABEL_OPTIONAL
            field = described.field.add(name=key, number=int(number), label=label)
            if (kind := kind.lstrip("*")) in _SCHEMA:
                field.type, field.type_name = kinds.TYPE_MESSAGE, kind
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
    (pool := descriptor_pool.DescriptorPool()).Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Program"))


def read(data: bytes) -> Program:
    try:
        blocks = _program_class().FromString(data).blocks
    except message.DecodeError:
        raise ValueError("it is truncated or damaged") from None
    if not blocks:
        raise ValueError("it is empty or damaged")
    values = {v.name: _value_of(v) for block in blocks for v in block.variables}
    parameters = [value.name for value in values.values() if value.is_parameter]
    operators = []
    for each in (each for block in blocks for each in block.operators):
        inputs = {
            slot.name.decode(): [values.get(name, Value()) for name in slot.variables]
            for slot in each.inputs
        }
        attributes = {a.name.decode().lower(): _attribute_of(a) for a in each.attributes}
        if attributes.get("sub_block", 0) >= len(blocks):
            raise ValueError("it is truncated: a block is missing")
        operators.append(operator := Operator(each.type.decode(), inputs, attributes))
        # A variable may be written many times, and each time is another value.
        for name in (name for slot in each.outputs for name in slot.variables if name in values):
            values[name] = replace(values[name], is_parameter=False, maker=operator)
    return Program(operators, parameters)


def _value_of(variable: Any) -> Value:
    tensor = variable.type.dense.tensor
    is_parameter = variable.persistable and variable.type.kind == _DENSE_TENSOR
    return Value(
        variable.name.decode(), _TYPES.get(tensor.type, ""), list(tensor.shape), is_parameter
    )


def _attribute_of(attribute: Any) -> Any:
    """Beside its name it has one field, or none if it is of a kind that we do not read."""
    value = next((value for field, value in attribute.ListFields() if field.name != "name"), None)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, int | float | None) else list(value)
