"""Following one plane's etcd, which yields every change to every kind in the order it was committed."""

import asyncio
import base64
import threading
import time
from collections.abc import Callable

import orjson

from harness.errors import InfrastructureError
from harness.history.changes import Change
from harness.kube.objects import Obj
from harness.kube.resources import Resource, group_of
from harness.links.encodings import Framer
from harness.links.loop import LoopThread
from harness.links.wire import Head, Wire
from harness.machine.ports import connect
from harness.planes.etcd import registry_range
from harness.planes.plane import Plane

_CATCH_UP_TIMEOUT = 60.0
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class EtcdWatcher:
    def __init__(
        self,
        cluster: str,
        plane: Plane,
        loop: LoopThread,
        record: Callable[[Change], None],
        on_secret: Callable[[Obj], None],
    ) -> None:
        self._on_secret = on_secret
        self._cluster = cluster
        self._plane = plane
        self._loop = loop
        self._record = record
        self._progress = threading.Condition()
        self._revision = plane.etcd.revision()
        self._ended = False
        self._breakage: str | None = None
        self._in_baseline = {part for key in plane.baseline for part in key.split("/")[2:4]}
        self._last_by_key: dict[str, Obj | None] = {}
        self._seen: set[tuple[str, str]] = set()
        self._awaited: dict[tuple[str, str], list[Callable[[int], None]]] = {}
        self._task = loop.call(lambda: asyncio.create_task(self._follow()))

    def catch_up(self) -> None:
        """Return once everything committed so far has been recorded."""
        target = 0 if self._ended else self._plane.etcd.revision()
        with self._progress:
            if not self._progress.wait_for(lambda: self._ended or self._revision >= target, _CATCH_UP_TIMEOUT):
                self._breakage = "it has stopped following its etcd"
        if self._breakage:
            raise InfrastructureError(
                f"the history of {self._cluster} is cut short, so nothing can be judged from it: {self._breakage}"
            )

    def on_first_object(self, resource: Resource, start: Callable[[int], None]) -> bool:
        """Call `start` with the revision just before the resource's first object. False if it has had one."""
        with self._progress:
            if (resource.group, resource.kind) in self._seen or resource.plural in self._in_baseline:
                return False
            self._awaited.setdefault((resource.group, resource.kind), []).append(start)
            return True

    def close(self) -> None:
        self._end()
        self._loop.call(self._task.cancel)

    async def _follow(self) -> None:
        wire: Wire | None = None
        request = {"create_request": {**registry_range(), "start_revision": self._revision + 1}}
        try:
            loop, socket = asyncio.get_running_loop(), connect(self._plane.etcd.socket)
            _, wire = await loop.create_unix_connection(lambda: Wire(serving=False), sock=socket)
            wire.send(Head(b"POST", b"/v3/watch", headers=[(b"Host", b"localhost")]), orjson.dumps(request))
            await wire.head()
            framer = Framer(protobuf=False)
            while data := await wire.chunk():
                for line in framer.feed(data):
                    result = orjson.loads(line).get("result")
                    if result is None or result.get("canceled"):
                        raise InfrastructureError(f"etcd said {line.decode().strip():.300}")
                    for event in result.get("events", []):
                        self._take(event)
            self._breakage = "etcd ended its watch"
        except (Exception, asyncio.CancelledError) as error:
            self._breakage = None if self._ended else f"its watch broke with {error!r}"
        finally:
            self._end()
            if wire:
                wire.abort()

    def _end(self) -> None:
        with self._progress:
            self._ended = True
            self._progress.notify_all()

    def _take(self, event: Obj) -> None:
        stored, deleted = event["kv"], event.get("type") == "DELETE"
        revision, previous = int(stored["mod_revision"]), self._before(stored)
        obj = self._last_by_key[stored["key"]] = previous if deleted else _decode(stored, self._on_secret)
        waiting = []
        if obj and obj["metadata"].get("name"):
            type = "DELETED" if deleted else "MODIFIED" if previous else "ADDED"
            now, cluster = time.monotonic(), self._cluster
            self._record(Change(time=now, cluster=cluster, revision=revision, type=type, object=obj, previous=previous))
        with self._progress:
            if obj:
                self._seen.add(kind := (group_of(obj["apiVersion"]), obj["kind"]))
                waiting = self._awaited.pop(kind, [])
            self._revision = revision
            self._progress.notify_all()
        for start in waiting:
            start(revision - 1)

    def _before(self, stored: Obj) -> Obj | None:
        """The watch could bring this with each event, at twice the bytes."""
        if stored.get("create_revision") == stored["mod_revision"]:
            return None
        key, revision = stored["key"], int(stored["mod_revision"])
        return self._last_by_key.get(key) or _decode(self._plane.etcd.as_of(key, revision - 1), self._on_secret)


def _decode(stored: Obj | None, on_secret: Callable[[Obj], None]) -> Obj | None:
    if not stored:
        return None
    obj: Obj = orjson.loads(base64.b64decode(stored["value"]))
    metadata = obj.setdefault("metadata", {})
    metadata.pop("managedFields", None)
    metadata["resourceVersion"] = stored["mod_revision"]
    # Dropped here, so that nothing made from a history can ever hold a Secret's data.
    if obj["kind"] == "Secret":
        on_secret(obj)
        obj["data"] = dict.fromkeys(obj.get("data", {}), "(withheld)")
        metadata.get("annotations", {}).pop(_LAST_APPLIED, None)
    return obj
