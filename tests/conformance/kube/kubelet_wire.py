"""Protocol buffers by field number, as far as the stand-in runtime needs them."""

from __future__ import annotations

from collections.abc import Mapping

# A list is a repeated field.
Value = int | str | bytes | list[bytes]


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def encode_field(number: int, value: Value) -> bytes:
    if isinstance(value, list):
        return b"".join(encode_field(number, each) for each in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def encode(fields: Mapping[int, Value]) -> bytes:
    return b"".join(encode_field(number, value) for number, value in fields.items())


class Message:
    """A field that is absent reads as empty."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._numbers: dict[int, int] = {}
        self._parts: dict[int, list[bytes]] = {}
        self._at = 0
        while self._at < len(data):
            field, wire_type = divmod(self._varint(), 8)
            if wire_type == 0:
                self._numbers[field] = self._varint()
            else:
                size = self._varint() if wire_type == 2 else {1: 8, 5: 4}[wire_type]
                self._parts.setdefault(field, []).append(data[self._at : self._at + size])
                self._at += size

    def _varint(self) -> int:
        number = shift = 0
        while True:
            byte = self.data[self._at]
            self._at += 1
            number |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return number

    def __getitem__(self, field: int) -> Message:
        return Message(b"".join(self.repeated(field)))

    def repeated(self, field: int) -> list[bytes]:
        return self._parts.get(field, [])

    def number(self, field: int) -> int:
        return self._numbers.get(field, 0)

    def text(self, field: int) -> str:
        return b"".join(self.repeated(field)).decode()
