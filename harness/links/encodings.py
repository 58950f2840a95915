"""Just enough of Kubernetes' two wire encodings to tell what a message is about, and to end a watch with an error."""

import gzip
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson
import yaml

from harness.kube.decoding import yaml_documents
from harness.kube.objects import Obj

PROTOBUF_MAGIC = b"k8s\x00"
_GZIP_MAGIC = b"\x1f\x8b"
_LENGTH_DELIMITED = 2


class Identity(NamedTuple):
    namespace: str = ""
    name: str = ""
    revision: int = 0


class DeleteOptions(NamedTuple):
    dry_run: bool = False
    names_revision: bool = False


def identify_object(body: bytes) -> Identity:
    """Whose metadata a request or answer holds. Empty if there is none that can be read."""
    try:
        if body.startswith(PROTOBUF_MAGIC):
            return _identify_protobuf(body)
        return _identify_json(orjson.loads(body))
    except (ValueError, LookupError, AttributeError, TypeError):
        return Identity()


def delete_options(body: bytes, *, in_eviction: bool = False) -> DeleteOptions:
    """What a delete's body asks for. Nothing if it cannot be read, and then the apiserver refuses it too."""
    try:
        if body.startswith(PROTOBUF_MAGIC):
            # Eviction{deleteOptions: 2} > DeleteOptions{preconditions: 2, dryRun: 5} > Preconditions{rv: 2}
            raw = _fields(body[len(PROTOBUF_MAGIC) :])[2]
            fields = _fields(_fields(raw)[2] if in_eviction else raw)
            return DeleteOptions(5 in fields, 2 in _fields(fields.get(2, b"")))
        decoded = _json_or_yaml(body)
        options = decoded["deleteOptions"] if in_eviction else decoded
        revision = (options.get("preconditions") or {}).get("resourceVersion")
        return DeleteOptions(bool(options.get("dryRun")), revision is not None)
    except (ValueError, LookupError, AttributeError, TypeError, yaml.YAMLError, RecursionError):
        return DeleteOptions()


def written_uids(answer: bytes) -> tuple[str, ...] | None:
    """The objects in the answer to a write: one, a Status about one, or a list. None if it cannot be read."""
    try:
        body = gzip.decompress(answer) if answer.startswith(_GZIP_MAGIC) else answer
        if body.startswith(PROTOBUF_MAGIC):
            return _protobuf_uids(body)
        obj = orjson.loads(body)
        if obj["kind"] == "Status":
            return (str(obj["details"]["uid"]),)
        items = [obj] if "uid" in obj["metadata"] else obj["items"] or []
        return tuple(str(each["metadata"]["uid"]) for each in items)
    except (ValueError, LookupError, AttributeError, TypeError, OSError, EOFError, zlib.error):
        return None


def status_message(answer: bytes) -> str:
    """What an error's Status says. Empty if it cannot be read."""
    try:
        if answer.startswith(PROTOBUF_MAGIC):
            return _fields(_fields(answer[len(PROTOBUF_MAGIC) :])[2])[3].decode()  # Status{message: 3}
        return str(orjson.loads(answer)["message"])
    except (ValueError, LookupError, TypeError):
        return ""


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


def error_event(status: Obj, protobuf: bool) -> bytes:
    """The frame with which a watch fails."""
    if not protobuf:
        return orjson.dumps({"type": "ERROR", "object": status}) + b"\n"
    # WatchEvent{type: 1, object: 2} > RawExtension{raw: 1} > runtime.Unknown{typeMeta: 1, raw: 2} > Status
    type_meta = _message({1: status["apiVersion"], 2: status["kind"]})
    raw = _message({1: b"", 2: status["status"], 3: status["message"], 4: status["reason"], 6: status["code"]})
    event = _message({1: "ERROR", 2: _message({1: PROTOBUF_MAGIC + _message({1: type_meta, 2: raw})})})
    return len(event).to_bytes(4) + event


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


def _json_or_yaml(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        return next(yaml_documents(body.decode()), None)


def _identify_json(obj: dict[str, dict[str, str]]) -> Identity:
    metadata = obj["metadata"]
    revision = int(metadata.get("resourceVersion") or 0)
    return Identity(str(metadata.get("namespace", "")), str(metadata.get("name", "")), revision)


def _identify_protobuf(body: bytes) -> Identity:
    # runtime.Unknown{typeMeta: 1, raw: 2} > object{metadata: 1} > ObjectMeta{name: 1, namespace: 3, rv: 6}
    envelope = _fields(body[len(PROTOBUF_MAGIC) :])
    if _fields(envelope[1]).get(2) == b"Status":
        return Identity()
    metadata = _fields(_fields(envelope[2])[1])
    return Identity(metadata.get(3, b"").decode(), metadata.get(1, b"").decode(), int(metadata.get(6) or 0))


def _protobuf_uids(body: bytes) -> tuple[str, ...] | None:
    # Status{details: 5} > StatusDetails{uid: 6}; list{items: 2}; object{metadata: 1} > ObjectMeta{uid: 5}
    envelope = _fields(body[len(PROTOBUF_MAGIC) :])
    kind, raw = _fields(envelope[1])[2], envelope[2]
    if kind == b"Status":
        return (uid.decode(),) if (uid := _fields(_fields(raw)[5])[6]) else None
    items = [value for number, value in _each_field(raw) if number == 2] if kind.endswith(b"List") else [raw]
    return tuple(_fields(_fields(each)[1])[5].decode() for each in items)


def _fields(message: bytes) -> dict[int, bytes]:
    return dict(_each_field(message))


def _each_field(message: bytes) -> Iterator[tuple[int, bytes]]:
    """A message's length-delimited fields, with their numbers. Kubernetes' other fields are all varints."""
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        value, position = _varint(message, position)
        if tag & 7 == _LENGTH_DELIMITED:
            yield tag >> 3, message[position : position + value]
            position += value


def _varint(message: bytes, position: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte = message[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
    raise ValueError("a varint is at most ten bytes long")


def _message(fields: dict[int, bytes | str | int]) -> bytes:
    message = b""
    for number, value in fields.items():
        if isinstance(value, int):
            message += _as_varint(number << 3) + _as_varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            message += _as_varint(number << 3 | _LENGTH_DELIMITED) + _as_varint(len(data)) + data
    return message


def _as_varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _as_varint(value >> 7)
