"""Calling the catalog service."""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from grpclib.client import Channel
from grpclib.const import Cardinality
from grpclib.encoding.base import CodecBase
from grpclib.exceptions import GRPCError, ProtocolError, StreamTerminatedError
from grpclib.protocol import H2Protocol

from resolver.common.errors import InputError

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


T = TypeVar("T")

_AT_ONCE = 16


class _Bytes(CodecBase):
    __content_subtype__ = "proto"

    def encode(self, message: Any, message_type: Any) -> bytes:
        return bytes(message)

    def decode(self, data: bytes, message_type: Any) -> bytes:
        return data


class _Channel(Channel):
    """It talks through a socket that is open already, which may be a tunnel."""

    def __init__(self, sock: socket.socket) -> None:
        super().__init__("localhost", codec=_Bytes())
        self._sock = sock

    async def _create_connection(self) -> H2Protocol:
        if self._sock.fileno() < 0:
            raise ConnectionError("the connection was closed")
        return (await self._loop.create_connection(self._protocol_factory, sock=self._sock))[1]


class Service(NamedTuple):
    place: str
    connect: Callable[[], socket.socket]
    stall_timeout: float

    def call(
        self, method: str, requests: Sequence[Sequence[str]], read: Callable[[Message], T]
    ) -> list[T]:
        """What ``read`` makes of each answer, in the order of the requests. Raises InputError."""
        try:
            with self.connect() as sock:
                calls = self._call_all(sock, method, requests, read)
                if not _has_event_loop():
                    return asyncio.run(calls)
                with ThreadPoolExecutor(1) as thread:
                    return thread.submit(asyncio.run, calls).result()
        except InputError:
            raise
        except GRPCError as error:
            raise InputError(
                f"{self.place}: {method} failed: {error.message or error.status.name}"
            ) from None
        except TimeoutError:
            raise InputError(
                f"{self.place}: it timed out: nothing came for {self.stall_timeout:g} s"
            ) from None
        except (OSError, ValueError, AssertionError, ProtocolError, StreamTerminatedError) as error:
            raise InputError(
                f"{self.place}: cannot be read as a catalog service: {error}"
            ) from None

    async def _call_all(
        self,
        sock: socket.socket,
        method: str,
        requests: Sequence[Sequence[str]],
        read: Callable[[Message], T],
    ) -> list[T]:
        channel, turns = _Channel(sock), asyncio.Semaphore(_AT_ONCE)

        async def one(request: Sequence[str]) -> list[T]:
            name, found = f"/api.Registry/{method}", []
            call = channel.request(name, Cardinality.UNARY_STREAM, bytes, bytes)
            async with turns, asyncio.timeout(self.stall_timeout) as silence, call as stream:
                await stream.send_message(encode(*request), end=True)
                while (data := await stream.recv_message()) is not None:
                    found.append(read(Message(data)))
                    silence.reschedule(asyncio.get_running_loop().time() + self.stall_timeout)
            return found

        try:
            return [item for found in await asyncio.gather(*map(one, requests)) for item in found]
        finally:
            channel.close()


def _has_event_loop() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False
