"""As much of protobuf as the catalog service needs. All that it sends has a length."""

from __future__ import annotations

_VARINT, _WITH_LENGTH = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


class Message:
    """The fields of a message, by number. Raises ValueError."""

    def __init__(self, data: bytes) -> None:
        self._fields: dict[int, list[bytes]] = {}
        at = 0
        while at < len(data):
            tag, at = _varint(data, at)
            if tag & 7 == _WITH_LENGTH:
                size, at = _varint(data, at)
                self._fields.setdefault(tag >> 3, []).append(data[at : at + size])
                at += size
            elif tag & 7 == _VARINT:
                at = _varint(data, at)[1]
            else:
                at += _FIXED_SIZES.get(tag & 7, len(data))
        if at > len(data):
            raise ValueError("a message is malformed")

    def text(self, number: int) -> str:
        return self._fields.get(number, [b""])[-1].decode()

    def texts(self, number: int) -> list[str]:
        return [data.decode() for data in self._fields.get(number, ())]

    def messages(self, number: int) -> list[Message]:
        return list(map(Message, self._fields.get(number, ())))


def encode(*texts: str) -> bytes:
    """A message with these texts as its fields 1, 2 and so on."""
    encoded = bytearray()
    for number, data in enumerate(map(str.encode, texts), 1):
        encoded.append(number << 3 | _WITH_LENGTH)
        size = len(data)
        while size > 0x7F:
            encoded.append(size & 0x7F | 0x80)
            size >>= 7
        encoded += bytes([size]) + data
    return bytes(encoded)


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte <= 0x7F:
            return value, at + index + 1
    raise ValueError("a message is malformed")
