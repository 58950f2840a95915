"""Just enough of Kubernetes' two wire encodings to tell which object a message is about."""

from typing import NamedTuple

import orjson

_PROTOBUF_MAGIC = b"k8s\x00"
_LENGTH_DELIMITED = 2


class Identity(NamedTuple):
    namespace: str = ""
    name: str = ""
    revision: int = 0


def identify_object(body: bytes) -> Identity:
    """Whose metadata a request or answer holds. Empty if there is none that can be read."""
    try:
        if body.startswith(_PROTOBUF_MAGIC):
            return _identify_protobuf(body)
        return _identify_json(orjson.loads(body))
    except (ValueError, LookupError, AttributeError, TypeError):
        return Identity()


def identify_event(frame: bytes, protobuf: bool) -> tuple[str, Identity]:
    """The type of a watch event, and its object. The type is empty if the event cannot be read."""
    try:
        if protobuf:
            event = _fields(frame[4:])
            return event[1].decode(), identify_object(_fields(event[2])[1])
        decoded = orjson.loads(frame)
        return decoded["type"], _identify_json(decoded["object"])
    except (ValueError, LookupError, AttributeError, TypeError):
        return "", Identity()


class Framer:
    """Cuts a watch stream into events: lines of JSON, or protobuf messages that follow their length."""

    def __init__(self, protobuf: bool) -> None:
        self._protobuf = protobuf
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        self._buffer += data
        frames = []
        while 0 < (size := self._first_size()) <= len(self._buffer):
            frames.append(bytes(self._buffer[:size]))
            del self._buffer[:size]
        return frames

    def _first_size(self) -> int:
        if self._protobuf:
            return 4 + int.from_bytes(self._buffer[:4]) if len(self._buffer) >= 4 else 0
        return self._buffer.find(b"\n") + 1


def _identify_json(obj: dict[str, dict[str, str]]) -> Identity:
    metadata = obj["metadata"]
    revision = int(metadata.get("resourceVersion") or 0)
    return Identity(str(metadata.get("namespace", "")), str(metadata.get("name", "")), revision)


def _identify_protobuf(body: bytes) -> Identity:
    # runtime.Unknown{typeMeta: 1, raw: 2} > object{metadata: 1} > ObjectMeta{name: 1, namespace: 3, rv: 6}
    envelope = _fields(body[len(_PROTOBUF_MAGIC) :])
    if _fields(envelope[1]).get(2) == b"Status":
        return Identity()
    metadata = _fields(_fields(envelope[2])[1])
    return Identity(metadata.get(3, b"").decode(), metadata.get(1, b"").decode(), int(metadata.get(6) or 0))


def _fields(message: bytes) -> dict[int, bytes]:
    """A message's length-delimited fields by number. Kubernetes' other fields are all varints."""
    fields, position = {}, 0
    while position < len(message):
        tag, position = _varint(message, position)
        value, position = _varint(message, position)
        if tag & 7 == _LENGTH_DELIMITED:
            fields[tag >> 3] = message[position : position + value]
            position += value
    return fields


def _varint(message: bytes, position: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte = message[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
    raise ValueError("a varint is at most ten bytes long")
