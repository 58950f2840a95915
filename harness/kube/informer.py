"""List-and-watch: a local copy of one resource that stays current through errors and expiry."""

import threading
from collections.abc import Callable, Iterator

import orjson

from harness.kube.api import Api, typed_items
from harness.kube.channel import Channel
from harness.kube.errors import ApiError, RequestError, error_from_status
from harness.kube.objects import Obj, name_of, namespace_of, revision_of
from harness.kube.resources import Resource

Handler = Callable[[Obj], None]
"""Given each state that an object leaves or enters."""

_GONE, _THROTTLED = 410, 429
# client-go tries a throttled request again this often before its caller hears of it.
_SILENT_RETRIES = 10
_FIRST_PAUSE = 0.01
_LONGEST_PAUSE = 0.5


class Informer:
    """`run` is the body of its thread; everything else may be called from any thread."""

    def __init__(self, api: Api, resource: Resource) -> None:
        self.resource = resource
        self.last_error: RequestError | None = None
        self._api = api
        self._lock = threading.Lock()
        self._objects: dict[tuple[str, str], Obj] = {}
        self._handlers: list[Handler] = []
        self._health_handlers: list[Callable[[], None]] = []
        self._revision: int | None = None
        self._synced = threading.Event()
        self._stopping = threading.Event()
        self._channel: Channel | None = None
        self._times_throttled = 0

    @property
    def synced(self) -> bool:
        return self._synced.is_set()

    def wait_synced(self, timeout: float | None = None) -> bool:
        """True once the first list has come, or the informer has been stopped."""
        return self._synced.wait(timeout)

    def on_change(self, handler: Handler) -> None:
        with self._lock:
            self._handlers.append(handler)
            present = list(self._objects.values())
        for obj in present:
            handler(obj)

    def on_health(self, handler: Callable[[], None]) -> None:
        """Call `handler` when `synced` or `last_error` may have changed."""
        self._health_handlers.append(handler)

    def find(self, namespace: str, name: str) -> Obj | None:
        return self._objects.get((namespace if self.resource.namespaced else "", name))

    def objects(self) -> list[Obj]:
        with self._lock:
            return list(self._objects.values())

    def remember(self, obj: Obj) -> None:
        """Take in the answer to our own write, unless the watch has already passed it."""
        with self._lock:
            if revision_of(obj) > (self._revision or 0):
                self._keep_newer(obj)

    def assume_empty(self) -> None:
        """Count as synced with no list, for a resource that is known to have had no object yet."""
        self._synced.set()

    def run(self, since: int | None = None) -> None:
        """Follow the resource until `stop`. With `since`, start watching there in place of a list."""
        self._revision, listed = since, since is not None
        pause = _FIRST_PAUSE
        while not self._stopping.is_set():
            try:
                if not listed:
                    self._list()
                    listed = True
                for event in self._watch():
                    self._apply(event)
                    pause = _FIRST_PAUSE
            except RequestError as error:
                code = error.code if isinstance(error, ApiError) else None
                if code == _GONE:
                    listed = False
                elif code == _THROTTLED and self._times_throttled < _SILENT_RETRIES:
                    self._times_throttled += 1
                else:
                    self._set_health(error)
            self._stopping.wait(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    def stop(self) -> None:
        self._stopping.set()
        self._synced.set()
        if self._channel:
            self._channel.interrupt()

    def _list(self) -> None:
        listing = self._api.call("GET", self.resource.path())
        self._times_throttled = 0
        revision = revision_of(listing)
        with self._lock:
            before = self._objects
            self._objects = {_slot(obj): obj for obj in before.values() if revision_of(obj) > revision}
            for obj in typed_items(self.resource, listing):
                self._keep_newer(obj)
            self._revision = revision
            touched = [*before.values(), *self._objects.values()]
        self._notify(touched)
        self._synced.set()
        self._set_health(None)

    def _watch(self) -> Iterator[Obj]:
        query = {"watch": "true", "resourceVersion": str(self._revision), "allowWatchBookmarks": "true"}
        with self._api._stream(self.resource.path(), query) as channel:
            self._channel, self._times_throttled = channel, 0
            if self._stopping.is_set():
                return
            if self.last_error:
                self._set_health(None)
            yield from map(orjson.loads, channel.lines())

    def _apply(self, event: Obj) -> None:
        obj = event["object"]
        if event["type"] == "ERROR":
            raise error_from_status(obj.get("code", 500), orjson.dumps(obj))
        with self._lock:
            self._revision = revision_of(obj)
            if event["type"] == "BOOKMARK":
                return
            before = self._objects.get(_slot(obj))
            if event["type"] != "DELETED":
                self._keep_newer(obj)
            elif before and revision_of(before) <= revision_of(obj):
                del self._objects[_slot(obj)]
        self._notify([before, obj] if before else [obj])

    def _keep_newer(self, obj: Obj) -> None:
        # Half of an object's bytes. The apiserver keeps its own when an update comes without them.
        obj["metadata"].pop("managedFields", None)
        present = self._objects.get(_slot(obj))
        if present is None or revision_of(present) < revision_of(obj):
            self._objects[_slot(obj)] = obj

    def _notify(self, objects: list[Obj]) -> None:
        for handler in tuple(self._handlers):
            for obj in objects:
                handler(obj)

    def _set_health(self, error: RequestError | None) -> None:
        # The traceback would keep this thread's frames alive for as long as the error is shown.
        self.last_error = error and error.with_traceback(None)
        for handler in self._health_handlers:
            handler()


def _slot(obj: Obj) -> tuple[str, str]:
    return namespace_of(obj), name_of(obj)
