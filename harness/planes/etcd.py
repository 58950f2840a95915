"""etcd's JSON gateway: just the calls that saving, loading, comparing and rewinding need."""

import base64
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

import orjson

from harness.errors import InfrastructureError
from harness.kube.channel import Channels
from harness.kube.errors import UnreachableError
from harness.kube.objects import Obj, uid_of
from harness.machine.ports import connect
from harness.planes.arguments import ETCD_SOCKET

# etcd's default limits, which stay in force so that it refuses the objects that a real cluster would.
_OPERATIONS_PER_TRANSACTION = 128
_BYTES_PER_TRANSACTION = 3 * 2**19
_TIMEOUT = 30.0


def _encode(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _decode(data: str) -> str:
    return base64.b64decode(data).decode()


def registry_range() -> Obj:
    """The keys under which the apiserver stores objects."""
    return {"key": _encode("/registry/"), "range_end": _encode("/registry0")}


def _batches(operations: Iterable[Obj]) -> Iterator[list[Obj]]:
    """Sizes are those of JSON with base64, which is always larger than the protobuf that etcd measures."""
    batch: list[Obj] = []
    total = 0
    for operation in operations:
        size = len(orjson.dumps(operation))
        if batch and (len(batch) == _OPERATIONS_PER_TRANSACTION or total + size > _BYTES_PER_TRANSACTION):
            yield batch
            batch, total = [], 0
        batch.append(operation)
        total += size
    if batch:
        yield batch


class Etcd:
    def __init__(self, folder: Path) -> None:
        self.socket = folder / ETCD_SOCKET
        self._channels = Channels(partial(connect, self.socket))

    def is_ready(self) -> bool:
        try:
            return self.revision() > 0
        except InfrastructureError:
            return False

    def revision(self) -> int:
        return int(self._call("range", {"key": _encode("-"), "count_only": True})["header"]["revision"])

    def revisions(self) -> dict[str, int]:
        """Every key, with the revision of its last change."""
        answer = self._call("range", {**registry_range(), "keys_only": True})
        return {_decode(each["key"]): int(each["mod_revision"]) for each in answer.get("kvs", [])}

    def changes_since(self, revision: int) -> tuple[set[str], int]:
        """The keys written after `revision` that still exist, and how many keys there are in all."""
        answer = self._call("range", {**registry_range(), "keys_only": True, "min_mod_revision": revision + 1})
        return {_decode(each["key"]) for each in answer.get("kvs", [])}, int(answer.get("count", 0))

    def as_of(self, encoded_key: str, revision: int) -> Obj | None:
        """What a key held then. Both are in the form of a watch's events."""
        return next(iter(self._call("range", {"key": encoded_key, "revision": revision}).get("kvs", [])), None)

    def uid_at(self, key: str) -> str | None:
        stored = self.as_of(_encode(key), 0)
        return uid_of(orjson.loads(_decode(stored["value"]))) if stored else None

    def values(self) -> dict[str, str]:
        # One at a time: the gateway's answers are limited to 4 MiB, and upstream's CRDs add up to more.
        answers = (self._call("range", {"key": _encode(key)}) for key in self.revisions())
        return {_decode(each["key"]): _decode(each["value"]) for answer in answers for each in answer.get("kvs", [])}

    def put(self, values: Mapping[str, str]) -> None:
        self._transact({"request_put": {"key": _encode(key), "value": _encode(value)}} for key, value in values.items())

    def touch(self, ending: str) -> None:
        """Give each object whose key ends so a new revision, and leave its content as it is."""
        for key in [_encode(each) for each in self.revisions() if each.endswith(ending)]:
            exists = {"key": key, "target": "VERSION", "result": "GREATER", "version": 0}
            rewrite = {"request_put": {"key": key, "ignore_value": True, "ignore_lease": True}}
            self._call("txn", {"compare": [exists], "success": [rewrite]})

    def delete(self, keys: Iterable[str]) -> list[tuple[int, Obj]]:
        """Delete keys, giving each deleted object with the revision at which it went."""
        requests = ({"request_delete_range": {"key": _encode(key), "prev_kv": True}} for key in keys)
        return [
            (int(answer["header"]["revision"]), orjson.loads(_decode(previous["value"])))
            for answer in self._transact(requests)
            for response in answer["responses"]
            for previous in response["response_delete_range"].get("prev_kvs", [])
        ]

    def compact(self, revision: int) -> None:
        self._call("compaction", {"revision": revision})

    def close(self) -> None:
        self._channels.close()

    def _transact(self, operations: Iterable[Obj]) -> list[Obj]:
        return [self._call("txn", {"success": batch}) for batch in _batches(operations)]

    def _call(self, name: str, request: Obj) -> Obj:
        try:
            status, content = self._channels.exchange(
                "POST", f"/v3/kv/{name}", {"Host": "localhost"}, orjson.dumps(request), _TIMEOUT
            )
        except UnreachableError as error:
            raise InfrastructureError(f"etcd does not answer: {error}") from None
        if status != 200:
            raise InfrastructureError(f"etcd refused a {name}: {content.decode(errors='replace')}")
        answer: Obj = orjson.loads(content)
        return answer
