"""Calling a gRPC service over an open socket, without generated code."""

from __future__ import annotations

import asyncio
import io
import socket
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple, TypeVar

from grpclib.client import Channel
from grpclib.const import Cardinality, Status
from grpclib.encoding.base import CodecBase
from grpclib.exceptions import GRPCError, ProtocolError, StreamTerminatedError
from pure_protobuf.annotations import Field, double
from pure_protobuf.message import BaseMessage

from resolver.common.errors import InputError
from resolver.common.fields import Json

M = TypeVar("M", bound=BaseMessage)
_CALLS_AT_ONCE = 16
_NO_CONTENT_TYPE = "Missing content-type header"
_HEADERS = {"x-acknowledge-experimental": "true"}  # without it, experimental methods say nothing


class Unimplemented(InputError):
    """The server does not have the method."""


class Message(BaseMessage):
    """The empty message, and a base without BaseMessage's slow check for oneof fields."""

    __setattr__ = object.__setattr__  # type: ignore[assignment]


@dataclass
class Struct(Message):
    """``google.protobuf.Struct``, and also its ``ListValue``."""

    parts: Annotated[list[bytes], Field(1)] = field(default_factory=list)

    def as_json(self) -> Json:
        pairs = (CODEC.decode(part, _Pair) for part in self.parts)
        return {pair.key: _json(pair.value) for pair in pairs}


@dataclass
class _Pair(Message):
    key: Annotated[str, Field(1)] = ""
    value: Annotated[bytes, Field(2)] = b""


@dataclass
class _Value(Message):
    number: Annotated[double | None, Field(2)] = None
    text: Annotated[str | None, Field(3)] = None
    flag: Annotated[bool | None, Field(4)] = None
    struct: Annotated[Struct | None, Field(5)] = None
    items: Annotated[Struct | None, Field(6)] = None


def _json(data: bytes) -> Any:
    value = CODEC.decode(data, _Value)
    if value.struct:
        return value.struct.as_json()
    if value.items:
        return list(map(_json, value.items.parts))
    return next((one for one in (value.text, value.number, value.flag) if one is not None), None)


class _Codec(CodecBase):
    __content_subtype__ = "proto"

    def encode(self, message: BaseMessage, message_type: Any) -> bytes:
        return bytes(message)

    def decode(self, data: bytes, message_type: type[M]) -> M:
        with suppress(EOFError, OverflowError, ValueError):
            message = message_type.read_from(stream := io.BytesIO(data))
            if stream.tell() == len(data):  # skipping an unknown field may pass the end
                return message
        raise ValueError("a message is malformed")


CODEC = _Codec()


class _SocketLoop(asyncio.SelectorEventLoop):
    """Connects grpclib, which takes only an address, to an open socket such as a port-forward."""

    def __init__(self, sock: socket.socket) -> None:
        super().__init__()
        self._open_socket = sock

    async def create_connection(self, protocol_factory: Any, *_: Any, **__: Any) -> Any:
        if self._open_socket.fileno() < 0:
            raise ConnectionError("the connection was closed")
        return await super().create_connection(protocol_factory, sock=self._open_socket)


class Service(NamedTuple):
    place: str
    connect: Callable[[], socket.socket]
    stall_timeout: float

    def call(
        self,
        method: str,
        requests: Sequence[BaseMessage],
        answer: type[M],
        take: Callable[[M], None],
    ) -> None:
        """Make the requests at once, and pass each answer to ``take``. Raises InputError."""

        async def call_one(channel: Channel, turns: asyncio.Semaphore, request: Any) -> None:
            name, now = f"/api.{method}", asyncio.get_running_loop().time
            call = channel.request(
                name, Cardinality.UNARY_STREAM, type(request), answer, metadata=_HEADERS
            )
            async with turns, asyncio.timeout(self.stall_timeout) as silence, call as stream:
                await stream.send_message(request, end=True)
                async for message in stream:
                    take(message)
                    silence.reschedule(now() + self.stall_timeout)

        async def call_all() -> None:
            turns = asyncio.Semaphore(_CALLS_AT_ONCE)
            with closing(Channel("localhost", codec=CODEC)) as channel:
                await asyncio.gather(*(call_one(channel, turns, one) for one in requests))

        def run() -> None:
            with (
                self.connect() as sock,
                asyncio.Runner(loop_factory=lambda: _SocketLoop(sock)) as r,
            ):
                r.run(call_all())

        try:
            with ThreadPoolExecutor(1) as thread:  # a thread can run only one event loop
                return thread.submit(run).result() if _has_event_loop() else run()
        except InputError:
            raise
        except GRPCError as error:
            cause = f"{method.partition('/')[2]} failed: {error.message or error.status.name}"
            # Some servers refuse an unknown method without the header that grpclib insists on.
            if error.status is Status.UNIMPLEMENTED or error.message == _NO_CONTENT_TYPE:
                raise Unimplemented(f"{self.place}: {cause}") from None
        except TimeoutError:
            cause = f"it timed out: nothing came for {self.stall_timeout:g} s"
        except RecursionError:
            cause = "a message is nested too deeply"
        except (OSError, ValueError, AssertionError, ProtocolError, StreamTerminatedError) as error:
            cause = f"cannot be read as a catalog service: {error}"
        raise InputError(f"{self.place}: {cause}")


def _has_event_loop() -> bool:
    with suppress(RuntimeError):
        return bool(asyncio.get_running_loop())
    return False
