"""Recognising what can only have come from a test's fleet: its handles, its records and its unique strings."""

import base64
import gc
import re
from contextlib import suppress
from datetime import datetime
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any
from uuid import UUID

import orjson
from kubernetes.client import ApiClient

from harness.controllers.python.cache import Cache
from harness.errors import InfrastructureError
from harness.fleet.fleet import Fleet
from harness.fleet.job import Job
from harness.history.changes import Change
from harness.kube.api import Api
from harness.kube.objects import Obj, dig, name_of
from harness.leaks.fleet_values import Traces
from harness.leaks.referents import is_machinery
from harness.lifecycle.run import FleetRun
from harness.links.records import TEST_CLIENT, Request

_UID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{48,}={0,2}")
_DEEPEST_OWNER = 6
_CODE = (type, FunctionType, ModuleType)


def client_behind(value: Any) -> Api | None:
    """The client that a request through this object would use."""
    kind = type(value)
    if issubclass(kind, ApiClient):
        guard = getattr(value.rest_client.pool_manager, "_guard", None)
        return getattr(guard, "__self__", None)
    if kind is Cache or kind is Job or kind is Fleet:
        return client_behind(value._client if kind is Cache else value._manager if kind is Job else value.manager)
    return value if issubclass(kind, Api) else None


def owner_of(value: Any) -> object:
    return client._owner if (client := client_behind(value)) else None


def text_of(value: Any) -> str | None:
    kind = type(value)
    if issubclass(kind, str):
        return value if kind is str else str.__str__(value)
    if issubclass(kind, bytes):
        return bytes.decode(value, errors="replace")
    if kind is datetime:
        return str(value.isoformat().replace("+00:00", "Z"))
    return str(value) if issubclass(kind, PurePath | UUID) else None


class OwnedObjects:
    def __init__(self) -> None:
        self.run: FleetRun | None = None
        self.traces = Traces()
        self.uids: dict[str, str] = {}
        self.texts: dict[str, str] = {}
        """Other strings that only this test can have produced. Like the uids, each comes with what it is."""
        self.reconcilers: dict[int, tuple[object, str]] = {}
        self.built_in: set[str] = set()
        """The instances that run the harness's own reconcilers."""
        self._records: dict[int, object] = {}
        self._unrecorded: list[tuple[str, Obj]] = []

    def fetch_unrecorded(self, run: FleetRun) -> None:
        """While the planes still answer: the built-in objects and Secrets that were read. History has neither."""
        readers = {TEST_CLIENT, *(name for _, name in self.reconcilers.values())} - self.built_in
        asked = set()

        def note(event: object) -> None:
            if isinstance(event, Request) and event.client in readers and event.resource:
                asked.add((event.cluster, event.resource, event.name))

        run.history.subscribe(note)
        secrets = [slot for slot in run.history.objects() if slot.kind == "Secret"]
        wanted = set()
        for cluster, resource, name in list(asked):
            keys = [f"/registry/secrets/{each.namespace}/{each.name}" for each in secrets if each.cluster == cluster]
            keys = [key for key in (*keys, *run.planes[cluster].baseline) if f"/{resource}/" in key]
            wanted |= {(cluster, key) for key in keys if not name or key.endswith(f"/{name}")}
        with suppress(InfrastructureError):  # The verdict tells of a plane that has died.
            for cluster, key in sorted(wanted):
                if stored := run.planes[cluster].etcd.as_of(base64.b64encode(key.encode()).decode(), 0):
                    obj = orjson.loads(base64.b64decode(stored["value"]))
                    obj["metadata"]["resourceVersion"] = stored["mod_revision"]
                    self._unrecorded.append((cluster, obj))

    def take_stock(self, run: FleetRun) -> None:
        """Once the fleet has closed."""
        run.history.subscribe(lambda event: self._records.update({id(event): event}))
        changes = [each for each in list(self._records.values()) if isinstance(each, Change)]
        for cluster, obj in [*self._unrecorded, *((each.cluster, each.object) for each in changes)]:
            self.uids[dig(obj, "metadata.uid")] = f"the uid of {obj['kind']} {name_of(obj)} on {cluster}"
            self.traces.add_object(obj)
        for name in run.planes:
            self.traces.add_cluster(name)
        for link in run.links.links:
            self.texts[link.connection.token] = f"{link.client}'s token for {link.cluster}"
            self.texts[link.connection.server] = f"{link.client}'s address for {link.cluster}"
        for link, path in run.links.kubeconfigs.items():
            self.texts[str(path)] = f"{link.client}'s kubeconfig for {link.cluster}"

    def describe(self, value: Any) -> str | None:
        """What the value is, if it is the test's."""
        kind = type(value)
        if (text := text_of(value)) is not None:
            return self._describe_text(text)
        if id(value) in self.reconcilers:
            return f"the {kind.__name__} of {self.reconcilers[id(value)][1]}"
        if id(value) in self._records:
            return f"a {kind.__name__} of the test's history"
        if not is_machinery(kind) and not issubclass(kind, ApiClient):
            return None
        if (client := client_behind(value)) and self.run and client._owner is self.run.history:
            part = "the cache of " if kind is Cache else "the api_client of " if issubclass(kind, ApiClient) else ""
            return f"{part}{client!r}" if part else repr(value)
        if issubclass(kind, ApiClient):
            token = next(filter(None, map(self.describe, value.configuration.api_key.values())), None)
            return token and f"an ApiClient with {token}"
        if self.run and value is self.run.history:
            return "the test's history"
        return f"the test's {'fleet' if kind is FleetRun else kind.__name__}" if self._is_part_of_run(value) else None

    def withhold(self, text: str) -> str:
        """A path shows a dict's keys, which may be credentials."""
        for secret in [*self.traces.secrets, *(each for each, what in self.texts.items() if "token" in what)]:
            text = text.replace(secret[:70], "(withheld)")
        return text

    def _describe_text(self, text: str) -> str | None:
        if len(text) < 6:
            return None
        if _BASE64.fullmatch(text) and not len(text) % 4:
            text += base64.b64decode(text).decode(errors="replace")
        uids = (self.uids.get(each) for each in _UID.findall(text))
        return next(filter(None, uids), None) or next((what for each, what in self.texts.items() if each in text), None)

    def _is_part_of_run(self, value: object) -> bool:
        owners = {*map(id, (self.run, self.run.history, self.run.waiter) if self.run else ()), *self._records}
        level = [value]
        for _ in range(_DEEPEST_OWNER if self.run else 0):
            if not owners.isdisjoint(map(id, level)):
                return True
            level = [each for each in gc.get_referents(*level) if not issubclass(type(each), _CODE)]
        return False
