"""Models of one node, written out in protobuf so that the package `onnx` is not needed."""

from __future__ import annotations

_FLOAT = 1
_IR_VERSION, _OPSET = 7, 13


def _number(value: int) -> bytes:
    low, rest = value & 0x7F, value >> 7
    return bytes([low | 0x80]) + _number(rest) if rest else bytes([low])


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _number(number << 3) + _number(value)
    content = value.encode() if isinstance(value, str) else value
    return _number(number << 3 | 2) + _number(len(content)) + content


def _tensor(name: str) -> bytes:
    """A ValueInfoProto for floats of any shape."""
    return _field(1, name) + _field(2, _field(1, _field(1, _FLOAT)))


def model(operator: str) -> bytes:
    """c = operator(a, b). The fields' numbers are those of onnx.proto."""
    node = _field(1, "a") + _field(1, "b") + _field(2, "c") + _field(4, operator)
    inputs = _field(11, _tensor("a")) + _field(11, _tensor("b"))
    graph = _field(1, node) + _field(2, "probe") + inputs + _field(12, _tensor("c"))
    return _field(1, _IR_VERSION) + _field(7, graph) + _field(8, _field(2, _OPSET))
