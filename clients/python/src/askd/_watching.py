"""The live view of pending asks, from the stream."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ._calls import MAX_BODY_BYTES, Outage, Patience, result
from ._errors import UnexpectedResponse
from ._json import decode
from ._models import Ask, load
from ._steps import Broken, Emit, Items, Open, Read

# A stream that misses this many is taken to be broken.
_MISSED_HEARTBEATS = 3
_DEFAULT_HEARTBEAT_SECONDS = 15


def watch(patience: Patience, query: Mapping[str, Any]) -> Items[list[Ask]]:
    asks: dict[str, Ask] = {}
    shown: list[Ask] | None = None
    headers = {"accept": "text/event-stream"}
    outage, heartbeat = Outage(patience), _DEFAULT_HEARTBEAT_SECONDS
    while True:
        try:
            head = yield Open("GET", "/v1/stream", query, headers, None, _MISSED_HEARTBEATS * heartbeat)
            if head.status != 200 or not head.headers.get("content-type", "").startswith("text/event-stream"):
                yield from result(head)
                raise UnexpectedResponse("The response is not askd's stream.")
            announced = head.headers.get("askd-heartbeat-seconds", "")
            if re.fullmatch("[0-9]{1,9}", announced) and int(announced) > heartbeat:
                # The time limit of a request that is open cannot be raised.
                heartbeat = int(announced)
                continue
            frames, ready = _Frames(), False
            while chunk := (yield Read()):
                for frame in frames.ending_in(chunk):
                    match frame.get(b"event"):
                        case b"reset":
                            asks, ready = {}, False
                        case b"pending":
                            ask = load(Ask, _data(frame))
                            asks[ask.id] = ask
                        case b"resolved":
                            asks.pop(load(str, _data(frame), "id"), None)
                        case b"ready":
                            outage, ready = Outage(patience), True
                    if b"id" in frame:
                        headers["last-event-id"] = frame[b"id"].decode("ascii", "ignore")
                if ready and (current := list(asks.values())) != shown:
                    shown = current
                    yield Emit(list(current))
            raise Broken("the stream ended")
        except Broken as failure:
            yield from outage.sit_out(failure)


def _data(frame: Mapping[bytes, bytes]) -> Any:
    try:
        return decode(frame.get(b"data", b""))
    except (ValueError, ArithmeticError, RecursionError):
        raise UnexpectedResponse("A frame of the stream is not JSON.") from None


class _Frames:
    """Splits bytes, not text: Python's lines would also end at a U+2028 in an agent's arguments."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._frame: dict[bytes, bytes] = {}

    def ending_in(self, chunk: bytes) -> Iterator[dict[bytes, bytes]]:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line = (bytes(self._line) + end).removesuffix(b"\r")
            self._line.clear()
            name, _, value = line.partition(b":")
            if name in (b"event", b"data", b"id"):
                self._frame[name] = value.removeprefix(b" ")
            elif not line:
                yield self._frame
                self._frame = {}
        self._line += rest
        if len(self._line) > MAX_BODY_BYTES:
            raise UnexpectedResponse("A frame of the stream is larger than any of askd's.")
